"""The choices of a training run. A saved ranker records them."""

from dataclasses import dataclass
from typing import Any

from medkg.errors import InputError
from medkg.graph.paths import MAX_HOPS
from medkg.learning.settings import defaults_of, overridden

NO_ENCODER = "none"


@dataclass(frozen=True)
class Settings:
    model: str = "hybrid"
    encoder: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    epochs: int = 2
    learning_rate: float = 1.5e-4
    batch: int = 128
    paths: bool = True
    """Whether paths count towards the score. They are shown either way."""
    hops: int = 2
    seed: int = 0


MODELS = {"hybrid": Settings(), "mkan": Settings("mkan", NO_ENCODER, epochs=8, learning_rate=3e-3)}
"""Where no model is named, the first of these that has been trained is used."""


def settings_for(model: str, **given: Any) -> Settings:
    """A model's defaults, with those of `given` that are not None."""
    settings = overridden(defaults_of(MODELS, model), given, positive=("epochs", "learning_rate"))
    if model == "mkan" and settings.encoder != NO_ENCODER:
        raise InputError("mkan learns its own word vectors, and takes no encoder")
    if not 0 <= settings.hops <= MAX_HOPS:
        raise InputError(f"hops must be from 0 to {MAX_HOPS}")
    if settings.batch < 2:
        raise InputError("a batch must be 2 or more")
    return settings
