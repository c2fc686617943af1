"""How well a model finds hidden and swapped-in herbs: the paper's experiment, with swaps drawn by frequency."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from medkg.learning.metrics import Estimate, bootstrap, mean_of
from medkg.progress import Progress
from medkg.tasks.herbs.fit.model import FitModel
from medkg.tasks.herbs.fit.trials import masked, swapped
from medkg.tasks.herbs.fit.vocabulary import FIRST, Row

_DRAWS = 3
_ROWS_A_BATCH = 500


@dataclass(frozen=True)
class Replacement:
    r: int
    """The number of herbs replaced."""
    score: float
    """The mean score of the changed prescriptions."""
    score_falls: Estimate
    below_mean: Estimate
    """Swapped-in herbs that fit worse than their prescription's score: the paper's rule."""
    found: Estimate
    """Swapped-in herbs that are among the r worst fits."""
    recall: Estimate
    """Swapped-in herbs that get a misfit finding."""
    recall_at_5_percent: Estimate
    """The same, under the threshold at which just 5% of these prescriptions, untouched, would get one."""


@dataclass(frozen=True)
class Evaluation:
    model: str
    prescriptions: int
    left_out: dict[str, int]
    top1: Estimate
    top10: Estimate
    score: float
    below_mean: float
    """The share of untouched herbs that the paper's rule would flag."""
    alert_rate: Estimate
    """Untouched prescriptions that get a misfit finding."""
    replacements: list[Replacement]


def masked_ranks(model: FitModel, rows: Sequence[Row]) -> NDArray[np.float64]:
    """The rank of each herb when it is hidden, from 1. Ties go against it, and a rare herb is never found."""
    ranks: list[float] = []
    for start in range(0, len(rows), _ROWS_A_BATCH):
        contexts, hidden = masked(rows[start : start + _ROWS_A_BATCH])
        found = zip(model.chances(contexts), hidden, strict=True)
        ranks += [np.sum(chances >= chances[herb]) if herb >= FIRST else np.inf for chances, herb in found]
    return np.array(ranks, np.float64)


def evaluate(model: FitModel, rows: list[Row], left_out: dict[str, int], seed: int, progress: Progress) -> Evaluation:
    progress("Evaluating", 0, 4)
    ranks, sizes, fits = masked_ranks(model, rows), list(map(len, rows)), model.fits(rows)
    scores, worst = np.array(list(map(np.nanmean, fits))), np.array(list(map(np.nanmin, fits)))
    generator, replacements = np.random.default_rng(seed), []
    for r in (1, 2, 3):
        progress("Evaluating", r, 4)
        if chosen := [at for at, size in enumerate(sizes) if r < size <= len(model.vocabulary.names) - FIRST - r]:
            changed, places = swapped([rows[at] for at in chosen] * _DRAWS, model.precedents.uses, r, generator)
            after = model.fits(changed)
            new = np.array([fit[at] for fit, at in zip(after, places, strict=True)])
            means = np.array(list(map(np.nanmean, after)))
            # A swapped-in herb is found if it is strictly worse than the best of the r + 1 worst.
            bar = np.array([np.sort(np.nan_to_num(fit, nan=np.inf))[r] for fit in after])
            hits = [means < np.tile(scores[chosen], _DRAWS)]
            hits += [new < limit for limit in (means[:, None], bar[:, None], model.threshold, np.quantile(worst, 0.05))]
            # The draws of one prescription are not independent, so the intervals resample prescriptions.
            shares = (mean_of(hit.reshape(_DRAWS, len(chosen), -1).mean((0, 2))) for hit in hits)
            replacements.append(Replacement(r, float(means.mean()), *shares))
    progress("Evaluating", 4, 4)
    below = np.concatenate([fit < score for fit, score in zip(fits, scores, strict=True)]).mean()
    top1, top10 = (share_of_herbs(ranks <= top, sizes) for top in (1, 10))
    alerts = mean_of(worst < model.threshold)
    return Evaluation(
        model.name, len(rows), left_out, top1, top10, float(scores.mean()), float(below), alerts, replacements
    )


def share_of_herbs(hits: ArrayLike, sizes: Sequence[int]) -> Estimate:
    counts = np.add.reduceat(np.asarray(hits, int), np.cumsum([0, *sizes[:-1]]))
    return bootstrap(lambda hit, size: hit.sum() / size.sum(), counts, sizes)
