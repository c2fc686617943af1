"""The nodes whose vectors lie nearest to one node's."""

import math

import numkong
import numpy as np
from numpy.typing import NDArray

from medkg.learning.vector_cache import Vectors


class Pool:
    """Vectors to search. A search is bound by memory, so it reads a copy of a byte a number, and is still exact."""

    def __init__(self, vectors: Vectors) -> None:
        self._vectors = vectors
        self._lengths = np.sqrt(np.vecdot(vectors, vectors)).clip(1e-12)
        self._rounded, self._scale = _rounded(vectors / self._lengths[:, None])

    def nearest(self, vector: Vectors, count: int) -> list[tuple[int, float]]:
        """Rows with their cosines, nearest first."""
        unit = vector / max(float(np.linalg.norm(vector)), 1e-12)
        rounded, scale = _rounded(unit[None].copy())
        rough = np.asarray(numkong.cdist(rounded, self._rounded, metric="dot"))[0]
        # Rounding moves each vector by at most this much, which bounds how far a rough product can be off.
        moved = math.sqrt(len(unit)) / 2
        error = math.ceil(moved * (scale + self._scale + moved))
        rows = np.flatnonzero(rough >= np.partition(rough, -(last := min(count, len(rough))))[-last] - 2 * error)
        cosines = self._vectors[rows] @ unit / self._lengths[rows]
        best = np.argsort(-cosines, kind="stable")[:count]
        return list(zip(rows[best].tolist(), cosines[best].tolist(), strict=True))


def _rounded(units: Vectors) -> tuple[NDArray[np.int8], float]:
    """Overwrites its argument, to spare a copy."""
    scale = 127 / max(float(units.max()), -float(units.min()), 1e-3)
    units *= scale
    return np.rint(units, out=units).astype(np.int8), scale
