"""Herbs by their pinyin, and corrections for a name that nobody knows."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property

# The readings that pharmacy uses, where the everyday one differs.
_READINGS = (
    "参shen 术zhu 阿e 朴po 薄bo 茜qian 长chang 重chong 藏zang 壳ke 大da 地di 子zi 没mo 行xing 蛤ge 芎xiong 桔jie "
    "粳jing 椹shen 莨lang 柏bai 豉chi 芫yuan 佛fo 槟bing 荑yi"
)
_PHARMACY = {reading[0]: reading[1:] for reading in _READINGS.split()}
_ALSO_READ = {"qiao": "ke", "bo": "bai", "awei": "ewei", "ajiao": "ejiao", "binlang": "binglang", "houpu": "houpo"}
_MOST_CORRECTIONS = 4


class Spelling:
    def __init__(self, core: Mapping[str, Sequence[str]]) -> None:
        """`core` gives the herbs that each of its spellings means."""
        self._core = core

    def by_pinyin(self, folded: str) -> tuple[str, ...]:
        """Without tones, so that several herbs may answer."""
        sound = re.sub("[ '-]", "", folded)
        sounds = (sound, *(sound.replace(other, usual) for other, usual in _ALSO_READ.items()))
        return next((tuple(self._sounds[each]) for each in sounds if each in self._sounds), ())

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
