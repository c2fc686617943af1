"""Training and evaluating. Every split is by user."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from medkg.errors import InputError
from medkg.learning.calibration import Floats, Labels
from medkg.progress import Progress, silent
from medkg.tasks.depression.leaks import Leaks, probe
from medkg.tasks.depression.settings import Settings
from medkg.tasks.depression.timelines import NOTICE, Screened, Timeline
from medkg.tasks.social import trained as models
from medkg.tasks.social.labelled import Labelled, fingerprint
from medkg.tasks.social.quality import Quality, measure
from medkg.tasks.social.trained import Trained

if TYPE_CHECKING:
    from medkg.tasks.depression.screening import Screen

_DEV_SHARE = 0.2
_FEW_USERS = 500


@dataclass(frozen=True)
class TrainingReport:
    model: str
    features: list[str]
    users: int
    positives: int
    dev_users: int
    labelling_posts_dropped: int
    threshold: float
    dev: Quality
    """On the users that chose the epoch and the threshold, so flattering."""
    leaks: Leaks
    notes: list[str]
    notice: str = NOTICE


@dataclass(frozen=True)
class Evaluation(Quality):
    model: str
    method: str
    users: int
    positives: int
    labelling_posts_dropped: int
    leaks: Leaks
    notes: list[str]
    notice: str = NOTICE


@dataclass(frozen=True)
class Cohort:
    """The users that have enough to be judged."""

    users: Labelled[Screened]
    screen: "Screen"
    notes: list[str]

    @classmethod
    def of(cls, timelines: Iterable[Timeline], screen: "Screen") -> "Cohort":
        kept: dict[int, Screened] = {}
        left_out: Counter[str] = Counter()
        for user in map(screen, timelines):
            if user.reason:
                left_out[user.reason] += 1
            elif kept.setdefault(_wording(user.timeline), user) is not user:
                left_out["they repeat another's timeline"] += 1
        users = Labelled(list(kept.values()), np.array([user.timeline.label for user in kept.values()], np.int64))
        return cls(users, screen, [f"{count:,} users were left out: {reason}" for reason, count in left_out.items()])

    def require(self, least: int) -> None:
        self.users.require("; ".join([*self.notes, "of the users"]), least)

    def findings(self) -> tuple[int, Leaks, list[str]]:
        """The labelling posts that were dropped, the leaks, and notes."""
        leaks = probe(self.users.items, self.users.labels, self.screen.uses_labelling_words)
        few = [f"{len(self.users.items)} users are too few for a claim of accuracy"] * (
            len(self.users.items) < _FEW_USERS
        )
        return sum(user.labelling_posts for user in self.users.items), leaks, [*self.notes, *leaks.notes(), *few]


def train(
    settings: Settings, cohort: Cohort, dev: Cohort | None, device: str | None, progress: Progress
) -> tuple[Trained[Settings], TrainingReport]:
    cohort.require(5)
    data, held = cohort.users.hold_out(_DEV_SHARE, settings.seed) if dev is None else (cohort.users, dev.users)
    if dev is not None:
        dev.require(2)
        marks = {mark for user in data.items for mark in _marks(user.timeline)}
        if both := next((user for user in held.items if not marks.isdisjoint(_marks(user.timeline))), None):
            raise InputError(f"user {both.timeline.user!r} is in both the training and the development file")
    seen = (mark for user in (*data.items, *held.items) for mark in _marks(user.timeline))
    trained, quality = models.train(settings, data, held, seen, device, progress)
    dropped, leaks, notes = cohort.findings()
    if "graph" in settings.features and not cohort.screen.antidepressants:
        notes.append("the graph has no antidepressants; `medkg load` SIDER, or drugs with a column atc")
    sizes = len(data.items), int(data.labels.sum()), len(held.items), dropped
    return trained, TrainingReport(
        settings.model, list(settings.features), *sizes, trained.calibration.threshold, quality, leaks, notes
    )


def unseen(trained: Trained[Settings], cohort: Cohort) -> Cohort:
    rows = [row for row, user in enumerate(cohort.users.items) if not trained.has_seen(_marks(user.timeline))]
    seen = len(cohort.users.items) - len(rows)
    notes = [*cohort.notes, *[f"{seen:,} users were left out: the model was trained on them"] * bool(seen)]
    return Cohort(cohort.users.take(rows), cohort.screen, notes)


def evaluate(trained: Trained[Settings], cohort: Cohort) -> Evaluation:
    cohort.require(1)
    risks = trained.probabilities(cohort.users.items)
    quality = measure(cohort.users.labels, risks, risks >= trained.calibration.threshold)
    return _evaluation(quality, trained.settings, "held-out users", cohort)


def cross_validate(
    settings: Settings, cohort: Cohort, folds: int, repeats: int, device: str | None, progress: Progress
) -> Evaluation:
    """Word vectors, the epoch, the calibration and the threshold are all chosen inside each fold."""
    if folds < 2 or repeats < 1:
        raise InputError("folds must be at least 2, and repeats at least 1")
    cohort.require(max(folds, 8))
    users = cohort.users
    risks, said = np.empty((len(users.items), repeats)), np.empty((len(users.items), repeats), bool)
    for done, (repeat, rows) in enumerate(splits(users.labels, folds, repeats, settings.seed)):
        progress("Cross-validating", done, folds * repeats)
        risks[rows, repeat], said[rows, repeat] = run_fold(
            replace(settings, seed=settings.seed + repeat), users, rows, device
        )
    progress("Cross-validating", folds * repeats, folds * repeats)
    method = f"{folds}-fold cross-validation by user" + f", {repeats} times" * (repeats > 1)
    return _evaluation(measure(users.labels, risks, said), settings, method, cohort)


def splits(labels: Labels, folds: int, repeats: int, seed: int) -> Iterator[tuple[int, Labels]]:
    """Each repeat's number, with each of its folds."""
    from sklearn.model_selection import RepeatedStratifiedKFold

    divided = RepeatedStratifiedKFold(n_splits=folds, n_repeats=repeats, random_state=seed).split(labels, labels)
    return ((at // folds, rows) for at, (_, rows) in enumerate(divided))


def run_fold(
    settings: Settings, users: Labelled[Screened], rows: Labels, device: str | None
) -> tuple[Floats, Sequence[bool]]:
    """The risks of these users and the verdicts on them, from a model trained on the others."""
    data, dev = users.take(np.setdiff1d(np.arange(len(users.items)), rows)).hold_out(_DEV_SHARE, settings.seed)
    trained, _ = models.train(settings, data, dev, (), device, silent)
    risks = trained.probabilities(users.take(rows).items)
    return risks, (risks >= trained.calibration.threshold).tolist()


def _evaluation(quality: Quality, settings: Settings, method: str, cohort: Cohort) -> Evaluation:
    dropped, leaks, notes = cohort.findings()
    return Evaluation(
        **vars(quality),
        model=settings.model,
        method=method,
        users=len(cohort.users.items),
        positives=int(cohort.users.labels.sum()),
        labelling_posts_dropped=dropped,
        leaks=leaks,
        notes=notes,
    )


def _wording(timeline: Timeline) -> int:
    return fingerprint([entry.text.strip() for entry in timeline.entries])


def _marks(timeline: Timeline) -> list[int]:
    """What knows a user again: the same posts under any name, or one dated post under the same name."""
    dated = (
        fingerprint(timeline.user, entry.time.timestamp(), entry.text.strip())
        for entry in timeline.entries
        if entry.time
    )
    return [_wording(timeline), *dated]
