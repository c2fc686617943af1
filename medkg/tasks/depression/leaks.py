"""How well the classes can be told apart by things that say nothing about depression."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from medkg.learning.calibration import Labels
from medkg.learning.metrics import Estimate
from medkg.tasks.depression.timelines import Screened, Timeline
from medkg.tasks.social.quality import auc

_FOLDS, _REPEATS = 5, 3
_WARNINGS = {
    "dates": "the classes were collected at different times, so topics and seasons can stand in for the label",
    "post_counts": "one class posts more than the other",
    "post_counts_after_cap": "that holds even after the cap; a --max-posts nearer to --min-posts evens it out",
}


@dataclass(frozen=True)
class Leaks:
    """Each is the AUC of a classifier that sees only that. 0.5 is chance."""

    dates: Estimate | None
    """Null if the posts have no times."""
    post_counts: Estimate
    post_counts_after_cap: Estimate
    labelling_words: Estimate
    """Whether a user ever wrote one. Models do not see them."""

    def notes(self) -> list[str]:
        found = ((name, getattr(self, name)) for name in _WARNINGS)
        return [
            f"leak: {name.replace('_', ' ')} alone give an AUC of {area}; {_WARNINGS[name]}"
            for name, area in found
            if area and area.low > 0.5
        ]


def probe(users: Sequence[Screened], labels: Labels, uses_words: Callable[[Timeline], bool]) -> Leaks:
    times = [[entry.time.timestamp() / 86_400 for entry in user.timeline.entries if entry.time] for user in users]
    dates = [np.quantile(days, [0, 0.5, 1]) if days else np.zeros(3) for days in times]
    return Leaks(
        _alone(np.array(dates), labels) if any(times) else None,
        _alone(np.array([[len(user.timeline.entries)] for user in users]), labels),
        _alone(np.array([[len(user.posts)] for user in users]), labels),
        auc(labels, np.array([float(uses_words(user.timeline)) for user in users])),
    )


def _alone(features: np.ndarray, labels: Labels) -> Estimate:
    """Cross-validated trees, since a class may lie on both sides of the other."""
    from sklearn.model_selection import StratifiedKFold, cross_val_predict
    from sklearn.tree import DecisionTreeClassifier

    least = int(np.bincount(labels, minlength=2).min())
    if least < 2 or not np.ptp(features, axis=0).any():
        return auc(labels, features[:, 0].astype(float))
    tree = DecisionTreeClassifier(
        max_depth=3, min_samples_leaf=max(1, least // 6), class_weight="balanced", random_state=0
    )
    splits = (StratifiedKFold(min(_FOLDS, least), shuffle=True, random_state=seed) for seed in range(_REPEATS))
    scores = [cross_val_predict(tree, features, labels, cv=split, method="predict_proba")[:, 1] for split in splits]
    return auc(labels, np.column_stack(scores))
