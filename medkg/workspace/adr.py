"""Adverse drug reactions: the Python API. Posts that are judged are never stored."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, tee
from pathlib import Path
from typing import TYPE_CHECKING, Any

from medkg.errors import InputError, NotTrainedError
from medkg.learning.charts import CHART_SUFFIXES, check_suffix
from medkg.tasks.adr import training
from medkg.tasks.adr.prediction import Prediction, predict
from medkg.tasks.adr.reading import Row, read_posts
from medkg.tasks.adr.settings import MODELS, model_name, settings_for
from medkg.tasks.adr.signals import LEAST_CASES, Signals, Tally
from medkg.tasks.adr.training import Evaluation, TrainingReport
from medkg.tasks.social.concepts import Concepts, concepts_of
from medkg.tasks.social.trained import Shelf

if TYPE_CHECKING:
    from medkg.workspace.workspace import PathLike, Workspace

Columns = Mapping[str, str] | None
_REPORTS = ("labels", "model", "all")


class AdverseReactions:
    """`model` names one that was trained here; left out, it is the last one trained."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._shelf = Shelf(workspace.home.models / "adr", MODELS)

    def train(
        self,
        *paths: PathLike,
        dev: PathLike | None = None,
        model: str | None = None,
        without: Iterable[str] | str | None = None,
        columns: Columns = None,
        encoding: str | None = None,
        device: str | None = None,
        **options: Any,
    ) -> TrainingReport:
        """Train on labelled posts. Without `dev`, some are held out. `options` are the fields of `Settings`."""
        settings = settings_for(model, without, **options)
        rows = list(read_posts(list(map(Path, paths)), columns, encoding, labels=True))
        held = None if dev is None else list(read_posts([Path(dev)], columns, encoding, labels=True))
        trained, report = training.train(settings, self._concepts(), rows, held, device, self._workspace.progress)
        self._shelf.put(trained, {"report": report})
        return report

    def evaluate(
        self,
        *paths: PathLike,
        model: str | None = None,
        columns: Columns = None,
        encoding: str | None = None,
        device: str | None = None,
    ) -> Evaluation:
        rows = _checked(read_posts(list(map(Path, paths)), columns, encoding, labels=True))
        return training.evaluate(self._shelf.get(model_name(model), device), self._concepts(), self._shown(rows))

    def predict(self, text: str, *, model: str | None = None, device: str | None = None) -> Prediction:
        """Whether a post reports an adverse reaction, with its drugs and effects."""
        return next(self.predict_all([text], model=model, device=device))

    def predict_all(
        self, posts: Iterable[str | Row], *, model: str | None = None, device: str | None = None
    ) -> Iterator[Prediction]:
        """The same for any number of posts, in order, and much faster than one by one."""
        trained, rows = self._shelf.get(model_name(model), device), _rows(posts)
        return (prediction for _, prediction in predict(trained, self._concepts(), rows))

    def predict_file(
        self,
        path: PathLike,
        *,
        model: str | None = None,
        columns: Columns = None,
        encoding: str | None = None,
        device: str | None = None,
    ) -> Iterator[Prediction]:
        rows = _checked(read_posts([Path(path)], columns, encoding, labels=False))
        return self.predict_all(rows, model=model, device=device)

    def signals(
        self,
        posts: PathLike | Iterable[str | Row],
        *,
        reports: str | None = None,
        min_cases: int = LEAST_CASES,
        table: PathLike | None = None,
        plot: PathLike | None = None,
        model: str | None = None,
        columns: Columns = None,
        encoding: str | None = None,
        device: str | None = None,
    ) -> Signals:
        """Drug-effect pairs with their counts, PRR and ROR, from a file or from posts.

        `reports` says which posts report a reaction: those that `labels` or the `model` mark, or `all`. Left out, it
        is the labels if the posts have them and no model is named, and otherwise the model.
        """
        from medkg.files.writing import TABLE_SUFFIXES
        from medkg.tasks.adr import reports as files

        if reports not in (None, *_REPORTS):
            raise InputError(f"reports must be one of {', '.join(_REPORTS)}")
        if min_cases < LEAST_CASES:
            raise InputError(f"a pair needs at least {LEAST_CASES} cases; fewer say nothing")
        table, plot = (None if path is None else Path(path) for path in (table, plot))
        check_suffix(table, TABLE_SUFFIXES)
        check_suffix(plot, CHART_SUFFIXES)
        reports = reports or ("model" if model else None)
        if isinstance(posts, str | os.PathLike):
            if any(path and path.exists() and path.samefile(posts) for path in (table, plot) if Path(posts).exists()):
                raise InputError(f"{posts}: the result would replace the posts; name another file")
            posts = read_posts([Path(posts)], columns, encoding, labels=None if reports in (None, "labels") else False)
        reports, rows = _with_source(reports, _rows(posts))
        concepts = self._concepts()
        if not concepts.knows_drugs:
            raise InputError("the graph has no English drug names; `medkg load` SIDER or a list of your own")
        tally = Tally(concepts)
        candidates = tally.candidates(self._shown(rows))
        if reports == "model":
            if not self._shelf.latest():
                raise NotTrainedError("no model is trained; run `medkg adr train FILE`, or use --reports all")
            candidates, ahead = tee(candidates)
            verdicts = self.predict_all((row for row, _ in ahead), model=model, device=device)
        for row, pairs in candidates:
            if reports != "model" or next(verdicts).label:
                tally.add(row, pairs)
            else:
                tally.left_out["no adverse reaction"] += 1
        signals = tally.result(reports, min_cases)
        for path, write in ((table, files.write), (plot, files.plot)):
            if path:
                write(signals, path)
        return signals

    def _concepts(self) -> Concepts:
        return concepts_of(self._workspace.linker())

    def _shown(self, rows: Iterable[Row]) -> Iterator[Row]:
        """A stream's length is not known, so the bar's end keeps ahead of it."""
        done = 0
        for done, row in enumerate(rows, 1):
            if done % 100 == 1:
                self._workspace.progress("Reading posts", done, max(1000, 1 << done.bit_length()))
            yield row
        self._workspace.progress("Reading posts", done, done)


def _rows(posts: Iterable[str | Row]) -> Iterator[Row]:
    if isinstance(posts, str):
        raise InputError("expected a list of posts, and got one text")
    for post in posts:
        if not isinstance(post, str | Row):
            raise InputError(f"a post must be text, and one is {type(post).__name__}")
        yield Row(post) if isinstance(post, str) else post


def _checked(rows: Iterator[Row]) -> Iterator[Row]:
    """Reads the first row now, so that a wrong file is refused before a model is loaded."""
    return chain([first] if (first := next(rows, None)) else [], rows)


def _with_source(reports: str | None, rows: Iterator[Row]) -> tuple[str, Iterator[Row]]:
    """What marks the reports, and the rows with a label only if that is it."""
    rows, ahead = tee(rows)
    labelled = next((row.label is not None for row in ahead if row.text.strip()), False)
    source = reports or ("labels" if labelled else "model")

    def marked(row: Row) -> Row:
        if source == "labels" and row.label is None and row.text.strip():
            raise InputError(f"post {row.line} has no label; label every post, or use --reports model")
        return row if source == "labels" else Row(row.text, None, row.author, row.id, row.line)

    return source, map(marked, rows)
