"""What a question asks for, judged by its likeness to example questions, where the wording rules cannot be sure.

Kernel ridge regression on words and their pairs. Fitting takes a tenth of a second, so no weights are shipped.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import cache
from importlib import resources
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from medkg.qa import intents
from medkg.qa.intents import NAME
from medkg.qa.topics import (
    BAD_FOODS,
    DISEASES_OF,
    DRUGS,
    GOOD_FOODS,
    TOPICS,
    Topic,
)
from medkg.text.folding import fold, has_chinese

EXAMPLES = resources.files(__package__) / "example-questions-model-written.tsv"
_TOKEN = re.compile(rf"[a-z']+|\w|{NAME}")
_RIDGE, _STEM, _MOST_TOKENS = 0.5, 4, 24
_SURE = 0.3
_TOPICS: dict[str, tuple[Topic, ...]] = {
    **{name: (topic,) for name, topic in TOPICS.items()},
    # What helps and what harms are asked for in nearly the same words, so a guess does not choose between them.
    "unsafe_drugs": (DRUGS,),
    **dict.fromkeys(("eat", "avoid"), (GOOD_FOODS, BAD_FOODS)),
    **dict.fromkeys(("suits", "harms"), (DISEASES_OF["Food"],)),
    "treats": (DISEASES_OF["Drug"],),
    "finds": (DISEASES_OF["Check"],),
    "none": (),
}


def guess(masked: str, labels: Collection[str]) -> tuple[Topic, ...]:
    """What a short question about one node, which has these labels, most likely asks for; or nothing."""
    if len(_TOKEN.findall(masked)) > _MOST_TOKENS:
        return ()
    scores: dict[tuple[Topic, ...], float] = defaultdict(float)
    for name, score in _examples(has_chinese(masked)).scores(masked).items():
        if all(topic.label in ("", *labels) for topic in _TOPICS[name]):
            scores[_TOPICS[name]] += score
    best = max(scores, key=scores.__getitem__)
    if scores[best] < _SURE:
        return ()
    return tuple(intents.about_drugs(masked)) if best == (DRUGS,) else best


class Examples:
    def __init__(self, rows: Sequence[Sequence[str]]) -> None:
        """Each row is a topic's name and a masked question."""
        self._names = sorted({name for name, _ in rows})
        grams = [_grams(question) for _, question in rows]
        self._counts, self._total = Counter(gram for found in grams for gram in found), len(rows)
        # A gram of one example alone tells nothing of its likeness to the others, and they are most.
        self._columns = {gram: at for at, gram in enumerate(gram for gram, n in self._counts.items() if n > 1)}
        vectors = np.stack(list(map(self._vector, grams)))
        likeness = vectors @ vectors.T
        np.fill_diagonal(likeness, 1 + _RIDGE)
        targets = np.array([name for name, _ in rows])[:, None] == self._names
        self._weights = vectors.T @ np.linalg.solve(likeness, targets.astype(np.float32))

    def scores(self, masked: str) -> dict[str, float]:
        """Near 1 for the topic of an example that it repeats, and near 0 for the others."""
        return dict(zip(self._names, (self._vector(_grams(masked)) @ self._weights).tolist(), strict=True))

    def _vector(self, grams: list[str]) -> NDArray[np.float32]:
        rarity = np.log(self._total / np.array([self._counts[gram] or 1 for gram in grams]))
        vector = np.zeros(len(self._columns) + 1, np.float32)
        vector[[self._columns.get(gram, -1) for gram in grams]] = np.sqrt(rarity / rarity.sum())
        return vector[:-1]


@cache
def _examples(chinese: bool) -> Examples:
    rows = (line.split("\t") for line in EXAMPLES.read_text("utf-8").splitlines()[1:])
    return Examples([(name, fold(text).replace("{}", NAME)) for name, text in rows if has_chinese(text) == chinese])


def _grams(masked: str) -> list[str]:
    tokens = _TOKEN.findall(masked)
    stems = [f"{token[:_STEM]}-" for token in tokens]
    return list(dict.fromkeys([*tokens, *stems, *map(" ".join, pairwise(["^", *tokens, "$"]))]))
