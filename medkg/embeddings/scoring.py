"""A trained model as a function from queries to scores."""

from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from medkg.embeddings.interactions import Interaction, Nodes, Relation


class Scorer(Protocol):
    """Relations are directed: `r + relations` asks for the heads of `r`."""

    def candidates(self, relation: int) -> Tensor:
        """The nodes that the relation can lead to, ascending. All others rank below these, and tie."""

    def scores(self, heads: Tensor, relation: int) -> Tensor:
        """[heads, candidates]; higher is likelier. Only scores in one row can be compared."""


@dataclass
class EnergyScorer:
    """Scores are −scale · E, up to the head's term."""

    interaction: Interaction
    nodes: Nodes
    relations: Relation
    scale: Tensor
    allowed: Tensor
    """[2 * relations, labels]"""
    labels: Tensor

    def __post_init__(self) -> None:
        self._combined = self.nodes.combined()
        self._terms = self.interaction.tail_terms(self.nodes, self.relations)
        self._pool: tuple[tuple[bool, ...], Tensor, Tensor] | None = None
        self._runs: dict[tuple[bool, ...], tuple[Tensor, Tensor]] = {}

    def candidates(self, relation: int) -> Tensor:
        return self._pool_of(relation)[0]

    def scores(self, heads: Tensor, relation: int) -> Tensor:
        candidates, vectors = self._pool_of(relation)
        own = {name: x[relation] for name, x in self.relations.items()}
        queries = self.interaction.query(self._combined[heads], own, self.nodes.multimodal is not None)
        scale = self.scale[relation].item()
        return torch.addmm(self._terms[relation, candidates], queries, vectors.T, beta=-scale, alpha=scale)

    def energies(self, triples: Tensor) -> Tensor:
        heads, relations, tails = triples.T
        own = {name: x[relations] for name, x in self.relations.items()}
        return self.interaction.energy(self.nodes.take(heads), own, self.nodes.take(tails))

    def _pool_of(self, relation: int) -> tuple[Tensor, Tensor]:
        kind, pool = tuple(self.allowed[relation].tolist()), self._pool
        if kind in self._runs:
            return self._runs[kind]
        if pool is None or pool[0] != kind:
            candidates = self.allowed[relation][self.labels].nonzero().squeeze(1)
            # The nodes of one label lie together, so their vectors need no copy, and every such pool can be kept.
            if len(candidates) and candidates[-1] - candidates[0] + 1 == len(candidates):
                return self._runs.setdefault(kind, (candidates, self._combined[candidates[0] : candidates[-1] + 1]))
            pool = self._pool = kind, candidates, self._combined[candidates]
        return pool[1:]
