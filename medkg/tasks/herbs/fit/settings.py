"""The choices of a training run."""

from dataclasses import dataclass
from typing import Any

from medkg.learning.settings import defaults_of, overridden


@dataclass(frozen=True)
class Settings:
    model: str
    epochs: int
    learning_rate: float
    """At a batch of 256."""
    seed: int = 0


MODELS = {"graph": Settings("graph", 26, 3e-3), "transformer": Settings("transformer", 6, 2e-3)}


def settings_for(model: str, **given: Any) -> Settings:
    return overridden(defaults_of(MODELS, model), given, positive=("epochs",))
