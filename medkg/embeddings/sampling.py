"""Cutting a batch into chunks of queries, and drawing the negatives that each chunk shares."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from medkg.embeddings.index import TripleIndex

_QUERIES_A_CPU_CHUNK, _QUERIES_A_GPU_CHUNK = 2048, 65_536
_FEW_QUERIES = 256
_UNSEEN_WEIGHT = 0.1


class Chunk(NamedTuple):
    """Consecutive queries with one pool of candidates, few enough to stay in the CPU's cache."""

    keys: Tensor
    relations: Tensor
    relation_of: Tensor
    """Each query's position in `relations`."""
    targets: Tensor
    """The rows of the index that are to be predicted."""
    query_of: Tensor
    """Each target's position in `keys`."""
    negatives: Tensor
    """Ascending."""
    log_weights: Tensor
    """How many nodes of the pool each negative stands for."""


class Sampler:
    def __init__(self, index: TripleIndex, allowed: Tensor, labels: Tensor, negatives: int, *, uniform: bool) -> None:
        self._index, self._wanted, self._uniform = index, negatives, uniform
        kinds, kind_of = allowed.unique(dim=0, return_inverse=True)
        pools = [kind[labels].nonzero().squeeze(1) for kind in kinds]
        self._pools = [pools[kind] for kind in kind_of.tolist()]
        self._starts = pad(index.relation.bincount(minlength=len(allowed)).cumsum(0), (1, 0)).tolist()

    def chunks(self, targets: Tensor) -> Iterator[Chunk]:
        keys, query_of, sizes = self._index.keys[targets].unique_consecutive(return_inverse=True, return_counts=True)
        relation, bounds, start = keys // self._index.nodes, pad(sizes.cumsum(0), (1, 0)).cpu(), 0
        size = _QUERIES_A_GPU_CHUNK if keys.is_cuda else _QUERIES_A_CPU_CHUNK
        for relations, count in self._runs(relation.bincount().tolist()):
            drawn = self._draw(relations)
            for first in range(start, start + count, size):
                last = min(first + size, start + count)
                rows = slice(int(bounds[first]), int(bounds[last]))
                present, relation_of = relation[first:last].unique_consecutive(return_inverse=True)
                yield Chunk(keys[first:last], present, relation_of, targets[rows], query_of[rows] - first, *drawn)
            start += count

    def _runs(self, counts: list[int]) -> list[tuple[range, int]]:
        """Relations that share negatives, and their number of queries. Only rare ones join their neighbours."""
        runs: list[tuple[range, int]] = []
        for relation, count in enumerate(counts):
            last, total = runs[-1] if runs else (range(0), 0)
            joins = last and count < _FEW_QUERIES and total < 2 * _FEW_QUERIES
            if joins and self._pools[relation] is self._pools[last.start]:
                runs[-1] = range(last.start, relation + 1), total + count
            elif count:
                runs.append((range(relation, relation + 1), count))
        return runs

    def _draw(self, relations: range) -> tuple[Tensor, Tensor]:
        """Priority sampling, which favours a relation's usual tails and weights them so that sums stay unbiased.

        Those tails are the rivals that matter, and are often a small part of the pool: few foods are ever advised.
        """
        pool, index = self._pools[relations.start], self._index
        if len(pool) <= self._wanted:
            return pool, torch.zeros(len(pool), device=pool.device)
        noise = 1 - torch.rand(len(pool), device=pool.device)
        if self._uniform:
            return pool[noise.topk(self._wanted).indices.sort().values], torch.zeros(self._wanted, device=pool.device)
        tails = index.tail[self._starts[relations.start] : self._starts[relations.stop]]
        weights = tails.bincount(minlength=index.nodes)[pool].sqrt() + _UNSEEN_WEIGHT
        priorities, positions = (weights / noise).topk(self._wanted + 1)
        kept = positions[:-1].sort().values
        return pool[kept], (priorities[-1] / weights[kept]).clamp(min=1).log()
