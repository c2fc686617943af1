"""Finding the bank's answers to a question: a rough pass over all, a closer one over hundreds, paths for a few."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from scipy import sparse

from medkg.graph.linker import Linker, Mention
from medkg.graph.snapshot import Ids
from medkg.learning.saving import Arrays, load_arrays, save_arrays
from medkg.learning.vector_cache import Vectors
from medkg.progress import Progress
from medkg.qa.bank import Bank, Entry
from medkg.qa.evidence import Connections
from medkg.qa.rankers.ranker import SHORTLIST, Encoded, Ranker
from medkg.qa.results import Query, RankedAnswer, is_reviewed
from medkg.text.grams import COLUMNS

_REDUCED, _CLOSER = 96, 400
_SAMPLED_FOR_BASIS = 5000
_BY_ENTRY = ("ids", "crowding", "dense")
_EVERYDAY_LABELS = ("Food", "Producer")
# A stored question that is nearly the one asked vouches for its answer: nothing at this likeness, and the whole bonus
# when they are the same.
_LEAST_LIKENESS, _REPEAT_BONUS = 0.6, 20.0


@dataclass(frozen=True)
class Index:
    """All that a search needs but the texts, as one ranker encoded one revision of the bank."""

    ranker: str
    revision: str
    arrays: Arrays
    postings: sparse.csr_array
    """[COLUMNS, 2 * entries]: the lexical vectors of the answers, and then of their questions."""

    @classmethod
    def build(cls, ranker: Ranker, bank: Bank, earlier: Self | None, cache: Path, progress: Progress) -> Self:
        """What is in `earlier`, this ranker's index of an earlier revision of the bank, is not encoded again."""
        revision, ids = bank.ids()
        parts = [(earlier, np.flatnonzero(np.isin(earlier.arrays["ids"], ids)))] if earlier else []
        # Ids only rise, so the entries after the last that is known are all the new ones.
        if entries := bank.read(after=int(earlier.arrays["ids"][-1]) if earlier else 0)[1]:
            parts.append((cls._encoded(ranker, entries, cache, progress), np.arange(len(entries))))
        arrays = {name: np.concatenate([part.arrays[name][rows] for part, rows in parts]) for name in _BY_ENTRY}
        dense = arrays["dense"].astype(np.float32)
        sample = dense[:: len(dense) // _SAMPLED_FOR_BASIS + 1]
        basis = np.linalg.eigh(sample.T @ sample)[1][:, -_REDUCED:]
        sides = [part.postings[:, rows + side * len(part.arrays["ids"])] for side in (0, 1) for part, rows in parts]
        postings = sparse.hstack(sides, format="csr")
        return cls(ranker.identity, revision, arrays | {"basis": basis, "reduced": dense @ basis}, postings)

    @classmethod
    def _encoded(cls, ranker: Ranker, entries: list[Entry], cache: Path, progress: Progress) -> Self:
        answers = ranker.encode([entry.answer for entry in entries], cache=cache, progress=progress)
        dense = np.hstack([np.empty((len(entries), 0)), *answers.views], dtype=np.float16)
        arrays = {
            "ids": np.array([entry.id for entry in entries]),
            "crowding": ranker.crowding(answers),
            "dense": dense,
        }
        lexical = sparse.vstack([answers.lexical, ranker.lexical([entry.question for entry in entries])], format="csr")
        return cls(ranker.identity, "", arrays, lexical.T.tocsr())

    def save(self, path: Path) -> None:
        postings = {name: getattr(self.postings, name) for name in ("data", "indices", "indptr")}
        save_arrays(path, self.arrays | postings, {"ranker": self.ranker, "revision": self.revision})

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays, card = load_arrays(path, "run `medkg qa index`")
        parts = tuple(map(arrays.pop, ("data", "indices", "indptr")))
        return cls(card["ranker"], card["revision"], arrays, sparse.csr_array(parts, (COLUMNS, 2 * len(arrays["ids"]))))

    def shortlist(self, ranker: Ranker, question: Encoded) -> tuple[Ids, Vectors]:
        """The rows that are worth scoring with paths, ascending, and the bonus of each for a repeated question."""
        head, arrays = ranker.heads[len(question.views)], self.arrays
        lexical, likeness = np.split(question.lexical.data @ self.postings[question.lexical.indices], 2)
        bonus = (likeness - _LEAST_LIKENESS).clip(0) * (_REPEAT_BONUS / (1 - _LEAST_LIKENESS))
        asked = np.concatenate(
            [lexical[:0], *(w * view[0] for w, view in zip(head.views, question.views, strict=True))]
        )
        reduced = arrays["reduced"] @ (asked @ arrays["basis"][: len(asked)])
        rows = _top(head.rough(lexical, reduced, arrays["crowding"]) + bonus, _CLOSER)
        dense = arrays["dense"][rows, : len(asked)].astype(np.float32) @ asked
        rows = rows[_top(head.rough(lexical[rows], dense, arrays["crowding"][rows]) + bonus[rows], SHORTLIST)]
        return rows, bonus[rows]


def search(
    ranker: Ranker, connections: Connections, index: Index, bank: Bank, query: Query
) -> tuple[list[RankedAnswer], bool]:
    """The best answers that pass the ranker's threshold, and whether the index is as new as the bank."""
    question = ranker.encode([query.text], quick=query.plain)
    head = ranker.heads[len(question.views)]
    medical = any(mention.label not in _EVERYDAY_LABELS for mention in query.mentions)
    least = head.threshold if medical else head.strict_threshold
    rows, bonus = index.shortlist(ranker, question)
    revision, entries = bank.read(index.arrays["ids"][rows].tolist())
    if not entries:
        return [], revision == index.revision
    kept = np.isin(index.arrays["ids"][rows], [entry.id for entry in entries])
    rows, bonus, texts = rows[kept], bonus[kept], [entry.answer for entry in entries]
    widths = np.cumsum([reference.shape[1] for reference in ranker.references], dtype=int)
    views = np.hsplit(index.arrays["dense"][rows].astype(np.float32), widths)[:-1]
    right = np.arange(len(rows))
    answers = Encoded(texts, ranker.lexical(texts), views)
    scored = ranker.score(connections, question, answers, index.arrays["crowding"][rows], 0 * right, right)
    scores, best = scored.scores + bonus, dict[str, RankedAnswer]()
    for at in np.argsort(-scores, kind="stable").tolist():
        entry = entries[at]
        wanted = len(best) < query.top and scored.vetting[at] + bonus[at] >= least and entry.answer not in best
        if wanted and not _about_another_disease(connections.linker, query, entry):
            paths = connections.shown(scored.paths, scored.log_lifts, scored.weights, at)
            best[entry.answer] = RankedAnswer(
                entry.answer,
                round(float(scores[at]), 3),
                paths,
                entry.question,
                entry.id,
                entry.source,
                is_reviewed([entry.source]),
            )
    return list(best.values()), revision == index.revision


def _about_another_disease(linker: Linker, query: Query, entry: Entry) -> bool:
    """The answer to 高血压能吃党参吗 scores high for 低血压能吃党参吗, and would be harmful there."""
    if not (asked := _diseases(query.mentions)) or not (stored := _diseases(linker.link(entry.question))):
        return False
    covered = stored | _diseases(linker.link(entry.answer))
    return not any(name in other or other in name for name in asked for other in covered)


def _diseases(mentions: list[Mention]) -> set[str]:
    return {mention.name for mention in mentions if mention.name and mention.label == "Disease" and not mention.negated}


def _top(scores: Vectors, count: int) -> Ids:
    return np.sort(np.argpartition(-scores, min(count, len(scores)) - 1)[:count])
