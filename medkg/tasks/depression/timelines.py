"""A user's posts, as given and as a model is allowed to see them."""

from dataclasses import dataclass
from datetime import datetime

NOTICE = (
    "This is a research screen and no diagnosis. If you or someone else is in distress, seek professional help now."
)


@dataclass(frozen=True)
class Entry:
    text: str
    time: datetime | None = None


@dataclass(frozen=True)
class Timeline:
    user: str
    entries: list[Entry]
    """In time order."""
    label: int | None = None
    followers: float | None = None


@dataclass(frozen=True)
class Kept:
    """A post that a model sees. It has no date."""

    number: int
    """Its place in the timeline, from 0."""
    text: str
    words: list[str]
    emotion: tuple[float, float, float, float]
    """VADER's negative, neutral, positive and compound scores."""
    antidepressants: list[str]
    symptoms: list[str]
    """Of what antidepressants treat, and not negated."""
    other_drug: bool
    other_effect: bool


@dataclass(frozen=True)
class Screened:
    timeline: Timeline
    posts: list[Kept]
    labelling_posts: int
    reason: str | None
    """Why it gets no risk."""
