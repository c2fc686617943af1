"""Turning a classifier's scores into probabilities, and choosing where to say yes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Labels = NDArray[np.int64]


@dataclass(frozen=True)
class Calibration:
    slope: float
    intercept: float
    threshold: float

    @classmethod
    def fit(cls, scores: Floats, labels: Labels) -> Self:
        """Platt's method, on development data. Its softened targets keep a few rows from giving certainty."""
        from scipy.optimize import minimize

        positives, negatives = labels.sum(), (1 - labels).sum()
        targets = np.where(labels == 1, (positives + 1) / (positives + 2), 1 / (negatives + 2))
        centre, spread = scores.mean(), scores.std() or 1.0
        standard = (scores - centre) / spread

        def loss(line: Floats) -> float:
            logits = line[0] * standard + line[1]
            return float(np.mean(np.logaddexp(0, logits) - targets * logits))

        slope, intercept = minimize(loss, [1.0, 0.0], bounds=[(0.01, None), (None, None)]).x
        # For calibrated probabilities the best threshold is half the best F1 (Lipton et al., 2014). That is steadier
        # than the point at which one small sample happens to peak.
        found = np.cumsum(labels[np.argsort(-scores, kind="stable")])
        best_f1 = (2 * found / (np.arange(1, len(labels) + 1) + positives)).max()
        return cls(float(slope / spread), float(intercept - slope * centre / spread), float(best_f1 / 2))

    def probabilities(self, scores: Floats) -> Floats:
        return (1 + np.tanh((self.slope * scores + self.intercept) / 2)) / 2  # type: ignore[no-any-return]
