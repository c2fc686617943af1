"""The herbs that a model tells apart."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

PADDING, RARE, FIRST = 0, 1, 2
MAX_TOKENS = 2500
LEAST_HERBS = 3
"""Fewer herbs say too little about each other to be scored."""
_LEAST_USES, _LEAST_USES_OF_A_SPELLING = 2, 20

Spellings = tuple[str, ...]
"""One herb of a prescription: as written, then under its standard name, then the herbs that it is made from."""
Row = list[int]
"""A prescription as distinct tokens."""


@dataclass(frozen=True)
class Vocabulary:
    """A common spelling is a token of its own, since 麦门冬 and 麦冬 tell a classical formula from a modern one."""

    names: list[str]
    standard: list[str]
    """Each token's standard name."""

    @classmethod
    def empty(cls) -> Self:
        return cls([""] * FIRST, [""] * FIRST)

    def extended(self, prescriptions: Iterable[Sequence[Spellings]]) -> Self:
        """With the herbs of these prescriptions that have no token yet, the commonest first."""
        written = Counter(herb for herbs in prescriptions for herb in herbs)
        uses: Counter[tuple[str, str]] = Counter()
        for herb, count in written.items():
            if self.token(herb[:2]) == RARE:
                standard = herb[:2][-1]
                uses[herb[0] if count >= _LEAST_USES_OF_A_SPELLING else standard, standard] += count
        new = [names for names, count in uses.most_common(MAX_TOKENS - len(self.names)) if count >= _LEAST_USES]
        return type(self)([*self.names, *(name for name, _ in new)], [*self.standard, *(name for _, name in new)])

    def token(self, herb: Spellings) -> int:
        tokens = self._tokens
        return next((tokens[name] for name in herb if name in tokens), RARE)

    def row(self, herbs: Iterable[Spellings]) -> Row:
        return list(dict.fromkeys(map(self.token, herbs)))

    @cached_property
    def _tokens(self) -> dict[str, int]:
        backwards = range(len(self.names) - 1, FIRST - 1, -1)
        return {names[token]: token for names in (self.standard, self.names) for token in backwards}
