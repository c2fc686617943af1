"""Text as counts of tokens and pairs of tokens, where a token is a Latin word, a number, or any other character."""

import re
import zlib
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from medkg.text.folding import fold

_BITS = 21
COLUMNS = 1 << _BITS
SINGLES = COLUMNS >> 3
"""Tokens are hashed to the columns below this one, and pairs to the rest. Saved models depend on these columns."""

_WORD = re.compile("[a-zà-öø-ÿ]{2,}|[0-9]{2,}")
_BASIC_PLANE = 1 << 16
_SPACE = ord(" ")
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_TEXTS_AT_ONCE = 10_000


def count_grams(texts: Sequence[str]) -> sparse.csr_array:
    """[texts, COLUMNS]."""
    parts = [_count(texts[start : start + _TEXTS_AT_ONCE]) for start in range(0, len(texts) or 1, _TEXTS_AT_ONCE)]
    return parts[0] if len(parts) == 1 else sparse.vstack(parts, format="csr")


def _count(texts: Sequence[str]) -> sparse.csr_array:
    folded = [f"{fold(text)} " for text in texts]
    joined = "".join(folded)
    tokens = np.frombuffer(joined.encode("utf-32-le", "replace"), "<u4").astype(np.uint64)
    for word in _WORD.finditer(joined):
        tokens[word.start()] = _BASIC_PLANE + zlib.crc32(word[0].encode()) % (SINGLES - _BASIC_PLANE)
        tokens[word.start() + 1 : word.end()] = _SPACE
    kept = tokens != _SPACE
    tokens, rows = tokens[kept], np.repeat(np.arange(len(texts), dtype=np.int32), list(map(len, folded)))[kept]
    paired = rows[1:] == rows[:-1]
    pairs = SINGLES + ((tokens[:-1] << _BITS | tokens[1:])[paired] * _GOLDEN_RATIO >> 32) % (COLUMNS - SINGLES)
    places = np.concatenate([rows, rows[1:][paired]]), np.concatenate([tokens % SINGLES, pairs]).astype(np.int32)
    return sparse.csr_array((np.ones(len(places[0]), np.float32), places), shape=(len(texts), COLUMNS))
