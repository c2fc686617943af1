"""A relational encoder: a node's structure vector as a function of its neighbours.

    a(v) = Σ_r ( Σ_{u ∈ N_r(v)} W_r x(u) / |N_r(v)|^¾  +  count_r[|N_r(v)|] )        S(v) = a(v) + MLP(a(v) + M(v))

This is an R-GCN layer, computed as sparse product, transform, sparse product, so that no tensor has a row for each
edge, forwards or backwards. W_r is applied on the side of r that has fewer nodes: to each sender before the sum, or
to each receiver's sum.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, pad

from medkg.embeddings.index import TripleIndex

_COUNTS = 16
_HIDDEN = 256
_MAX_MATRICES = 64


class _Rows(NamedTuple):
    """A sparse matrix by rows, whose i-th entry is `weights[weight_of[i]]`."""

    columns: Tensor
    weight_of: Tensor
    starts: Tensor

    def times(self, table: Tensor, weights: Tensor) -> Tensor:
        entries = weights.index_select(0, self.weight_of)
        return embedding_bag(
            self.columns, table.detach().contiguous(), self.starts, mode="sum", per_sample_weights=entries
        )


def _by_rows(rows: Tensor, columns: Tensor, weight_of: Tensor, height: int) -> _Rows:
    ordered, order = rows.sort(stable=True)
    return _Rows(
        columns[order], weight_of[order], torch.searchsorted(ordered, torch.arange(height, device=rows.device))
    )


def _sparse(rows: Tensor, columns: Tensor, weight_of: Tensor, shape: tuple[int, int]) -> tuple[_Rows, _Rows]:
    """A matrix and its transpose."""
    return _by_rows(rows, columns, weight_of, shape[0]), _by_rows(columns, rows, weight_of, shape[1])


class _SparseProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, table: Tensor, weights: Tensor, matrix: _Rows, transposed: _Rows) -> Tensor:
        context.weights, context.transposed = weights, transposed
        return matrix.times(table, weights)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        return context.transposed.times(gradient, context.weights), None, None, None


class Neighbourhoods:
    """A graph laid out for the encoder.

    A group is the edges that a node has of one relation. A slot is a vector to transform: a relation, and its sender
    or receiver. `inward` fills the slots from the nodes, and `outward` delivers them.
    """

    def __init__(self, index: TripleIndex) -> None:
        self.nodes, device = index.nodes, index.keys.device
        groups, self.group = index.keys.unique_consecutive(return_inverse=True)
        self.group_node, self.group_relation = groups % index.nodes, groups // index.nodes
        receivers = self.group_relation.bincount(minlength=2 * index.relations)
        sums_first = receivers < receivers.roll(index.relations)  # A relation's senders are its inverse's receivers.
        early = sums_first[index.relation]
        slots, slot = (index.relation * index.nodes + index.head.where(early, index.tail)).unique(return_inverse=True)
        self.slot_relation, slot_node = slots // index.nodes, slots % index.nodes
        self.slots_by_relation = self.slot_relation.bincount(minlength=2 * index.relations).tolist()

        def side(weighted: Tensor, ends: Tensor, plain: Tensor) -> tuple[_Rows, _Rows]:
            """Slots by nodes: edges on the side that sums, and the weight after the last edge's, 1, on the other."""
            edges, copied = weighted.nonzero().squeeze(1), plain.nonzero().squeeze(1)
            weight_of = torch.cat([edges, torch.full((len(copied),), len(slot), device=device)])
            rows, columns = torch.cat([slot[edges], copied]), torch.cat([ends[edges], slot_node[copied]])
            return _sparse(rows, columns, weight_of, (len(slots), index.nodes))

        self.inward = side(early, index.tail, ~sums_first[self.slot_relation])
        self.outward = side(~early, index.head, sums_first[self.slot_relation])[::-1]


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
        weights = visible * sizes.clamp(min=1).pow(-0.75).index_select(0, graph.group)
        weights = pad(weights, (0, 1), value=1).to(x.dtype)
        sent, transforms = _SparseProduct.apply(x, weights, *graph.inward), self.transforms.to(x.dtype)
        if transforms.dim() == 3:
            sent = torch.cat(
                [part @ w for part, w in zip(sent.split(graph.slots_by_relation), transforms, strict=True)]
            )
        else:
            sent = sent * transforms.index_select(0, graph.slot_relation)
        received = _SparseProduct.apply(sent, weights, *graph.outward)

        # A count of 0 adds nothing, as for a node that never had the relation; else it would betray a hidden edge.
        bucket = graph.group_relation * _COUNTS + sizes.long().clamp(max=_COUNTS - 1)
        groups = torch.arange(len(bucket), device=x.device)
        counted = _sparse(graph.group_node, bucket, groups, (graph.nodes, len(self.counts)))
        received = received + _SparseProduct.apply(self.counts.to(x.dtype), (sizes > 0).to(x.dtype), *counted)
        structure: Tensor = received + self.mix(received if multimodal is None else received + multimodal)
        return structure
