"""Word vectors from the user's own text."""

from collections.abc import Sequence

import numpy as np

from medkg.errors import InputError
from medkg.learning.vector_cache import Vectors


def train_word_vectors(
    sentences: Sequence[Sequence[str]],
    dimension: int,
    seed: int = 0,
    *,
    skip_gram: bool = False,
    epochs: int = 10,
    least_count: int = 2,
) -> tuple[list[str], Vectors]:
    """word2vec with a window of 5: the words, commonest first, and a row for each. One thread makes it repeatable."""
    from gensim.models import Word2Vec

    model = Word2Vec(vector_size=dimension, window=5, min_count=least_count, sg=int(skip_gram), seed=seed, workers=1)
    model.build_vocab(sentences)
    if not len(model.wv):
        raise InputError(f"too little text to learn word vectors from: no word occurs {least_count} times")
    model.train(sentences, total_examples=len(sentences), epochs=epochs)
    return list(model.wv.index_to_key), np.asarray(model.wv.vectors, np.float32)
