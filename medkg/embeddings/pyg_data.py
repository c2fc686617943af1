"""The graph as PyTorch Geometric takes it."""

from typing import Any

import numpy as np
import torch
from torch_geometric.data import HeteroData

from medkg.graph.snapshot import Snapshot
from medkg.learning.vector_cache import Vectors


def hetero_data(snapshot: Snapshot, vectors: Vectors | None) -> Any:
    """A node type for each label, with `name` and perhaps `x`, and an edge type for each (label, relation, label)."""
    # A snapshot keeps the nodes of a label together.
    labels, starts, kinds = np.unique([key.label for key in snapshot.keys], return_index=True, return_inverse=True)
    data = HeteroData()
    for kind, label in enumerate(labels.tolist()):
        rows = np.flatnonzero(kinds == kind)
        data[label].num_nodes, data[label].name = len(rows), [snapshot.keys[row].name for row in rows]
        if vectors is not None:
            data[label].x = torch.from_numpy(vectors[rows])
    ends = snapshot.edges[:, [0, 2]]
    types, type_of = np.unique(np.column_stack([kinds[ends], snapshot.edges[:, 1]]), axis=0, return_inverse=True)
    for at, (head, tail, relation) in enumerate(types):
        pairs = np.ascontiguousarray((ends[type_of == at] - starts[[head, tail]]).T)
        data[str(labels[head]), snapshot.relations[relation], str(labels[tail])].edge_index = torch.from_numpy(pairs)
    return data
