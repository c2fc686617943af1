"""Text features that need no download: TF-IDF over hashed character n-grams and words, reduced by SVD."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from medkg.learning.saving import Arrays
from medkg.learning.vector_cache import Vectors
from medkg.text.folding import fold

_BUCKETS = 1 << 20
_MAX_TERMS = 30_000
_MAX_CHARACTERS = 1000
_MAX_FITTED_TEXTS = 50_000
_DIMENSION = 256
_TOKEN = re.compile(r"[a-z]+|[^\W_]")


def _terms(text: str) -> list[str]:
    """Latin words, their stems, and every other letter or digit, alone and in pairs."""
    tokens = _TOKEN.findall(fold(text[:_MAX_CHARACTERS]))
    return [*tokens, *map("".join, pairwise(tokens)), *(token[:5] for token in tokens if len(token) > 5)]


def _counts(texts: Sequence[str]) -> Any:
    hasher = HashingVectorizer(analyzer=_terms, n_features=_BUCKETS, norm=None, alternate_sign=False, dtype=np.float32)
    counts = hasher.transform(texts)
    counts.data = 1 + np.log(counts.data)
    return counts


def fit_lexical(texts: Sequence[str]) -> tuple[Vectors, Arrays]:
    """The texts' vectors, and the basis with which `apply_lexical` places later texts in the same space."""
    counts = _counts(texts)
    frequency = np.bincount(counts.indices, minlength=_BUCKETS)
    # A term of one text alone relates it to no other. Two terms are kept regardless, so that there is a basis.
    terms = np.sort(np.argsort(-frequency, kind="stable")[: np.clip((frequency > 1).sum(), 2, _MAX_TERMS)])
    idf = (1 + np.log((1 + len(texts)) / (1 + frequency[terms]))).astype(np.float32)
    sample = counts[:: 1 + len(texts) // _MAX_FITTED_TEXTS]
    weighted = normalize(sample[:, terms] @ sparse.diags_array(idf))
    _, _, components = randomized_svd(weighted, min(_DIMENSION, *weighted.shape), n_iter=1, random_state=0)
    basis = {"terms": terms, "projection": (components.T * idf[:, None]).astype(np.float16)}
    return _project(counts, basis), basis


def apply_lexical(texts: Sequence[str], basis: Arrays) -> Vectors:
    return _project(_counts(texts), basis)


def _project(counts: Any, basis: Arrays) -> Vectors:
    vectors: Vectors = normalize(counts[:, basis["terms"]] @ basis["projection"].astype(np.float32))
    return vectors
