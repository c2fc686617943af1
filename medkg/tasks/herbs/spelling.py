"""Herbs by their pinyin, and corrections for a name that nobody knows."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property

# The readings that pharmacy uses, where the everyday one differs.
_PHARMACY = {"参": "shen", "术": "zhu", "阿": "e", "朴": "po", "薄": "bo", "茜": "qian", "长": "chang", "重": "chong"}
_PHARMACY |= {"藏": "zang", "壳": "ke", "大": "da", "地": "di", "子": "zi", "没": "mo", "行": "xing", "蛤": "ge"}
_PHARMACY |= {"芎": "xiong", "桔": "jie", "粳": "jing", "椹": "shen", "莨": "lang", "柏": "bai"}
_MOST_CORRECTIONS = 4


class Spelling:
    def __init__(self, core: Mapping[str, Sequence[str]]) -> None:
        """`core` gives the herbs that each of its spellings means."""
        self._core = core

    def by_pinyin(self, folded: str) -> tuple[str, ...]:
        """Without tones, so that several herbs may answer. 壳 is also read qiao, and 柏 bo."""
        sound = re.sub("[ '-]", "", folded)
        return tuple(self._sounds.get(sound) or self._sounds.get(sound.replace("qiao", "ke").replace("bo", "bai"), ()))

    def corrections(self, folded: str) -> list[str]:
        """Core herbs that sound the same, then those whose name it holds, then those one slip away."""
        from rapidfuzz import distance, process

        spellings = self._sounds if folded.isascii() else self._core
        near = process.extract(folded, list(spellings), scorer=distance.OSA.distance, score_cutoff=1, limit=None)
        # Of two characters, one in common says nothing.
        slips = [name for spelling, _, _ in near if max(len(spelling), len(folded)) > 2 for name in spellings[spelling]]
        found = [*self._sounds.get(_sound(folded), ()), *self.within(folded), *slips]
        return list(dict.fromkeys(found))[:_MOST_CORRECTIONS]

    def within(self, folded: str) -> list[str]:
        """The core herbs whose names stand in a text, the longest at each place."""
        return list(dict.fromkeys(name for spelling in self._any_name.findall(folded) for name in self._core[spelling]))

    @cached_property
    def _any_name(self) -> re.Pattern[str]:
        return re.compile("|".join(sorted((name for name in self._core if len(name) > 1), key=len, reverse=True)))

    @cached_property
    def _sounds(self) -> dict[str, list[str]]:
        sounds: dict[str, list[str]] = defaultdict(list)
        for spelling, names in sorted(self._core.items()):
            if len(spelling) > 1:
                sounds[_sound(spelling)] += [name for name in names if name not in sounds[_sound(spelling)]]
        return dict(sounds)


def _sound(name: str) -> str:
    from pypinyin import lazy_pinyin

    return "".join(_PHARMACY.get(character) or lazy_pinyin(character)[0] for character in name)
