"""A relational encoder: a node's structure vector as a function of its neighbours.

    a(v) = Σ_r ( Σ_{u ∈ N_r(v)} W_r x(u) / |N_r(v)|^¾  +  count_r[|N_r(v)|] )        S(v) = a(v) + MLP(a(v) + M(v))

This is an R-GCN layer. Each (relation, neighbour) pair is transformed once and summed by `embedding_bag`, so no
tensor with a row for each edge is ever made, forwards or backwards.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from medkg.embeddings.index import TripleIndex

_COUNTS = 16
_HIDDEN = 256
_MAX_MATRICES = 64


class _Bags(NamedTuple):
    """A sparse matrix by rows: entry `order[i]` is in column `columns[i]`."""

    order: Tensor
    columns: Tensor
    starts: Tensor

    def times(self, table: Tensor, weights: Tensor) -> Tensor:
        weights = weights.index_select(0, self.order)
        return embedding_bag(
            self.columns, table.detach().contiguous(), self.starts, mode="sum", per_sample_weights=weights
        )


def _bags(rows: Tensor, columns: Tensor, height: int) -> _Bags:
    ordered, order = rows.sort(stable=True)
    return _Bags(order, columns[order], torch.searchsorted(ordered, torch.arange(height, device=rows.device)))


class _SparseProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, table: Tensor, weights: Tensor, matrix: _Bags, transposed: _Bags) -> Tensor:
        context.weights, context.transposed = weights, transposed
        return matrix.times(table, weights)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        return context.transposed.times(gradient, context.weights), None, None, None


class Neighbourhoods:
    """A graph laid out for the encoder. A slot is a (relation, neighbour) pair, and a group a (relation, node) pair."""

    def __init__(self, index: TripleIndex) -> None:
        self.nodes = index.nodes
        slots, slot = (index.relation * index.nodes + index.tail).unique(return_inverse=True)
        self.slot_node, self.slot_relation = slots % index.nodes, slots // index.nodes
        self.slots_by_relation = self.slot_relation.bincount(minlength=2 * index.relations).tolist()
        self.gather, self.scatter = _bags(index.head, slot, index.nodes), _bags(slot, index.head, len(slots))
        groups, self.group = index.keys.unique_consecutive(return_inverse=True)
        self.group_node, self.group_relation = groups % index.nodes, groups // index.nodes
        self.groups_by_node = _bags(self.group_node, self.group_node, index.nodes)


class NeighbourEncoder(nn.Module):
    def __init__(self, relations: int, dimension: int) -> None:
        super().__init__()
        # With hundreds of relations, a matrix each would outweigh the edges that train it; diagonals stand in.
        if 2 * relations <= _MAX_MATRICES:
            self.transforms = nn.Parameter(torch.randn(2 * relations, dimension, dimension) * 0.3 / dimension**0.5)
        else:
            self.transforms = nn.Parameter(torch.randn(2 * relations, dimension) * 0.3)
        self.counts = nn.Parameter(torch.zeros(2 * relations * _COUNTS, dimension))
        last = nn.Linear(_HIDDEN, dimension)
        last.weight.data *= 0.1
        self.mix = nn.Sequential(nn.LayerNorm(dimension), nn.Linear(dimension, _HIDDEN), nn.ReLU(inplace=True), last)

    def forward(self, x: Tensor, multimodal: Tensor | None, graph: Neighbourhoods, visible: Tensor) -> Tensor:
        """x and multimodal are [nodes, d]. `visible` is 1 or 0 for each directed edge; hidden ones send nothing."""
        sizes = visible.new_zeros(len(graph.group_node)).index_add_(0, graph.group, visible)
        weights = (visible * sizes.clamp(min=1).pow(-0.75).index_select(0, graph.group)).to(x.dtype)
        sent, transforms = x.index_select(0, graph.slot_node), self.transforms.to(x.dtype)
        if transforms.dim() == 3:
            sent = torch.cat(
                [part @ w for part, w in zip(sent.split(graph.slots_by_relation), transforms, strict=True)]
            )
        else:
            sent = sent * transforms.index_select(0, graph.slot_relation)
        received = _SparseProduct.apply(sent, weights, graph.gather, graph.scatter)

        # A count of 0 adds nothing, as for a node that never had the relation; else it would betray a hidden edge.
        bucket = graph.group_relation * _COUNTS + sizes.long().clamp(max=_COUNTS - 1)
        by_node = graph.groups_by_node._replace(columns=bucket[graph.groups_by_node.order])
        by_bucket = _bags(bucket, graph.group_node, len(self.counts))
        received = received + _SparseProduct.apply(self.counts.to(x.dtype), (sizes > 0).to(x.dtype), by_node, by_bucket)
        structure: Tensor = received + self.mix(received if multimodal is None else received + multimodal)
        return structure
