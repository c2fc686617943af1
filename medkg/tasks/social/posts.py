"""A post with the drugs and effects that the graph finds in it."""

from dataclasses import dataclass
from typing import Literal

MAX_POST_CHARACTERS = 20_000
ANY_DRUG = "medication"
Status = Literal["listed", "not listed", "no label data"]


@dataclass(frozen=True)
class Term:
    text: str
    start: int
    end: int
    name: str | None
    """In English where the graph has that. Null for an alias of several things, such as a brand of mixtures."""
    negated: bool
    approximate: bool
    """Whether the text is a misspelling."""
    candidates: list[str]

    @property
    def title(self) -> str:
        return self.name or self.text.lower()


@dataclass(frozen=True)
class Pair:
    drug: str
    effect: str
    status: Status
    """Whether the graph has the effect among the drug's side effects."""
    indication: bool
    """Whether the drug is given for this, which may be why the post names it."""


@dataclass(frozen=True)
class Post:
    text: str
    drugs: list[Term]
    effects: list[Term]
    pairs: list[Pair]
    """Each drug with each effect that is not negated."""

    @property
    def blinded(self) -> str:
        """The text with one word for every drug, so that a model judges what is said, and not the drug's reputation."""
        starts, ends = [0, *(drug.end for drug in self.drugs)], [*(drug.start for drug in self.drugs), None]
        return ANY_DRUG.join(self.text[start:end] for start, end in zip(starts, ends, strict=True))
