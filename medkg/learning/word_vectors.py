"""Word vectors from the user's own text, or from a pretrained encoder."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import islice

import numpy as np

from medkg.errors import InputError
from medkg.learning.vector_cache import Vectors

_COMMONEST, _TOKENS_A_WORD, _ENCODED_WIDTH = 15_000, 16, 256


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


# The members of an ensemble ask for the same words.
@lru_cache(maxsize=1)
def encode_words(encoder: str, words: tuple[str, ...]) -> tuple[list[str], Vectors]:
    """These words and the commonest of a pretrained encoder's own, each encoded alone, and a row for each."""
    from medkg.learning.transformer import Transformer

    transformer = Transformer.pretrained(encoder, _TOKENS_A_WORD).eval()
    pieces = (transformer.tokenizer.decode([at]).strip() for at in range(transformer.tokenizer.get_vocab_size()))
    common = islice((piece for piece in pieces if piece.isascii() and piece.isalpha() and piece.islower()), _COMMONEST)
    known = list(dict.fromkeys([*words, *common]))
    vectors = transformer.vectors(known)
    vectors -= vectors.mean(0)
    # Whitened, since a few directions would otherwise hold most of each vector's length.
    variances, axes = np.linalg.eigh(vectors.T @ vectors)
    return known, vectors @ (axes / np.sqrt(variances.clip(1e-6)))[:, -_ENCODED_WIDTH:]
