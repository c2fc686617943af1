"""The depression screen: the Python API. Timelines that are assessed are never stored."""

from __future__ import annotations

import heapq
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from medkg.learning.charts import CHART_SUFFIXES, check_suffix
from medkg.tasks.depression import plots, training
from medkg.tasks.depression.prediction import Risk, assess
from medkg.tasks.depression.reading import read_timelines, timeline_of
from medkg.tasks.depression.screening import Screen
from medkg.tasks.depression.settings import MODELS, Settings, model_name, settings_for
from medkg.tasks.depression.timelines import Timeline
from medkg.tasks.depression.training import Cohort, Evaluation, TrainingReport
from medkg.tasks.social.concepts import concepts_of
from medkg.tasks.social.trained import Shelf

if TYPE_CHECKING:
    from medkg.workspace.workspace import PathLike, Workspace

Columns = Mapping[str, str] | None
_FOLDS, _USERS_A_CHART = 5, 8


class Depression:
    """A research screen, and no diagnosis. `model` names one that was trained here; left out, it is the last."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._shelf = Shelf(workspace.home.models / "depression", MODELS)

    def train(
        self,
        path: PathLike,
        *,
        dev: PathLike | None = None,
        model: str | None = None,
        without: Iterable[str] | str | None = None,
        columns: Columns = None,
        encoding: str | None = None,
        day_first: bool | None = None,
        device: str | None = None,
        **options: Any,
    ) -> TrainingReport:
        """Train on labelled users. Without `dev`, a fifth are held out. `options` are the fields of `Settings`."""
        settings = settings_for(model, without, **options)
        files = [read_timelines(Path(file), columns, encoding, day_first, labels=True) for file in (path, dev) if file]
        cohort, *held = (self._cohort(timelines, settings) for timelines in files)
        trained, report = training.train(settings, cohort, next(iter(held), None), device, self._workspace.progress)
        self._shelf.put(trained, {"report": report})
        return report

    def evaluate(
        self,
        path: PathLike,
        *,
        model: str | None = None,
        folds: int | None = None,
        repeats: int | None = None,
        without: Iterable[str] | str | None = None,
        columns: Columns = None,
        encoding: str | None = None,
        day_first: bool | None = None,
        device: str | None = None,
        **options: Any,
    ) -> Evaluation:
        """Measure a trained model on the users that it has not seen, beside probes for leaks.

        It cross-validates instead, and saves nothing, if that is asked for by `folds`, `repeats` or a training option,
        if the model is not trained, or if it was trained on most of these users.
        """
        timelines = read_timelines(Path(path), columns, encoding, day_first, labels=True)
        name = model_name(model) or self._shelf.latest()
        asked = without or any(value is not None for value in (folds, repeats, *options.values()))
        if asked or name not in MODELS or not self._shelf.has(name):
            settings = settings_for(name, without, **options)
            cohort = self._cohort(timelines, settings)
        else:
            trained = self._shelf.get(name, device)
            settings, cohort = trained.settings, self._cohort(timelines, trained.settings)
            new = training.unseen(trained, cohort)
            if 2 * len(new.users.items) >= len(cohort.users.items) or len(set(new.users.labels)) == 2:
                return training.evaluate(trained, new)
            cohort = replace(
                cohort, notes=[*cohort.notes, "the model was trained on these users, so new ones were fitted"]
            )
        folds, repeats = _FOLDS if folds is None else folds, 1 if repeats is None else repeats
        return training.cross_validate(settings, cohort, folds, repeats, device, self._workspace.progress)

    def predict(
        self,
        posts: Iterable[str | Mapping[str, Any]],
        *,
        user: str = "",
        followers: float | None = None,
        day_first: bool | None = None,
        plot: PathLike | None = None,
        model: str | None = None,
        device: str | None = None,
    ) -> Risk:
        """One user's risk, from texts in time order, or from mappings with `text` and `time`."""
        [risk] = self._assess([timeline_of(posts, user, followers, day_first)], model, device)
        if plot is not None:
            plots.plot([risk], Path(plot))
        return risk

    def predict_file(
        self,
        path: PathLike,
        *,
        plot: PathLike | None = None,
        model: str | None = None,
        columns: Columns = None,
        encoding: str | None = None,
        day_first: bool | None = None,
        device: str | None = None,
    ) -> Iterator[Risk]:
        """Each user's risk. `plot` is an image file for the highest eight, or a folder for a chart of each."""
        target = None if plot is None else Path(plot)
        if target and target.suffix and not target.is_dir():
            check_suffix(target, CHART_SUFFIXES)
        risks = self._assess(read_timelines(Path(path), columns, encoding, day_first, labels=False), model, device)
        return risks if target is None else _plotted(risks, target)

    def _assess(self, timelines: Iterable[Timeline], model: str | None, device: str | None) -> Iterator[Risk]:
        trained = self._shelf.get(model_name(model), device)
        screen = Screen(trained.settings, concepts_of(self._workspace.linker()))
        return (assess(trained, screen(timeline)) for timeline in timelines)

    def _cohort(self, timelines: Iterable[Timeline], settings: Settings) -> Cohort:
        self._workspace.progress("Reading timelines", 0, 1)
        cohort = Cohort.of(timelines, Screen(settings, concepts_of(self._workspace.linker())))
        self._workspace.progress("Reading timelines", 1, 1)
        return cohort


def _plotted(risks: Iterable[Risk], target: Path) -> Iterator[Risk]:
    highest: list[Risk] = []
    count, each = 0, target.is_dir() or not target.suffix
    for count, risk in enumerate(risks, 1):
        if not each:
            highest = heapq.nlargest(_USERS_A_CHART, [*highest, risk], lambda one: -1 if one.risk is None else one.risk)
        elif risk.risk is not None:
            safe = re.sub(r"[^\w-]", "_", risk.user)[:40]
            plots.plot([risk], target / f"{count}-{safe}.png")
        yield risk
    if highest:
        which = f": the {len(highest)} highest risks of {count:,} users" if count > len(highest) else ""
        plots.plot(highest, target, f"Emotion over time{which}")
