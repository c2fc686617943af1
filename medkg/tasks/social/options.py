"""The options of a training run that both post classifiers have."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from medkg.errors import InputError
from medkg.learning.settings import defaults_of, names_in, overridden

_POSITIVE = ("epochs", "batch_size", "learning_rate", "repeat", "dimension", "members")


@dataclass(frozen=True)
class Options:
    model: str
    features: tuple[str, ...] = ()
    epochs: int = 12
    """0 in a model's defaults leaves it to the size of the data."""
    batch_size: int = 64
    learning_rate: float = 0.002
    optimiser: str = "adamw"
    weight_decay: float = 0.01
    dropout: float = 0.3
    word_dropout: float = 0.1
    """The share of words that training reads as unknown."""
    members: int = 1
    """How many are trained, each from a seed of its own. Their scores are averaged."""
    negatives: float = 0.0
    """How many an epoch draws for each positive. 0 takes them all."""
    in_turn: bool = True
    """Whether each epoch takes the next of the negatives, and does not draw afresh."""
    repeat: int = 1
    """How often an epoch shows each positive."""
    refit: bool = False
    """Whether it is trained again with the development data too, once that has calibrated it."""
    dimension: int = 100
    word_vectors: str | None = None
    """A GloVe or word2vec file. Without one, word2vec learns from the training text."""
    corpus: str | None = None
    """More text for word2vec, which needs no labels."""
    seed: int = 0

    @property
    def module(self) -> str:
        """Where the model's `fit` and `restore` are."""
        raise NotImplementedError


Chosen = TypeVar("Chosen", bound=Options)


def choose(models: Mapping[str, Chosen], model: str, without: Iterable[str] | str | None, **given: Any) -> Chosen:
    """A model's own defaults, overridden by the options that are not None."""
    base, listed = defaults_of(models, model), given.pop("features", None)
    wanted, unwanted = names_in(base.features if listed is None else listed), names_in(without or ())
    if unknown := (wanted | unwanted) - set(base.features):
        raise InputError(f"{model} has no feature {min(unknown)!r}; it has {', '.join(base.features) or 'none'}")
    features = tuple(name for name in base.features if name in wanted - unwanted)
    chosen = overridden(
        base, given | {"features": features}, (name for name in _POSITIVE if given.get(name) is not None)
    )
    if not (chosen.negatives >= 0 and 0 <= chosen.dropout < 1):
        raise InputError("negatives must be at least 0, and dropout at least 0 and below 1")
    if chosen.optimiser not in ("adamw", "adadelta"):
        raise InputError(f"unknown optimiser {chosen.optimiser!r}; choose adamw or adadelta")
    return chosen
