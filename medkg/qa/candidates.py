"""Scoring candidates that the caller brings."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from medkg.progress import Progress, silent
from medkg.qa.evidence import Connections
from medkg.qa.pairs import numbered
from medkg.qa.rankers.ranker import Ranker
from medkg.qa.results import Ranking


def rank(
    ranker: Ranker, connections: Connections, rows: Sequence[tuple[str, Sequence[str]]], progress: Progress = silent
) -> list[Ranking]:
    """`rows` holds questions, each with its candidates."""
    distinct, right = numbered(text for _, texts in rows for text in texts)
    if not distinct:
        return [Ranking([], []) for _ in rows]
    counts = [len(texts) for _, texts in rows]
    questions = ranker.encode([question for question, _ in rows], progress=progress)
    answers, left = ranker.encode(distinct, progress=progress), np.repeat(np.arange(len(rows)), counts)
    scored = ranker.score(connections, questions, answers, ranker.crowding(answers), left, right)
    paths = [connections.shown(scored.paths, scored.log_lifts, scored.weights, pair) for pair in range(len(left))]
    return [Ranking(scored.scores[a:b].tolist(), paths[a:b]) for a, b in pairwise([0, *np.cumsum(counts)])]
