"""Cutting a batch into chunks of queries, and drawing the negatives that each chunk shares."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from medkg.embeddings.index import TripleIndex

NEVER = -1e4
_QUERIES_A_CHUNK, _QUERIES_A_WIDE_CHUNK, _RELATIONS_A_WIDE_RUN = 2048, 65_536, 32
_FEW_QUERIES, _POOLS_KEPT = 256, 64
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
    """[negatives, relations]: how many nodes of a pool each stands for; `NEVER` if drawn for another relation."""


class Sampler:
    """Relations are taken in runs. On a CPU a run is small, and shares one draw. On a GPU, where starting a kernel
    costs more than running it, a run is `wide`: many relations, each with its own draw, scored in one product.
    """

    def __init__(
        self, index: TripleIndex, allowed: Tensor, labels: Tensor, negatives: int, *, uniform: bool, wide: bool
    ) -> None:
        self._index, self._wanted, self._uniform, self._wide = index, negatives, uniform, wide
        self._allowed, self._labels = allowed, labels
        self._kinds = allowed.unique(dim=0, return_inverse=True)[1].tolist()
        self._starts = pad(index.relation.bincount(minlength=len(allowed)).cumsum(0), (1, 0)).tolist()
        self._pool = lru_cache(_POOLS_KEPT)(self._weighted_pool)

    def chunks(self, targets: Tensor) -> Iterator[Chunk]:
        keys, query_of, sizes = self._index.keys[targets].unique_consecutive(return_inverse=True, return_counts=True)
        relation, bounds, start = keys // self._index.nodes, pad(sizes.cumsum(0), (1, 0)).cpu(), 0
        size = _QUERIES_A_WIDE_CHUNK if self._wide else _QUERIES_A_CHUNK
        for relations, count in self._runs(relation.bincount().tolist()):
            negatives, log_weights = self._draw(relations)
            for first in range(start, start + count, size):
                last = min(first + size, start + count)
                rows = slice(int(bounds[first]), int(bounds[last]))
                present, relation_of = relation[first:last].unique_consecutive(return_inverse=True)
                own = log_weights.expand(-1, len(relations))[:, present - relations.start]
                yield Chunk(
                    keys[first:last], present, relation_of, targets[rows], query_of[rows] - first, negatives, own
                )
            start += count

    def _runs(self, counts: list[int]) -> list[tuple[range, int]]:
        """The relations of each run, and their number of queries. Unless wide, only rare ones join their neighbours."""
        runs: list[tuple[range, int]] = []
        for relation, count in enumerate(counts):
            last, total = runs[-1] if runs else (range(0), 0)
            rare = (
                count < _FEW_QUERIES and total < 2 * _FEW_QUERIES and self._kinds[relation] == self._kinds[last.start]
            )
            if last and (len(last) < _RELATIONS_A_WIDE_RUN if self._wide else rare):
                runs[-1] = range(last.start, relation + 1), total + count
            elif count:
                runs.append((range(relation, relation + 1), count))
        return runs

    def _draw(self, relations: range) -> tuple[Tensor, Tensor]:
        """Priority sampling, which favours a relation's usual tails and weights them so that sums stay unbiased.

        Those tails are the rivals that matter, and are often a small part of the pool: few foods are ever advised.
        """
        pool, weights = self._pool(relations)
        if len(pool) <= self._wanted:
            return pool, torch.where(weights > 0, 0.0, NEVER).T
        priorities, positions = (weights / (1 - torch.rand_like(weights))).topk(self._wanted + 1)
        kept = weights.gather(1, positions[:, :-1])
        stood_for = torch.zeros_like(kept) if self._uniform else (priorities[:, -1:] / kept).clamp(min=1).log()
        drawn, places = positions[:, :-1].unique(return_inverse=True)
        log_weights = kept.new_full((len(kept), len(drawn)), NEVER).scatter_(
            1, places, stood_for.where(kept > 0, NEVER)
        )
        return pool[drawn], log_weights.T

    def _weighted_pool(self, relations: range) -> tuple[Tensor, Tensor]:
        """The nodes that a run may draw, and their weights, [draws, nodes]."""
        index, draws = self._index, len(relations) if self._wide and not self._uniform else 1
        allowed = self._allowed[relations.start : relations.start + draws][:, self._labels]
        rows = slice(self._starts[relations.start], self._starts[relations.stop])
        places = (index.relation[rows] - relations.start) % draws * index.nodes + index.tail[rows]
        usual = places.bincount(minlength=allowed.numel()).view_as(allowed).sqrt() + _UNSEEN_WEIGHT
        pool = allowed.any(0).nonzero().squeeze(1)
        return pool, (allowed.float() if self._uniform else allowed * usual)[:, pool]
