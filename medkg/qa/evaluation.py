"""How well a ranker finds each question's own answer, beside BM25 and TF-IDF."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from medkg.learning.metrics import Estimate, mean_of
from medkg.learning.vector_cache import Vectors
from medkg.qa.baselines import bm25, tf_idf
from medkg.qa.evidence import LEAST_LOG_LIFT, Connections
from medkg.qa.pairs import Pairs, numbered, random_lists
from medkg.qa.rankers.ranker import SHORTLIST, Encoded, Ranker

_LISTS, _RECALLED = (6, 20), (1, 10)
_QUESTIONS_AT_ONCE = 500


@dataclass(frozen=True)
class Evaluation:
    model: str
    questions: int
    figures: dict[str, dict[str, Estimate]]
    """For the model and each baseline: `p@1 of N` and `ndcg of N` among N candidates, and `recall@K` among all."""
    with_paths: dict[str, float]
    """The share of `right` and of `random` answers for which a path is shown."""


def evaluate(
    ranker: Ranker, connections: Connections, given: Pairs, questions: Encoded, answers: Encoded
) -> Evaluation:
    lists, crowding = random_lists(given.pairs, max(_LISTS), 0, given.negatives), ranker.crowding(answers)
    head, count, shown = ranker.heads[len(questions.views)], len(lists), np.zeros(lists.shape, bool)
    same = numbered(answers.texts)[1]
    baselines = {"bm25": bm25(questions.texts, answers.texts), "tf-idf": tf_idf(questions.texts, answers.texts)}
    listed = {name: np.empty(lists.shape) for name in (ranker.settings.model, *baselines)}
    pooled = {name: np.empty(count) for name in listed}
    postings = answers.lexical.T.tocsr()
    for rows in np.array_split(np.arange(count), -(-count // _QUESTIONS_AT_ONCE)):
        own = same[rows, None] == same
        dense = sum(w * q[rows] @ a.T for w, q, a in zip(head.views, questions.views, answers.views, strict=True))
        rough = head.rough((questions.lexical[rows] @ postings).toarray(), dense, crowding)
        # As in `ask`, only a shortlist is scored with paths; an answer that is not on it is not found.
        shortlists = np.argsort(-rough, axis=1, kind="stable")[:, :SHORTLIST]
        right = np.hstack([lists[rows], shortlists])
        scored = ranker.score(connections, questions, answers, crowding, np.repeat(rows, right.shape[1]), right.ravel())
        listed[ranker.settings.model][rows], short = np.hsplit(scored.scores.reshape(right.shape), [lists.shape[1]])
        pooled[ranker.settings.model][rows] = _best_rank(short, np.take_along_axis(own, shortlists, 1))
        telling = np.bincount(scored.paths.owners[scored.log_lifts >= LEAST_LOG_LIFT], minlength=right.size)
        shown[rows] = telling.reshape(right.shape)[:, : lists.shape[1]] > 0
        for name, scorer in baselines.items():
            scores = scorer(rows)
            listed[name][rows], pooled[name][rows] = np.take_along_axis(scores, lists[rows], 1), _best_rank(scores, own)
    figures = {name: _figures(listed[name], pooled[name]) for name in listed}
    with_paths = {"right": float(shown[:, 0].mean()), "random": float(shown[:, 1:].mean())}
    return Evaluation(ranker.settings.model, count, figures, with_paths)


def _best_rank(scores: Vectors, own: NDArray[np.bool_]) -> Vectors:
    """The rank of each row's own answer, which may occur more than once. A tie counts against it."""
    best = scores.max(1, where=own, initial=-np.inf, keepdims=True)
    return np.where(own.any(1), 1 + ((scores >= best) & ~own).sum(1), np.inf)


def _figures(listed: NDArray[np.float64], pooled: NDArray[np.float64]) -> dict[str, Estimate]:
    figures: dict[str, Estimate] = {}
    for size in sorted({min(size, listed.shape[1]) for size in _LISTS}):
        ranks = (listed[:, :size] >= listed[:, :1]).sum(1)
        figures |= {f"p@1 of {size}": mean_of(ranks == 1), f"ndcg of {size}": mean_of(1 / np.log2(1 + ranks))}
    return figures | {f"recall@{top}": mean_of(pooled <= top) for top in _RECALLED}
