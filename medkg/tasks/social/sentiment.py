"""How positive or negative words and posts are, by VADER or SentiWordNet."""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from medkg.errors import InputError

Polarities = dict[str, tuple[float, float]]
"""Each word's positivity and negativity, from 0 to 1."""

_SYNSET = re.compile(r"[anrv]\t\d+\t([\d.]+)\t([\d.]+)\t([^\t]+)")
_STRONGEST = 4
# VADER's time grows with the square of a text's length.
_MAX_CHARACTERS = 2000


@cache
def _vader() -> Any:
    return SentimentIntensityAnalyzer()


def valences() -> dict[str, float]:
    """VADER's words, from -4 to 4."""
    return _vader().lexicon  # type: ignore[no-any-return]


def emotion(text: str) -> tuple[float, float, float, float]:
    """VADER's negative, neutral, positive and compound scores of raw text; for a long one, the mean over its parts."""
    parts = [
        _vader().polarity_scores(text[at : at + _MAX_CHARACTERS]) for at in range(0, len(text) or 1, _MAX_CHARACTERS)
    ]
    negative, neutral, positive, compound = (
        sum(part[key] for part in parts) / len(parts) for key in ("neg", "neu", "pos", "compound")
    )
    return negative, neutral, positive, compound


def polarities(sentiwordnet: str | None) -> Polarities:
    """From a SentiWordNet file, where a word's commoner senses weigh more; without one, from VADER."""
    if sentiwordnet is None:
        return {word: (max(v, 0) / _STRONGEST, max(-v, 0) / _STRONGEST) for word, v in valences().items()}
    from medkg.files.source import read_bytes

    senses = defaultdict(list)
    for positive, negative, terms in _SYNSET.findall(read_bytes(Path(sentiwordnet)).decode(errors="replace")):
        for word, rank in re.findall(r"(\S+)#([1-9]\d*)", terms):
            senses[word].append((1 / int(rank), float(positive), float(negative)))
    if not senses:
        raise InputError(f"{sentiwordnet}: not a SentiWordNet file")
    return {
        word: (round(sum(w * p for w, p, _ in rows) / total, 3), round(sum(w * n for w, _, n in rows) / total, 3))
        for word, rows in senses.items()
        if any(p or n for _, p, n in rows) and (total := sum(w for w, _, _ in rows))
    }
