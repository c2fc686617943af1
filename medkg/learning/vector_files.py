"""Word vectors that others trained: GloVe and word2vec files, text or binary, gzipped or not."""

import gzip
import re
import zlib
from collections.abc import Collection, Iterator
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np

from medkg.errors import InputError
from medkg.files.documents import GZIP_MAGIC, unreadable
from medkg.learning.vector_cache import Vectors

_COMMONEST = 50_000
_MAX_LINE_BYTES = 1 << 20
_NUMBERS = re.compile(rb"\S+([ \t]+[-+.\deE]+){2,}\s*")


def read_word_vectors(path: Path, wanted: Collection[str]) -> tuple[list[str], Vectors]:
    """The wanted words and the file's commonest, in lower case. Gensim's reader would hold millions in memory."""
    found: dict[str, Vectors] = {}
    try:
        with path.open("rb") as raw:
            file: IO[bytes] = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(GZIP_MAGIC) else raw  # type: ignore[assignment]
            for at, (written, numbers, binary) in enumerate(_entries(file)):
                word = written.decode(errors="replace").strip().lower()
                if word not in found and (at < _COMMONEST or word in wanted):
                    found[word] = np.frombuffer(numbers, "<f4") if binary else np.array(numbers.split(), np.float32)
        vectors = np.stack(list(found.values()))
        if not vectors.size or not np.isfinite(vectors).all():
            raise ValueError
    except (OSError, EOFError, zlib.error) as error:
        raise unreadable(path, error) from None
    except ValueError:
        raise InputError(f"{path}: not a GloVe or word2vec file, or damaged near word {len(found) + 1:,}") from None
    if not any(word in found for word in wanted):
        raise InputError(f"{path}: has none of the words of the training text")
    return list(found), vectors


def _entries(file: IO[bytes]) -> Iterator[tuple[bytes, bytes, bool]]:
    lines = iter(lambda: file.readline(_MAX_LINE_BYTES), b"")
    first = next(lines, b"").removeprefix(b"\xef\xbb\xbf")
    if header := re.fullmatch(rb"(\d+) (\d+)\s*", first):
        start, first = file.tell(), next(lines, b"")
        if not _NUMBERS.fullmatch(first):
            file.seek(start)
            for _ in range(int(header[1])):
                word = b"".join(iter(lambda: file.read(1) or b" ", b" "))
                yield word, file.read(4 * int(header[2])), True
            return
    width = len(first.split()) - 1
    for line in filter(bytes.strip, chain([first], lines)):
        word, numbers = line.split(None, 1)
        # Some of GloVe's words hold spaces, or are one.
        if numbers.count(b" ") < width - 1 + numbers.endswith((b" \n", b" \r\n")) + 1 and not line[:1].isspace():
            yield word, numbers, False
