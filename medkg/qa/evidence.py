"""Paths between the things that a question and an answer mention."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from medkg.graph.linker import Linker
from medkg.graph.paths import PathFinder, Paths
from medkg.graph.snapshot import Ids
from medkg.learning.vector_cache import Vectors
from medkg.qa.results import EvidencePath, Fact

LEAST_LOG_LIFT = math.log(5)
"""A path is shown if its kind is so much likelier with a right answer than with a random one."""

_PATHS_A_PAIR, _PATHS_SHOWN, _NODES_A_TEXT = 12, 5, 32
_ANSWERS_REMEMBERED = 50_000


class Connections:
    """The graph, as a ranker reads it."""

    def __init__(self, linker: Linker) -> None:
        self.linker, self.graph = linker, linker.snapshot
        self._finder = PathFinder(self.graph)
        self._of_answer = lru_cache(_ANSWERS_REMEMBERED)(self.nodes_of)

    def nodes_of(self, text: str) -> list[int]:
        """What a text mentions, the most specific first. A negated or ambiguous mention is no evidence."""
        mentions = (mention for mention in self.linker.link(text) if mention.name and not mention.negated)
        nodes = {node for mention in mentions for node in self.linker.nodes(mention)}
        return sorted(nodes, key=lambda node: (self.graph.degrees[node], node))[:_NODES_A_TEXT]

    def paths(self, questions: Sequence[str], answers: Sequence[str], left: Ids, right: Ids, hops: int) -> Paths:
        """The paths between `questions[left[i]]` and `answers[right[i]]`, for each i."""
        sources = {row: self.nodes_of(questions[row]) for row in set(left.tolist())}
        targets = [self._of_answer(answers[row]) for row in right.tolist()]
        return self.between([sources[row] for row in left.tolist()], targets, hops)

    def between(self, sources: Sequence[Sequence[int]], targets: Sequence[Sequence[int]], hops: int) -> Paths:
        return self._finder.find(sources, targets, hops, _PATHS_A_PAIR)

    def shown(self, paths: Paths, log_lifts: Vectors, weights: Vectors, pair: int) -> list[EvidencePath]:
        """A pair's weightiest paths, among those that tell right answers from random ones."""
        rows = np.arange(*np.searchsorted(paths.owners, [pair, pair + 1]))
        rows = rows[log_lifts[rows] >= LEAST_LOG_LIFT]
        shown: dict[tuple[str, ...], EvidencePath] = {}
        for row in rows[np.argsort(-weights[rows], kind="stable")]:
            keys = [self.graph.keys[node] for node in paths.nodes[row] if node >= 0]
            facts = [
                Fact.of_edge(self.graph, self.graph.edges[edge].tolist()) for edge in paths.edges[row] if edge >= 0
            ]
            names, labels = [key.name for key in keys], [key.label for key in keys]
            # A name that two labels hold would show the same path twice.
            shown.setdefault(tuple(names), EvidencePath(names, labels, facts, round(float(weights[row]), 4)))
        return list(shown.values())[:_PATHS_SHOWN]
