"""Choosing a model's settings: its own defaults, under the options that a user gave."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any, TypeVar

from medkg.errors import InputError

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Chosen = TypeVar("Chosen", bound="DataclassInstance")
_SEEDS = 1 << 32


def defaults_of(models: Mapping[str, Chosen], model: str, *others: str) -> Chosen:
    """`others` are further choices to name in the message."""
    if model not in models:
        raise InputError(f"unknown model {model!r}; choose from {', '.join([*models, *others])}")
    return models[model]


def overridden(defaults: Chosen, given: Mapping[str, Any], positive: Iterable[str] = ()) -> Chosen:
    """The defaults, with the options that are not None. Paths become text, as a saved model records them."""
    if unknown := given.keys() - {field.name for field in fields(defaults)}:
        raise InputError(f"unknown option {min(unknown)!r}")
    plain = {name: fspath(value) if isinstance(value, PathLike) else value for name, value in given.items()}
    chosen = replace(defaults, **{name: value for name, value in plain.items() if value is not None})
    for name in positive:
        if (value := getattr(chosen, name)) is not None and not 0 < value < math.inf:
            raise InputError(f"{name} must be above 0")
    check_seed(getattr(chosen, "seed", 0))
    return chosen


def check_seed(seed: int) -> None:
    """scikit-learn and gensim take no other, and would say so only after the work that comes before theirs."""
    if not 0 <= seed < _SEEDS:
        raise InputError(f"the seed must be from 0 to {_SEEDS - 1:,}")


def names_in(written: Iterable[str] | str) -> set[str]:
    """The names of a list, or of a text that sets them apart by commas or spaces."""
    return set((written if isinstance(written, str) else " ".join(written)).replace(",", " ").lower().split())


def check_top(top: int) -> int:
    if top < 1:
        raise InputError("top must be at least 1")
    return top
