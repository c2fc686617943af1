"""Names written almost right. Only slips that keep the meaning count: 低血压 is one character from 高血压."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property

import orjson

from medkg.text.english import is_english_word
from medkg.text.folding import has_chinese
from medkg.text.package_data import package_file

Match = tuple[int, int, str]
"""A span of folded text, and the spelling that it misses."""

_DEGREE = re.compile("(?:有一?[点些]儿?|特别|非常|十分|比较|一直|老是|总是|经常|有时候?|偶尔|[很好也还又都太老总])+")
# Characters that are a word by themselves so often that they are likelier meant than mistyped.
_GRAMMAR = "的地得了是在有又为及和与或后前就都也还要会能不没无很太把被给对从到于以之其这那我你他她吗呢吧啊时上下中里"
_LEAST_SOUNDED, _LEAST_LETTERS = 3, 6
_LATIN_WORD = re.compile(f"(?<![0-9a-z@_])[a-z]{{{_LEAST_LETTERS - 1},}}(?![0-9a-z_])")


class NearMisses:
    def __init__(self, spellings: Iterable[str]) -> None:
        self._spellings = dict.fromkeys(spellings)

    def find(self, folded: str, boundaries: set[int], alike: Iterable[Match]) -> Iterator[Match]:
        """`alike` are the spans that are `sounded` as a spelling is."""
        if has_chinese(folded):
            yield from self._interrupted(folded, boundaries)
            yield from _homophones(folded, boundaries, alike)
        yield from self._misspelt(folded)

    def _interrupted(self, folded: str, boundaries: set[int]) -> Iterator[Match]:
        """A word of degree inside a complaint: 头有点疼."""
        for degree in _DEGREE.finditer(folded):
            for start in range(max(degree.start() - 3, 0), degree.start()):
                for end in range(degree.end() + 1, min(degree.end() + 2, len(folded)) + 1):
                    spelling = folded[start : degree.start()] + folded[degree.end() : end]
                    if spelling in self._spellings and has_chinese(spelling[0]) and end in boundaries:
                        yield start, end, spelling

    def _misspelt(self, folded: str) -> Iterator[Match]:
        """One letter added, lost, changed or swapped, in a word that English does not have."""
        for word in _LATIN_WORD.finditer(folded):
            # Slang is full of unknown verbs, one letter from a complaint: peeing, peeling.
            short_verb = word[0].endswith("ing") and len(word[0]) < _LEAST_LETTERS + 2
            if word[0] not in self._spellings and not short_verb and not is_english_word(word[0]):
                from rapidfuzz import distance, process

                choices = self._by_initial.get(word[0][0], [])
                close = process.extract(word[0], choices, scorer=distance.OSA.distance, score_cutoff=1)
                if len(close) == 1:
                    yield word.start(), word.end(), close[0][0]

    @cached_property
    def _by_initial(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for spelling in filter(_LATIN_WORD.fullmatch, self._spellings):
            if len(spelling) >= _LEAST_LETTERS:
                groups.setdefault(spelling[0], []).append(spelling)
        return groups


def sounded(folded: str) -> str:
    """One character for all of a syllable, so that one search finds both names and their homophones."""
    return folded if folded.isascii() else folded.translate(_sounds())


def _homophones(folded: str, boundaries: set[int], alike: Iterable[Match]) -> Iterator[Match]:
    """One character that sounds the same and makes no word where it stands, as a pinyin keyboard gives: 高血鸭."""
    for start, end, spelling in alike:
        if end - start >= _LEAST_SOUNDED and {start, end} <= boundaries:
            wrong = [at for at in range(start, end) if folded[at] != spelling[at - start]]
            if len(wrong) == 1:
                alone = {wrong[0], wrong[0] + 1} <= boundaries and folded[wrong[0]] not in _GRAMMAR
                if alone or folded[wrong[0]] + spelling[wrong[0] - start] in ("疼痛", "症征"):
                    yield start, end, spelling


@cache
def _sounds() -> dict[int, int]:
    """A `str.translate` table that gives one character for all of a syllable, whatever the tone."""
    readings = orjson.loads(package_file("pypinyin", "pinyin_dict.json").read_bytes())
    toneless = str.maketrans("āáǎàēéěèīíǐìōóǒòūúǔùǖǘǚǜ", "aaaaeeeeiiiioooouuuuüüüü")
    first: dict[str, int] = {}
    table = {
        code: first.setdefault(reading.partition(",")[0].translate(toneless), code)
        for code in range(0x4E00, 0xA000)
        if (reading := readings.get(str(code)))
    }
    return table | {ord("疼"): table[ord("痛")]}
