"""The plain methods that a ranker is measured beside."""

from collections.abc import Callable, Sequence

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from medkg.graph.snapshot import Ids
from medkg.learning.vector_cache import Vectors
from medkg.text.words import words_of

_BM25_SATURATION, _BM25_LENGTH = 1.5, 0.75

Scorer = Callable[[Ids], Vectors]
"""For some questions, the scores of all answers."""


def tf_idf(questions: Sequence[str], answers: Sequence[str]) -> Scorer:
    """Characters and pairs of characters."""
    vectors = TfidfVectorizer(analyzer="char", ngram_range=(1, 2), sublinear_tf=True).fit_transform(
        [*questions, *answers]
    )
    asked, postings = vectors[: len(questions)], vectors[len(questions) :].T.tocsr()
    return lambda rows: (asked[rows] @ postings).toarray()


def bm25(questions: Sequence[str], answers: Sequence[str]) -> Scorer:
    counter = CountVectorizer(analyzer=words_of, dtype=np.float64)
    counts = counter.fit_transform(answers).tocoo()
    lengths, texts = np.bincount(counts.row, counts.data, len(answers)), np.bincount(counts.col)
    idf = np.log1p((len(answers) - texts + 0.5) / (texts + 0.5))
    damping = _BM25_SATURATION * (1 - _BM25_LENGTH + _BM25_LENGTH * lengths / lengths.mean())
    counts.data = idf[counts.col] * counts.data * (_BM25_SATURATION + 1) / (counts.data + damping[counts.row])
    asked, postings = counter.transform(questions), counts.T.tocsr()
    return lambda rows: (asked[rows] @ postings).toarray()
