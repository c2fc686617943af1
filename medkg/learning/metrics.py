"""Figures with 95% intervals."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"


def bootstrap(statistic: Callable[..., float], *columns: ArrayLike, draws: int = 1000) -> Estimate:
    """A statistic of rows, with the percentile interval from drawing the rows again. It is the same on every run."""
    arrays, generator = list(map(np.asarray, columns)), np.random.default_rng(0)
    count = len(arrays[0])
    samples = (generator.integers(count, size=count) for _ in range(draws))
    low, high = np.nanquantile([statistic(*(array[rows] for array in arrays)) for rows in samples], [0.025, 0.975])
    return Estimate(float(statistic(*arrays)), float(low), float(high))


def mean_of(values: ArrayLike) -> Estimate:
    return bootstrap(np.mean, values)
