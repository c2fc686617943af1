"""Texts as TF-IDF vectors of their grams, and as sums of a learned vector for each gram. Neither needs torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from medkg.learning.vector_cache import Vectors
from medkg.text.grams import COLUMNS, SINGLES, count_grams


@dataclass(frozen=True)
class Lexical:
    idf: NDArray[np.float16]

    @classmethod
    def fit(cls, counts: sparse.csr_array) -> Self:
        return cls((1 + np.log((1 + counts.shape[0]) / (1 + text_counts(counts)))).astype(np.float16))

    def __call__(self, texts: Sequence[str]) -> sparse.csr_array:
        """Unit rows, [texts, COLUMNS]."""
        return self.weigh(count_grams(texts))

    def weigh(self, counts: sparse.csr_array) -> sparse.csr_array:
        vectors = sparse.csr_array(counts)
        vectors.data = (1 + np.log(vectors.data)) * self.idf[vectors.indices]
        vectors.data /= np.repeat(np.sqrt(vectors.power(2).sum(1)), np.diff(vectors.indptr))
        return vectors


@dataclass(frozen=True)
class GramVectors:
    grams: NDArray[np.int64]
    """The columns that have a vector, ascending."""
    table: NDArray[np.float16]

    def __call__(self, lexical: sparse.csr_array) -> Vectors:
        bags = bags_of(lexical, self.grams)
        used, columns = np.unique(bags.indices, return_inverse=True)
        narrow = sparse.csr_array((bags.data, columns, bags.indptr), (bags.shape[0], len(used)))
        sums = narrow @ self.table[used].astype(np.float32)
        return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-9), np.float32)


def bags_of(lexical: sparse.csr_array, grams: NDArray[np.int64]) -> sparse.csr_array:
    """[texts, grams]. A single token counts double: it recurs more, so its vector is the better learned."""
    places = np.searchsorted(grams, lexical.indices).clip(max=len(grams) - 1)
    weights = lexical.data * (grams[places] == lexical.indices) * np.where(lexical.indices < SINGLES, 2, 1)
    parts = weights.astype(np.float32), places.astype(lexical.indptr.dtype), lexical.indptr.copy()
    bags = sparse.csr_array(parts, (lexical.shape[0], len(grams)))
    bags.eliminate_zeros()
    return bags


def text_counts(vectors: sparse.csr_array) -> NDArray[np.int64]:
    """In how many texts each gram occurs."""
    return np.bincount(vectors.indices, minlength=COLUMNS)
