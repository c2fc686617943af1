"""Fitting a head on development pairs, which the views have not seen and so do not flatter."""

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import expit, log_softmax

from medkg.learning.vector_cache import Vectors
from medkg.qa.rankers.ranker import Head

_REFUSED_SHARES = (0.3, 0.7)
"""The shares of right answers that fall below each threshold. They buy the silence on questions that nothing fits."""
_PULL = 2.0


def fit_head(signals: Vectors, views: int) -> Head:
    """`signals` is [questions, candidates, signals], with the right answer first among each question's candidates."""
    spread = signals.std((0, 1)).clip(1e-3)
    standard = ((signals - signals.mean((0, 1))) / spread).astype(np.float64)
    crowding = slice(1 + views, 1 + 2 * views)
    signs, usual = np.ones(len(spread)), np.zeros(len(spread))
    signs[crowding], usual[: 1 + views] = -1, 1

    def loss(weights: Vectors) -> tuple[float, Vectors]:
        # The pull towards equal weights for the similarities matters only when there are few pairs.
        chances = log_softmax(standard @ weights, axis=1)
        gradient = np.einsum("qc,qcs->s", np.exp(chances), standard) - standard[:, 0].sum(0)
        return _PULL * np.square(weights - usual).sum() - chances[:, 0].sum(), gradient + 2 * _PULL * (weights - usual)

    bounds = [(0, None) if sign > 0 else (None, 0) for sign in signs]
    weights = minimize(loss, usual, jac=True, bounds=bounds).x / spread
    scores = signals @ weights
    right, wrong, reach = scores[:, 0], scores[:, 1:], np.abs(scores).max() + 1
    bias = brentq(lambda bias: expit(right + bias).mean() + expit(wrong + bias).mean() - 1, -reach, reach)
    lexical, dense, crowded, paths = (part.tolist() for part in np.split(weights, [1, crowding.start, crowding.stop]))
    threshold, strict = (np.quantile(right, _REFUSED_SHARES) + bias).tolist()
    return Head(lexical[0], dense, crowded, paths, float(bias), threshold, strict)
