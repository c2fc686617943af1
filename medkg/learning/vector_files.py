"""Word vectors that others trained: GloVe and word2vec files, text or binary, gzipped or not."""

import re
from collections.abc import Collection, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO

import numpy as np

from medkg.errors import InputError
from medkg.files.source import Source
from medkg.learning.vector_cache import Vectors

_COMMONEST = 50_000
_MAX_WORD_BYTES = 1000
_HEADER = re.compile(r"\s*(\d+)[ \t]+(\d{1,5})\s*")
# After the header and the first word, text goes on with figures.
_BINARY = re.compile(rb"(\d+) (\d{1,5}) ?\r?\n[^ ]+ (?![-+.,\deE \t]{3})")


def read_word_vectors(path: Path, wanted: Collection[str]) -> tuple[list[str], Vectors]:
    """The wanted words and the file's commonest, in lower case. Gensim's reader would hold millions in memory."""
    source, found, at = Source(path), dict[str, Vectors](), 0
    if source.head.startswith(b"PK\x03\x04"):
        raise InputError(f"{path}: a zip archive; unpack it, and name one of its files")
    try:
        for at, (written, numbers) in enumerate(_entries(source), 1):
            word = written.strip().lower()
            if word not in found and (at <= _COMMONEST or word in wanted):
                binary = isinstance(numbers, bytes)
                found[word] = np.frombuffer(numbers, "<f4") if binary else np.array(numbers.split(), np.float32)  # type: ignore[arg-type]
        vectors = np.stack(list(found.values()))
        if not vectors.size or not np.isfinite(vectors).all():
            raise ValueError
    except ValueError:
        raise InputError(f"{path}: not a GloVe or word2vec file, or damaged near word {at + 1:,}") from None
    if not any(word in found for word in wanted):
        raise InputError(f"{path}: has none of the words of the training text")
    return list(found), vectors


def _entries(source: Source) -> Iterator[tuple[str, str | bytes]]:
    if header := _BINARY.match(source.head):
        with source.opened() as file:
            file.readline()
            for _ in range(int(header[1])):
                yield _binary_entry(file, 4 * int(header[2]))
    else:
        yield from _text_entries(source)


def _binary_entry(file: IO[bytes], size: int) -> tuple[str, bytes]:
    word = b"".join(islice(iter(lambda: file.read(1), b" "), _MAX_WORD_BYTES))
    if len(numbers := file.read(size)) < size or len(word) == _MAX_WORD_BYTES:
        raise ValueError
    return word.decode(errors="replace"), numbers


def _text_entries(source: Source) -> Iterator[tuple[str, str]]:
    lines = filter(str.strip, source.lines())
    header = _HEADER.fullmatch(first := next(lines, ""))
    width, count = int(header[2]) if header else len(first.split()) - 1, 0
    for line in lines if header else chain([first], lines):
        count += 1
        word, _, numbers = line.rstrip().replace("\t", " ").partition(" ")
        if (gaps := numbers.count(" ")) < width - 1 or not width:
            raise ValueError
        # Some of GloVe's words hold spaces, or are one.
        if gaps == width - 1 and word.strip():
            yield word, numbers
    if header and count < int(header[1]):
        raise ValueError
