"""One spelling for text that differs only in letter case, width, spacing or traditional characters."""

import re
import unicodedata
from functools import cache
from typing import Any

_CHINESE = re.compile("[\u3400-\u9fff]")


@cache
def _simplifier() -> Any:
    import opencc

    return opencc.OpenCC("t2s")


class _Folds(dict[int, str]):
    """A `str.translate` table that works out each character once."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        folded = " " if character.isspace() else unicodedata.normalize("NFKC", character).casefold()
        if _CHINESE.fullmatch(folded):
            folded = _simplifier().convert(folded)
        self[code] = {"’": "'"}.get(folded, folded)
        return self[code]


_FOLDS = _Folds()


def fold(text: str) -> str:
    return text.translate(_FOLDS)


def origins(text: str) -> list[int]:
    """For each character of `fold(text)`, the offset in `text` that it came from."""
    return [offset for offset, character in enumerate(text) for _ in _FOLDS[ord(character)]]


def has_chinese(text: str) -> bool:
    return _CHINESE.search(text) is not None
