"""How well a yes-or-no classifier does. Predictions may have a column for each repeat of a cross-validation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from medkg.errors import InputError
from medkg.learning.calibration import Floats, Labels
from medkg.learning.metrics import Estimate, bootstrap

_BINS = 10


@dataclass(frozen=True)
class Quality:
    f1: float
    precision: float
    recall: float
    auc: float
    calibration_error: float
    """The mean gap between the probability given and the share of positives, over ten bins."""
    intervals: dict[str, tuple[float, float]]
    """95%, from drawing the rows again."""

    def estimate(self, name: str) -> Estimate:
        return Estimate(getattr(self, name), *self.intervals[name])


def measure(labels: Labels, probabilities: Floats, said: NDArray[np.bool_]) -> Quality:
    if len(set(labels.tolist())) < 2:
        raise InputError("all rows have the same label; evaluating needs some of each")
    truth, said = labels[:, None] == 1, said.reshape(len(labels), -1)
    found = {
        "f1": bootstrap(lambda t, s: _share(2 * (t & s).sum(0), t.sum(0) + s.sum(0)), truth, said),
        "precision": bootstrap(lambda t, s: _share((t & s).sum(0), s.sum(0)), truth, said),
        "recall": bootstrap(lambda t, s: _share((t & s).sum(0), t.sum(0)), truth, said),
        "auc": auc(labels, probabilities),
    }
    columns = probabilities.reshape(len(labels), -1).T
    gaps = [np.abs(np.bincount((p * _BINS).astype(int).clip(max=_BINS - 1), p - labels)).sum() for p in columns]
    intervals = {name: (estimate.low, estimate.high) for name, estimate in found.items()}
    f1, precision, recall, area = (estimate.value for estimate in found.values())
    return Quality(f1, precision, recall, area, float(np.mean(gaps) / len(labels)), intervals)


def auc(labels: Labels, scores: Floats) -> Estimate:
    """The chance that a positive scores above a negative, ties counting half."""
    levels = [np.unique(column, return_inverse=True)[1] for column in scores.reshape(len(labels), -1).T]
    return bootstrap(_area, labels, np.column_stack(levels))


def _area(labels: Labels, levels: Labels) -> float:
    pairs = labels.sum() * (1 - labels).sum()
    counts = ((np.bincount(column, labels), np.bincount(column, 1 - labels)) for column in levels.T)
    return float(np.mean([yes @ (no.cumsum() - no / 2) for yes, no in counts]) / pairs) if pairs else np.nan


def _share(part: NDArray[Any], whole: NDArray[Any]) -> float:
    return float(np.mean(part / np.maximum(whole, 1)))
