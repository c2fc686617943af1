"""The models, and every option of a training run. A trained model records them all."""

from dataclasses import dataclass
from typing import Any

from medkg.errors import InputError
from medkg.tasks.social.options import Options, choose

DEFAULT = "encoder"


@dataclass(frozen=True)
class Settings(Options):
    encoder: str = "FacebookAI/roberta-base"
    frozen: float = 1 / 3
    """The share of the encoder's layers, from the bottom, that are not tuned."""
    hidden: int = 128
    sentiment: str | None = None
    """A SentiWordNet file. Without one, VADER's words are used."""

    @property
    def module(self) -> str:
        return f"{__package__}.{self.model}"


# Trained from so little, one network differs much from the next, so three are averaged.
_SMALL: dict[str, Any] = {"dropout": 0.3, "word_dropout": 0.2, "members": 3, "hidden": 96}
MODELS = {
    DEFAULT: Settings(DEFAULT, ("graph",), epochs=3, batch_size=32, learning_rate=5e-5, dropout=0.1, negatives=3.5),
    "capsule": Settings(
        "capsule", ("words", "characters", "pos", "drug", "sentiment"), epochs=6, negatives=4, **_SMALL
    ),
    "multichannel": Settings(
        "multichannel", ("pos", "sentiment", "position"), epochs=3, repeat=5, learning_rate=0.001, **_SMALL
    ),
    "tfidf": Settings("tfidf"),
}
_PAPERS = ("capsule", "multichannel")
_ONLY_FOR = {
    "encoder": [DEFAULT],
    "frozen": [DEFAULT],
    "word_vectors": _PAPERS,
    "corpus": _PAPERS,
    "sentiment": ["capsule"],
}


def model_name(written: str | None) -> str | None:
    return DEFAULT if written == "default" else written


def settings_for(model: str | None, without: Any = None, **options: Any) -> Settings:
    settings = choose(MODELS, model_name(model) or DEFAULT, without, **options)
    if settings.model in _PAPERS and not settings.features:
        raise InputError(f"{settings.model} needs at least one of {', '.join(MODELS[settings.model].features)}")
    for name, models in _ONLY_FOR.items():
        if options.get(name) is not None and settings.model not in models:
            raise InputError(f"{name} is an option of {' and '.join(models)}, and not of {settings.model}")
    if not 0 <= settings.frozen < 1:
        raise InputError("frozen must be at least 0 and below 1")
    return settings
