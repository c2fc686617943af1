"""A user's risk, with what it rests on."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from medkg.tasks.depression.settings import Settings
from medkg.tasks.depression.timelines import NOTICE, Screened
from medkg.tasks.social.trained import Trained

_EVIDENCE = 5


@dataclass(frozen=True)
class Evidence:
    post: int
    """Its place in time order, from 0."""
    time: datetime | None
    text: str
    weight: float
    """Above 0 if it raised the risk."""


@dataclass(frozen=True)
class Mood:
    post: int
    time: datetime | None
    emotion: float
    """VADER's compound score, from -1 to 1."""
    antidepressants: list[str]
    symptoms: list[str]


@dataclass(frozen=True)
class Risk:
    user: str
    risk: float | None
    """A probability among users like those of the training data. Null if there is a `reason`."""
    evidence: list[Evidence]
    """The posts that weighed most."""
    reason: str | None
    posts: int
    timeline: list[Mood]
    """The posts that the model saw."""
    notice: str = NOTICE


def assess(trained: Trained[Settings], user: Screened) -> Risk:
    entries, risk, evidence = user.timeline.entries, None, []
    if user.reason is None:
        risk = round(float(trained.probabilities([user])[0]), 4)
        weights = np.mean([member.weights(user) for member in trained.classifier.members], 0)
        for at in np.argsort(-np.abs(weights), kind="stable")[:_EVIDENCE]:
            entry = entries[number := user.posts[at].number]
            evidence.append(Evidence(number, entry.time, entry.text, round(float(weights[at]), 4)))
    moods = [
        Mood(post.number, entries[post.number].time, post.emotion[3], post.antidepressants, post.symptoms)
        for post in user.posts
    ]
    return Risk(user.timeline.user, risk, evidence, user.reason, len(entries), moods)
