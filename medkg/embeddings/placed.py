"""A trained model laid over one snapshot, with what queries would otherwise work out again and again."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from medkg.embeddings.results import Similar
from medkg.embeddings.similarity import Pool
from medkg.embeddings.trained import Trained
from medkg.graph.snapshot import Ids, Snapshot
from medkg.learning.vector_cache import Vectors


@dataclass(frozen=True, eq=False)
class Placed:
    trained: Trained
    graph: Snapshot
    _pools: dict[str, Pool] = field(default_factory=dict)

    @cached_property
    def rows(self) -> Ids:
        """The model's number for each node of the graph, or -1."""
        ids = self.trained.ids
        return np.array([ids.get(key, -1) for key in self.graph.keys], np.int64)

    @cached_property
    def nodes(self) -> Ids:
        """The graph's number for each node of the model, or -1."""
        nodes, known = np.full(len(self.trained.keys), -1), np.flatnonzero(self.rows >= 0)
        nodes[self.rows[known]] = known
        return nodes

    @cached_property
    def vectors(self) -> Vectors:
        """In the graph's order. Every caller gets this one array, so it is read-only."""
        vectors = self.trained.vectors[self.rows]
        vectors.flags.writeable = False
        return vectors

    def similar(self, node: int, labels: Sequence[str], count: int) -> list[Similar]:
        """The other nodes of these labels whose vectors lie nearest."""
        found = []
        for label in labels:
            span = self.graph.labels[label]
            if label not in self._pools:
                self._pools[label] = Pool(self.vectors[span.start : span.stop])
            # One more than is wanted, since the node itself may be among them.
            nearest = self._pools[label].nearest(self.vectors[node], count + 1)
            found += [(-cosine, span[row]) for row, cosine in nearest if span[row] != node]
        return [Similar(*self.graph.keys[other], round(-far, 4)) for far, other in sorted(found)[:count]]

    @cached_property
    def label_ids(self) -> Ids:
        """Each node's place in `graph.labels`."""
        return np.repeat(np.arange(len(self.graph.labels)), list(map(len, self.graph.labels.values())))

    @cached_property
    def joined(self) -> NDArray[np.bool_]:
        """[relations, labels, labels]: whether the graph has such an edge, from the first label to the second."""
        heads, relations, tails = self.graph.edges[:, :3].T
        joined = np.zeros((len(self.graph.relations), *[len(self.graph.labels)] * 2), bool)
        joined[relations, self.label_ids[heads], self.label_ids[tails]] = True
        return joined
