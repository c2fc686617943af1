"""How a relation joins two vectors, and the five energies of the multimodal model.

With P a projection and m a move, one energy is e(a, b) = ‖m(P a) − P b‖². A node has a structure vector S, a
multimodal vector M, and C = S + M, and a triple has the energy

    E = e(hS, tS) + e(hM, tM) + e(hC, tC) + e(hS, tM) + e(hM, tS)

Since m is affine, the five cross terms are one dot product, and ranking all tails is one matrix product:

    E = head_term(h) − query(h) · tC + tail_term(t)
    query(h) = 6 P m(⅔ hC)        tail_term(t) = 2‖P tS‖² + 2‖P tM‖² + ‖P tC‖²

With no M, the model is the plain one, E = e(hS, tS), and query(h) = 2 P m(hS).
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

Relation = dict[str, Tensor]
"""A relation's vectors by name, each [..., d]."""


class Nodes(NamedTuple):
    """Node vectors, each [..., d]."""

    structure: Tensor
    multimodal: Tensor | None

    def combined(self) -> Tensor:
        return self.structure if self.multimodal is None else self.structure + self.multimodal

    def take(self, rows: Tensor) -> "Nodes":
        multimodal = None if self.multimodal is None else self.multimodal.index_select(0, rows)
        return Nodes(self.structure.index_select(0, rows), multimodal)

    def weighted(self) -> list[tuple[int, Tensor]]:
        """Each vector with the number of energies in which it stands on one side."""
        if self.multimodal is None:
            return [(1, self.structure)]
        return [(2, self.structure), (2, self.multimodal), (1, self.combined())]


class Interaction(ABC):
    """All methods broadcast over leading dimensions, except `tail_terms`."""

    initial: ClassVar[dict[str, float]]
    """The names of a relation's vectors, each with the standard deviation that it starts from."""

    @abstractmethod
    def move(self, x: Tensor, relation: Relation) -> Tensor: ...

    def project(self, x: Tensor, relation: Relation) -> Tensor:
        return x

    def energy(self, head: Nodes, relation: Relation, tail: Nodes) -> Tensor:
        return self.head_term(head, relation) - self._cross(head, relation, tail) + self._tail_term(tail, relation)

    def query(self, combined: Tensor, relation: Relation, multimodal: bool) -> Tensor:
        if multimodal:
            return 6 * self.project(self.move(combined * (2 / 3), relation), relation)
        return 2 * self.project(self.move(combined, relation), relation)

    def head_term(self, head: Nodes, relation: Relation) -> Tensor:
        moved = ((n, self.move(self.project(x, relation), relation)) for n, x in head.weighted())
        return _lengths(moved)

    def tail_terms(self, tails: Nodes, relations: Relation) -> Tensor:
        """[relations, nodes], for tails [nodes, d] and relations [relations, d]."""
        lengths = _lengths(tails.weighted())
        return lengths.expand(len(next(iter(relations.values()))), -1)

    def _cross(self, head: Nodes, relation: Relation, tail: Nodes) -> Tensor:
        return _dot(self.query(head.combined(), relation, head.multimodal is not None), tail.combined())

    def _tail_term(self, tail: Nodes, relation: Relation) -> Tensor:
        projected = ((n, self.project(x, relation)) for n, x in tail.weighted())
        return _lengths(projected)


class TransE(Interaction):
    """m(x) = x + translation."""

    initial: ClassVar = {"translation": 0.0}

    def move(self, x: Tensor, relation: Relation) -> Tensor:
        return x + relation["translation"]


class TransH(TransE):
    """TransE on a hyperplane: P(x) = x − (w · x) w, with w the unit normal."""

    initial: ClassVar = {"translation": 0.0, "normal": 1.0}

    def project(self, x: Tensor, relation: Relation) -> Tensor:
        normal = normalize(relation["normal"], dim=-1)
        return x - _dot(x, normal).unsqueeze(-1) * normal

    def tail_terms(self, tails: Nodes, relations: Relation) -> Tensor:
        # ‖P x‖² = ‖x‖² − (w · x)², so no node is ever projected.
        normals = normalize(relations["normal"], dim=-1).to(tails.structure.dtype)
        along = Nodes(normals @ tails.structure.T, None if tails.multimodal is None else normals @ tails.multimodal.T)
        return super().tail_terms(tails, relations) - sum(n * x.square() for n, x in along.weighted())


class RotatE(Interaction):
    """Coordinates i and i + d/2 are one complex number, turned by π · phase[i] + π · phase[i + d/2]."""

    initial: ClassVar = {"phase": 0.05}

    def move(self, x: Tensor, relation: Relation) -> Tensor:
        real, imaginary = x.chunk(2, dim=-1)
        angle = math.pi * torch.add(*relation["phase"].chunk(2, dim=-1))
        cos, sin = angle.cos(), angle.sin()
        return torch.cat([real * cos - imaginary * sin, real * sin + imaginary * cos], dim=-1)


INTERACTIONS: dict[str, Interaction] = {"transh": TransH(), "transe": TransE(), "rotate": RotatE()}


class _SquaredLength(torch.autograd.Function):
    """‖x‖² in at least float32, with a backward pass that reads x once, where torch's own takes three passes."""

    @staticmethod
    def forward(context: Any, x: Tensor) -> Tensor:
        context.save_for_backward(x)
        length: Tensor = torch.linalg.vector_norm(x, dim=-1, dtype=torch.promote_types(x.dtype, torch.float32))
        return length.square()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        x: Tensor = context.saved_tensors[0]
        return x * (2 * gradient).to(x.dtype).unsqueeze(-1)


def _lengths(weighted: Iterable[tuple[int, Tensor]]) -> Tensor:
    return torch.stack([n * _SquaredLength.apply(x) for n, x in weighted]).sum(0)


def _dot(a: Tensor, b: Tensor) -> Tensor:
    return (a * b).sum(-1)
