"""Where words begin and end."""

import re

import rjieba

from medkg.text.folding import fold

_LATIN_WORD = re.compile("[0-9a-zà-öø-ÿ]+")


def word_boundaries(folded: str) -> set[int]:
    """Offsets between words: jieba's dictionary words for Chinese, runs of letters and digits otherwise."""
    boundaries = {0, *(end for _, _, end in rjieba.tokenize(folded, hmm=False))}
    for word in _LATIN_WORD.finditer(folded):
        boundaries.difference_update(range(word.start(), word.end()))
        boundaries.update(word.span())
    return boundaries


def inside_latin_word(folded: str, offset: int) -> bool:
    return 0 < offset < len(folded) and _LATIN_WORD.fullmatch(folded, offset - 1, offset + 1) is not None


def words_of(text: str) -> list[str]:
    """The folded words of a text, without its punctuation."""
    return [word for word in rjieba.cut(fold(text)) if word.isalnum()]
