"""How much a path says for an answer."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from medkg.graph.paths import Paths
from medkg.graph.schema import NodeKey
from medkg.graph.snapshot import Ids, Snapshot
from medkg.learning.vector_cache import Vectors
from medkg.qa.evidence import Connections
from medkg.qa.pairs import Pair

_RANDOM_ANSWERS = 2
_MEASURES = 6


@dataclass
class Judge:
    """A path's log lift: how much likelier such a path is with a right answer than with a random one.

    It is linear, for each length, in the degrees of the nodes, how often answers mention the ends, their labels, and
    the relations. All is kept by name, so it outlives changes to the graph.
    """

    labels: list[str]
    relations: list[str]
    mentioned: dict[NodeKey, int]
    weights: list[float]

    def __post_init__(self) -> None:
        self._bound: tuple[Snapshot, Vectors, Ids, Ids] | None = None

    @classmethod
    def fit(cls, connections: Connections, pairs: Sequence[Pair], hops: int, seed: int) -> Self:
        from sklearn.linear_model import LogisticRegression

        graph, generator, count = connections.graph, np.random.default_rng(seed), len(pairs)
        questions, answers = [pair.question for pair in pairs], [pair.answer for pair in pairs]
        mentioned = Counter(graph.keys[node] for answer in answers for node in connections.nodes_of(answer))
        judge = cls(sorted({key.label for key in mentioned}), graph.relations, dict(mentioned), [])
        left = np.tile(np.arange(count), 1 + _RANDOM_ANSWERS)
        right = np.concatenate([left[:count], (left[count:] + generator.integers(1, count, len(left) - count)) % count])
        paths = connections.paths(questions, answers, left, right, hops)
        design, is_right = judge._design(graph, paths), paths.owners < count
        # One empty row of each kind lets a graph with no paths, or no wrong ones, be fitted too.
        design = sparse.vstack([design, sparse.csr_array((2, design.shape[1]))], format="csr")
        is_right = np.append(is_right, [True, False])
        model = LogisticRegression(fit_intercept=False, solver="liblinear", random_state=seed)
        judge.weights = model.fit(design, is_right, np.where(is_right, _RANDOM_ANSWERS, 1)).coef_[0].tolist()
        return judge

    def log_lifts(self, graph: Snapshot, paths: Paths) -> Vectors:
        return np.asarray(self._design(graph, paths) @ np.array(self.weights), np.float32)

    def card(self) -> dict[str, Any]:
        mentioned = [(*key, count) for key, count in self.mentioned.items()]
        return {"labels": self.labels, "relations": self.relations, "mentioned": mentioned, "weights": self.weights}

    @classmethod
    def from_card(cls, card: dict[str, Any]) -> Self:
        mentioned = {NodeKey(label, name): count for label, name, count in card["mentioned"]}
        return cls(card["labels"], card["relations"], mentioned, card["weights"])

    def _design(self, graph: Snapshot, paths: Paths) -> sparse.csr_array:
        measures, label_of, relation_of = self._tables(graph)
        sources, targets, lengths, hops = paths.nodes[:, 0], paths.targets, paths.lengths, paths.edges.shape[1]
        labels, ones, taken = len(self.labels) + 1, np.ones((len(paths), 1)), paths.edges >= 0
        between = (measures[paths.nodes[:, 1:-1], 0] * taken[:, 1:]).max(1, initial=0, keepdims=True)
        relations = np.zeros_like(paths.edges)
        relations[taken] = relation_of[graph.edges[paths.edges[taken], 1]]
        values = np.hstack([ones, measures[sources], measures[targets], between, ones, ones, taken])
        kinds = np.column_stack([label_of[sources], labels + label_of[targets], 2 * labels + relations])
        width = _MEASURES + 2 * labels + len(self.relations) + 1
        columns = (
            np.hstack([np.tile(np.arange(_MEASURES), (len(paths), 1)), _MEASURES + kinds]) + width * lengths[:, None]
        )
        starts = np.arange(len(paths) + 1, dtype=np.int32) * values.shape[1]
        return sparse.csr_array(
            (values.ravel(), columns.ravel().astype(np.int32), starts), (len(paths), width * (hops + 1))
        )

    def _tables(self, graph: Snapshot) -> tuple[Vectors, Ids, Ids]:
        """Each node's log degree and log mentions, and the numbers of labels and relations; new ones come last."""
        bound = self._bound
        if bound is None or bound[0] is not graph:
            mentions = [self.mentioned.get(key, 0) for key in graph.keys]
            measures = np.log1p(np.column_stack([graph.degrees, mentions]), dtype=np.float32) / 4
            labels = _numbers([key.label for key in graph.keys], self.labels)
            bound = self._bound = graph, measures, labels, _numbers(graph.relations, self.relations)
        return bound[1:]


def _numbers(names: list[str], known: list[str]) -> Ids:
    numbers = {name: at for at, name in enumerate(known)}
    return np.array([numbers.get(name, len(known)) for name in names], np.int64)
