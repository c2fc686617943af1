"""What the training prescriptions most like a new one say about a herb. Most prescriptions vary a known formula."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from medkg.tasks.herbs.fit.vocabulary import FIRST, PADDING, Row

_NEAREST = 160
_SHARPNESS = (8.0, 20.0, 50.0)
_SIZE_OF_THEIRS = 0.3
"""How far a precedent's own size counts against it; cosine similarity has 0.5."""
FEATURES = 2 * len(_SHARPNESS) + 4


def incidence(rows: Sequence[Row], herbs: int) -> sparse.csr_array:
    """[rows, herbs], one where a prescription holds a herb."""
    tokens = np.fromiter(chain.from_iterable(rows), np.int32)
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    return sparse.csr_array((np.ones(len(tokens), np.float32), tokens, starts), (len(rows), herbs))


class Near(NamedTuple):
    """The nearest precedents of some prescriptions. Each field is [prescriptions, precedents, 1 or places]."""

    rows: Tensor
    shared: Tensor
    """The weight of the herbs in common."""
    extra: Tensor
    """The number of herbs that only the precedent has."""
    asked: Tensor
    """The weight of the prescription's herbs."""


class Precedents:
    def __init__(self, matrix: sparse.csr_array) -> None:
        self.matrix = matrix
        self.uses = matrix.sum(0)
        weights = np.sqrt(np.log((matrix.shape[0] + 2) / (self.uses + 1)), dtype=np.float32)
        weights[:FIRST] = 0
        self._postings = (matrix * weights).T.tocsr()
        self._weights = torch.from_numpy(weights)
        self._discount = np.maximum(matrix @ weights, 1) ** -_SIZE_OF_THEIRS
        self._sizes = torch.from_numpy(np.diff(matrix.indptr)).float()
        rows, tokens = matrix.nonzero()
        bits = np.zeros((matrix.shape[0], matrix.shape[1] // 8 + 1), np.uint8)
        np.bitwise_or.at(bits, (rows, tokens >> 3), (1 << (tokens & 7)).astype(np.uint8))
        self._bits = bits

    def of_present(self, tokens: Tensor) -> Tensor:
        """Evidence for each herb of each prescription from the others: [prescriptions, n, FEATURES]."""
        near, holds = self._near(tokens)
        own = self._weights[tokens][:, None]
        return self._evidence(Near(near.rows, near.shared - own * holds, near.extra + holds, near.asked - own), holds)

    def votes(self, tokens: Tensor) -> tuple[Near, Tensor]:
        """The precedents of partial prescriptions, and their shares for each herb: [prescriptions, herbs]."""
        near, _ = self._near(tokens)
        weights = ((self._similarity(near) * _SHARPNESS[1]).softmax(1) * near.extra.clamp(min=1).rsqrt()).numpy()
        starts = np.arange(len(tokens) + 1) * near.rows.shape[1]
        chosen = sparse.csr_array((weights.ravel(), near.rows.numpy().ravel(), starts), (len(tokens), len(self._sizes)))
        votes = torch.from_numpy((chosen @ self.matrix).toarray()).scatter(1, tokens, 0)
        return near, votes / votes.sum(1, keepdim=True).clamp(min=1e-9)

    def of_absent(self, near: Near, candidates: Tensor) -> Tensor:
        """Evidence for herbs that might be added: [prescriptions, candidates, FEATURES]."""
        return self._evidence(near, self._holds(near.rows, candidates))

    def _near(self, tokens: Tensor) -> tuple[Near, Tensor]:
        postings, count = self._postings, len(self._discount)
        rows = np.empty((len(tokens), min(_NEAREST, count)), np.int64)
        for at, row in enumerate(tokens.tolist()):
            shared = np.zeros(count, np.float32)
            for token in sorted(row):  # In one order, so that rounding cannot make the written order matter.
                span = slice(*postings.indptr[token : token + 2])
                np.add.at(shared, postings.indices[span], postings.data[span])
            rows[at] = _largest(shared * self._discount, rows.shape[1])
        chosen, weights = torch.from_numpy(rows)[..., None], self._weights[tokens][:, None]
        holds = self._holds(chosen, tokens) * (tokens != PADDING)[:, None]
        extra = self._sizes[chosen] - holds.sum(2, keepdim=True)
        return Near(chosen, (holds * weights).sum(2, keepdim=True), extra, weights.sum(2, keepdim=True)), holds

    def _holds(self, rows: Tensor, tokens: Tensor) -> Tensor:
        wanted = tokens.numpy()[:, None]
        found = self._bits.take(rows.numpy() * self._bits.shape[1] + (wanted >> 3))
        return torch.from_numpy((found >> (wanted & 7).astype(np.uint8)) & 1).float()

    def _similarity(self, near: Near) -> Tensor:
        discount = torch.from_numpy(self._discount)[near.rows]
        return near.shared * discount * near.asked.clamp(min=1) ** (_SIZE_OF_THEIRS - 1)

    def _evidence(self, near: Near, holds: Tensor) -> Tensor:
        similarity, each = self._similarity(near), near.extra.clamp(min=1).rsqrt()
        best = similarity.amax(1, keepdim=True)
        columns = [best[:, 0] * 4, (similarity * holds).amax(1) * 4, holds.sum(1).log1p()]
        columns.append((holds * similarity * each).amax(1) * 4)
        for sharpness in _SHARPNESS:
            weights = ((similarity - best) * sharpness).exp() * each
            total = (weights * near.extra.clamp(min=0.1)).sum(1)
            columns += [((weights * holds).sum(1) / total + 1e-4).log(), total.log()]
        return torch.stack(torch.broadcast_tensors(*columns), 2)


def _largest(scores: np.ndarray, count: int) -> np.ndarray:
    """The places of the `count` highest scores. The maxima of as many slices bound them, which spares most sorting."""
    floor = scores[: len(scores) // count * count].reshape(-1, count).max(0).min()
    places = np.flatnonzero(scores >= floor)
    return places[np.argpartition(-scores[places], count - 1)[:count]]
