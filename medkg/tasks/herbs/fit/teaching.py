"""From files of prescriptions to a calibrated model: what is learned, and what is held out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from medkg.errors import InputError
from medkg.loaders.herbs.corpus import fingerprint
from medkg.loaders.herbs.layouts import Written
from medkg.progress import Progress
from medkg.tasks.herbs.case import Circumstances, make_case
from medkg.tasks.herbs.fit import training
from medkg.tasks.herbs.fit.knowledge import Knowledge
from medkg.tasks.herbs.fit.model import FitModel
from medkg.tasks.herbs.fit.settings import Settings
from medkg.tasks.herbs.fit.vocabulary import FIRST, LEAST_HERBS, Row, Spellings, Vocabulary
from medkg.tasks.herbs.rulebook import Rulebook

_LEAST_TO_TRAIN, _LEAST_TO_CALIBRATE = 20, 19
_LEAST_TO_JUDGE = 300
_MOST_HELD_OUT = 2000

Examples = dict[int, list[Spellings]]
"""Distinct prescriptions, by fingerprint."""


@dataclass(frozen=True)
class TrainingReport:
    model: str
    device: str
    prescriptions: int
    held_out: int
    herbs: int
    graph: list[str]
    """What was read from the graph."""
    epochs: int
    threshold: float
    seconds: float
    notes: list[str]


class Plan(NamedTuple):
    settings: Settings
    base: FitModel | None
    """The model to tune, if any."""
    device: torch.device


def examples_of(rows: Sequence[Written], rulebook: Rulebook, file: str) -> Examples:
    found: Examples = {}
    circumstances = Circumstances()
    for row in rows:
        try:
            case = make_case(row.herbs, rulebook, circumstances)
        except InputError as error:
            raise InputError(f"{file}, line {row.line}: {error}") from None
        if len(case.entries) >= LEAST_HERBS:
            found.setdefault(fingerprint(case.prescription), [entry.spellings for entry in case.entries])
    return found


def scorable(examples: Examples, vocabulary: Vocabulary, learned: NDArray[np.int64]) -> list[Row]:
    """Those that the model has not met, and of which it knows enough herbs."""
    unseen = ~np.isin(np.array(list(examples), np.int64), learned)
    rows = (vocabulary.row(herbs) for herbs, new in zip(examples.values(), unseen, strict=True) if new)
    return [row for row in rows if sum(token >= FIRST for token in row) >= LEAST_HERBS]


def hold_out(examples: Examples, seed: int) -> Examples:
    count = min(max(len(examples) // 5, 2 * _LEAST_TO_CALIBRATE), len(examples) // 2, _MOST_HELD_OUT)
    return {key: examples[key] for key in np.random.default_rng(seed).permutation(list(examples))[:count].tolist()}


def teach(
    plan: Plan,
    examples: Examples,
    dev: Examples,
    read_graph: Callable[[Vocabulary, NDArray[np.int64]], Knowledge],
    progress: Progress,
) -> tuple[FitModel, TrainingReport]:
    examples = {key: herbs for key, herbs in examples.items() if key not in dev}
    vocabulary = (plan.base.vocabulary if plan.base else Vocabulary.empty()).extended(examples.values())
    rows, learned = scorable(examples, vocabulary, np.empty(0, np.int64)), np.array(list(examples), np.int64)
    known = read_graph(vocabulary, np.array(list(dev), np.int64))
    learned = np.union1d(learned, plan.base.learned if plan.base else known.fingerprints)
    held = scorable(dev, vocabulary, learned)
    if len(rows) < _LEAST_TO_TRAIN or len(held) < _LEAST_TO_CALIBRATE:
        raise InputError(
            f"too few distinct prescriptions of {LEAST_HERBS} or more recurring herbs: {len(rows)} to train on and "
            f"{len(held)} new ones to calibrate on, where {_LEAST_TO_TRAIN} and {_LEAST_TO_CALIBRATE} are the least"
        )
    if len(vocabulary.names) - FIRST < max(map(len, held)) + LEAST_HERBS:
        raise InputError("these prescriptions hold too few different herbs to learn which of them fit together")

    torch.manual_seed(plan.settings.seed)
    if plan.base:
        model = training.continued(plan.base, vocabulary, rows, learned)
    else:
        model = training.untrained(
            plan.settings.model, training.Lessons(vocabulary, rows, known.features, known.pairs, learned)
        )
    model.network.to(plan.device)
    history = training.train_network(model, rows, held, plan.settings, tuning=bool(plan.base), progress=progress)
    if model.name == "graph" and len(held) >= _LEAST_TO_JUDGE:
        training.fit_judges(model, held, progress)
    model.threshold = training.alert_threshold(model.fits(held))
    notes = [f"the threshold rests on only {len(held)} prescriptions, so the rate of misfit findings is rough"]
    return model, TrainingReport(
        model=model.name,
        device=str(plan.device),
        prescriptions=len(rows),
        held_out=len(held),
        herbs=len(vocabulary.names) - FIRST,
        graph=known.read,
        epochs=len(history),
        threshold=round(model.threshold, 3),
        seconds=0.0,
        notes=known.notes + (notes if len(held) < _LEAST_TO_JUDGE else []),
    )
