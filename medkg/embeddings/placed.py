"""A trained model laid over one snapshot, with what queries would otherwise work out again and again."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from medkg.embeddings.trained import Trained
from medkg.graph.snapshot import Ids, Snapshot
from medkg.learning.vector_cache import Vectors


@dataclass(frozen=True, eq=False)
class Placed:
    trained: Trained
    graph: Snapshot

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

    @cached_property
    def lengths(self) -> Vectors:
        return np.asarray(np.sqrt(np.vecdot(self.vectors, self.vectors)).clip(1e-12), np.float32)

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
