"""Training a classifier on rows, and evaluating it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from medkg.errors import InputError
from medkg.progress import Progress
from medkg.tasks.adr.prediction import predict, why_not_scored
from medkg.tasks.adr.reading import Row
from medkg.tasks.adr.settings import Settings
from medkg.tasks.social import trained as models
from medkg.tasks.social.concepts import Concepts
from medkg.tasks.social.labelled import Labelled, fingerprint
from medkg.tasks.social.posts import Post
from medkg.tasks.social.quality import Quality, measure
from medkg.tasks.social.trained import Trained
from medkg.text.english import plain

_LEAST_DEV_ROWS, _LEAST_DEV_SHARE, _MOST_DEV_SHARE = 400, 0.1, 0.2
_FEW_POSITIVES = 30


@dataclass(frozen=True)
class TrainingReport:
    model: str
    features: list[str]
    rows: int
    positives: int
    dev_rows: int
    threshold: float
    dev: Quality
    """On the rows that chose the threshold, so a little flattering."""
    notes: list[str]


@dataclass(frozen=True)
class Evaluation(Quality):
    model: str
    rows: int
    positives: int
    threshold: float
    not_scored: int
    """These count as judged negative."""
    seen_in_training: int
    notes: list[str]


def train(
    settings: Settings,
    concepts: Concepts,
    rows: Iterable[Row],
    dev_rows: Iterable[Row] | None,
    device: str | None,
    progress: Progress,
) -> tuple[Trained[Settings], TrainingReport]:
    left_out: Counter[str] = Counter()
    known = _distinct(rows, left_out)
    held = {} if dev_rows is None else _distinct(dev_rows, left_out)
    left_out["the development file repeats a training post"] = len(held.keys() & known.keys())
    data = _read(concepts, known.values(), progress)
    data.require(_with_reasons("the training posts", left_out))
    if dev_rows is None:
        seed = settings.seed
        share = float(np.clip(_LEAST_DEV_ROWS / len(data.items), _LEAST_DEV_SHARE, _MOST_DEV_SHARE))
        # Posts about the drugs of training are easier than those to come, and can set the threshold too high.
        drugs = [post.drugs[0].title if post.drugs else None for post in data.items]
        data, dev = data.hold_out_rarest(drugs, share, seed) if settings.rarest else data.hold_out(share, seed)
    else:
        dev = _read(concepts, [row for key, row in held.items() if key not in known], progress)
        dev.require(_with_reasons("the development posts", left_out), 2)
    trained, quality = models.train(settings, data, dev, [*known, *held], device, progress)
    notes = [f"{count:,} rows were left out: {reason}" for reason, count in left_out.items() if count]
    if dev.labels.sum() < _FEW_POSITIVES:
        notes.append(f"only {dev.labels.sum()} development posts are positive, so the probabilities are rough")
    if (named := np.mean([bool(post.drugs) for post in data.items])) < 0.5:
        notes.append(f"the graph names a drug in {named:.0%} of the posts; `medkg load` adds drugs and brands")
    sizes = len(data.items), int(data.labels.sum()), len(dev.items)
    return trained, TrainingReport(
        settings.model, list(settings.features), *sizes, trained.calibration.threshold, quality, notes
    )


def evaluate(trained: Trained[Settings], concepts: Concepts, rows: Iterable[Row]) -> Evaluation:
    results = [
        (
            row.label,
            prediction.probability or 0.0,
            prediction.label == 1,
            bool(prediction.reason),
            trained.has_seen([_key(row)]),
        )
        for row, prediction in predict(trained, concepts, (row for row in rows if row.label is not None))
    ]
    if all(skipped for *_, skipped, _ in results):
        raise InputError("no row could be scored: they are empty, too long or not in English")
    labels, probabilities, said, skipped, seen = map(np.array, zip(*results, strict=True))
    notes = [f"{skipped.sum():,} rows were not scored, and count as judged negative"] if skipped.any() else []
    if seen.any():
        notes.append(f"{seen.sum():,} of the {len(labels):,} posts were seen in training, and flatter these figures")
    return Evaluation(
        **vars(measure(labels, probabilities, said)),
        model=trained.settings.model,
        rows=len(labels),
        positives=int(labels.sum()),
        threshold=trained.calibration.threshold,
        not_scored=int(skipped.sum()),
        seen_in_training=int(seen.sum()),
        notes=notes,
    )


def _key(row: Row) -> int:
    return fingerprint(plain(row.text))


def _distinct(rows: Iterable[Row], left_out: Counter[str]) -> dict[int, Row]:
    """A post that stood on both sides of a split would flatter the threshold."""
    kept: dict[int, Row] = {}
    for row in rows:
        if reason := why_not_scored(row.text):
            left_out["the text is too long" if "limit" in reason else reason] += 1
        elif (first := kept.setdefault(_key(row), row)) is not row:
            left_out[
                "the post repeats an earlier one" + ("" if first.label == row.label else ", under the other label")
            ] += 1
    return kept


def _read(concepts: Concepts, rows: Iterable[Row], progress: Progress) -> Labelled[Post]:
    rows, posts = list(rows), []
    for done, row in enumerate(rows, 1):
        posts.append(concepts.read(row.text))
        progress("Finding drugs and effects", done, len(rows))
    return Labelled(posts, np.array([row.label for row in rows], np.int64))


def _with_reasons(what: str, left_out: Counter[str]) -> str:
    reasons = "; ".join(f"{count:,} left out as {reason}" for reason, count in left_out.items() if count)
    return f"{what} ({reasons})" if reasons else what
