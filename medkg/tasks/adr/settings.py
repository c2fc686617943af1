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
    word_encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    """Gives the papers' models a fixed vector for each word, beside word2vec's; or `none`."""
    rarest: bool = True
    """Whether the posts that are held out are those about the rarest drugs, or are drawn at random."""
    hidden: int = 64
    sentiment: str | None = None
    """A SentiWordNet file. Without one, VADER's words are used."""

    @property
    def module(self) -> str:
        return f"{__package__}.{self.model}"

    @property
    def pretrained_words(self) -> str | None:
        return None if self.word_encoder == "none" else self.word_encoder


MODELS = {
    DEFAULT: Settings(
        DEFAULT,
        ("graph",),
        epochs=0,
        batch_size=32,
        learning_rate=5e-5,
        dropout=0.1,
        negatives=3.5,
        in_turn=False,
        rarest=False,
    ),
    # Trained from so little, one small network differs much from the next, so three are averaged.
    "capsule": Settings(
        "capsule",
        ("words", "characters", "pos", "drug", "sentiment"),
        epochs=6,
        learning_rate=0.006,
        negatives=4,
        members=3,
    ),
    "multichannel": Settings(
        "multichannel", ("pos", "sentiment", "position"), epochs=2, dropout=0.5, word_dropout=0.2, repeat=5, members=3
    ),
    "tfidf": Settings("tfidf", ("graph",), refit=True),
}
_PAPERS = ("capsule", "multichannel")
_ONLY_FOR = {
    "encoder": [DEFAULT],
    "word_encoder": _PAPERS,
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
            raise InputError(f"{name} is an option of {', '.join(models)}, and not of {settings.model}")
    if not 0 <= settings.frozen < 1:
        raise InputError("frozen must be at least 0 and below 1")
    return settings
