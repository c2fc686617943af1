"""Words with their vectors, learned by word2vec or read from a file."""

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
from medkg.learning.word_vectors import train_word_vectors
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
    def __init__(self, vocabulary: Vocabulary, vectors: Vectors, word_dropout: float) -> None:
        super().__init__()
        self.vocabulary, self.width, self._word_dropout = vocabulary, vectors.shape[1], word_dropout
        self.vectors = nn.Embedding.from_pretrained(torch.tensor(vectors), freeze=False, padding_idx=PADDING)

    def forward(self, ids: Tensor) -> Tensor:
        if self.training:
            ids = ids.masked_fill((torch.rand(ids.shape, device=ids.device) < self._word_dropout) & (ids > 0), UNKNOWN)
        return self.vectors(ids)  # type: ignore[no-any-return]


def word_vectors(sentences: list[list[str]], options: Options) -> tuple[Vocabulary, Vectors]:
    """A row for each id, centred, and scaled so that a file's units make no difference."""
    if options.word_vectors:
        from medkg.learning.vector_files import read_word_vectors

        words, vectors = read_word_vectors(Path(options.word_vectors), {word for s in sentences for word in s})
    else:
        if options.corpus:
            from medkg.tasks.social.corpus import read_corpus

            sentences = sentences + [[t.word for t in tokenise(text)] for text in read_corpus(Path(options.corpus))]
        # A small corpus needs many more passes than the usual five.
        epochs = int(np.clip(_WORD2VEC_TOKENS // max(1, sum(map(len, sentences))), 5, 40))
        words, vectors = train_word_vectors(sentences, options.dimension, options.seed, epochs=epochs)
    vectors = vectors - vectors.mean(0)
    vectors *= 0.3 * np.sqrt(vectors.shape[1]) / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
    return Vocabulary(words), np.pad(vectors, ((UNKNOWN + 1, 0), (0, 0))).astype(np.float32)


def json_array(value: Any) -> NDArray[np.uint8]:
    return np.frombuffer(orjson.dumps(value), np.uint8)
