"""Words with their vectors, learned by word2vec, read from a file, or given by a pretrained encoder."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import orjson
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from medkg.learning.calibration import Labels
from medkg.learning.vector_cache import Vectors
from medkg.learning.word_vectors import encode_words, train_word_vectors
from medkg.tasks.social.options import Options
from medkg.text.english import tokenise

PADDING, UNKNOWN = 0, 1
_WORD2VEC_TOKENS = 8_000_000


class Vocabulary:
    def __init__(self, entries: Sequence[str]) -> None:
        self.entries = list(entries)
        self._ids = {entry: at for at, entry in enumerate(entries, UNKNOWN + 1)}

    def __len__(self) -> int:
        return len(self.entries) + UNKNOWN + 1

    def ids(self, entries: Iterable[str], unknown: int = UNKNOWN) -> Labels:
        return np.array([self._ids.get(entry, unknown) for entry in entries], np.int64)

    def array(self) -> NDArray[np.uint8]:
        return json_array(self.entries)

    @classmethod
    def from_array(cls, array: NDArray[np.uint8]) -> Self:
        return cls(orjson.loads(array.tobytes()))

    @classmethod
    def commonest(cls, entries: Iterable[str], count: int | None = None) -> Self:
        return cls([entry for entry, _ in Counter(entries).most_common(count)])


class WordTable(nn.Module):
    def __init__(self, vocabulary: Vocabulary, vectors: Vectors, word_dropout: float, *, tuned: bool) -> None:
        super().__init__()
        self.vocabulary, self.width, self._word_dropout = vocabulary, vectors.shape[1], word_dropout
        self.vectors = nn.Embedding.from_pretrained(torch.tensor(vectors), freeze=not tuned, padding_idx=PADDING)

    def forward(self, ids: Tensor) -> Tensor:
        if self.training:
            ids = ids.masked_fill((torch.rand(ids.shape, device=ids.device) < self._word_dropout) & (ids > 0), UNKNOWN)
        return self.vectors(ids)  # type: ignore[no-any-return]


def word_vectors(
    sentences: list[list[str]], options: Options, encoder: str | None = None
) -> tuple[Vocabulary, Vectors]:
    """A row for each id: a file's vector or word2vec's, joined with the encoder's. What one of them lacks is zeros."""
    used = Vocabulary.commonest(word for sentence in sentences for word in sentence).entries
    sources = [encode_words(encoder, tuple(used))] if encoder else []
    if options.word_vectors:
        from medkg.learning.vector_files import read_word_vectors

        sources.append(read_word_vectors(Path(options.word_vectors), set(used)))
    else:
        sources.append(_word2vec(sentences, options, skip_gram=bool(encoder)))
    vocabulary = Vocabulary(list(dict.fromkeys(word for words, _ in sources for word in words)))
    return vocabulary, np.hstack([_table(vocabulary, *source) for source in sources])


def _word2vec(sentences: list[list[str]], options: Options, *, skip_gram: bool) -> tuple[list[str], Vectors]:
    if options.corpus:
        from medkg.tasks.social.corpus import read_corpus

        sentences = sentences + [[t.word for t in tokenise(text)] for text in read_corpus(Path(options.corpus))]
    # A small corpus needs many more passes than the usual five. One of skip-gram does the work of several of CBOW.
    epochs = int(np.clip(_WORD2VEC_TOKENS // max(1, sum(map(len, sentences))), 5, 10 if skip_gram else 40))
    return train_word_vectors(sentences, options.dimension, options.seed, skip_gram=skip_gram, epochs=epochs)


def _table(vocabulary: Vocabulary, words: list[str], vectors: Vectors) -> Vectors:
    """Centred, and scaled so that a source's units make no difference."""
    centred, table = vectors - vectors.mean(0), np.zeros((len(vocabulary), vectors.shape[1]), np.float32)
    lengths = np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-9)
    table[vocabulary.ids(words)] = 0.3 * np.sqrt(vectors.shape[1]) * centred / lengths
    return table


def json_array(value: Any) -> NDArray[np.uint8]:
    return np.frombuffer(orjson.dumps(value), np.uint8)
