"""The choices of a training run. A saved ranker records them."""

from dataclasses import dataclass, replace
from typing import Any

from medkg.errors import InputError
from medkg.graph.paths import MAX_HOPS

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
    if model not in MODELS:
        raise InputError(f"unknown model {model!r}; choose from {', '.join(MODELS)}")
    if unknown := given.keys() - vars(Settings()):
        raise InputError(f"unknown setting {min(unknown)!r}")
    settings = replace(MODELS[model], **{name: value for name, value in given.items() if value is not None})
    if model == "mkan" and settings.encoder != NO_ENCODER:
        raise InputError("mkan learns its own word vectors, and takes no encoder")
    if not 0 <= settings.hops <= MAX_HOPS:
        raise InputError(f"hops must be from 0 to {MAX_HOPS}")
    if settings.epochs < 1 or settings.batch < 2 or not settings.learning_rate > 0 or settings.seed < 0:
        raise InputError("epochs and the learning rate must be positive, a batch 2 or more, and the seed 0 or more")
    return settings
