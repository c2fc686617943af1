"""Prescription review in a workspace: `Workspace.herbs`. Torch is imported only once there is a model to run."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from medkg.errors import InputError
from medkg.graph import statements
from medkg.graph.bulk import collector_paused
from medkg.graph.linker import MAX_TEXT_CHARACTERS, check_text
from medkg.graph.portion import read_named
from medkg.graph.snapshot import Snapshot
from medkg.learning.saving import Stored
from medkg.learning.settings import check_seed, check_top
from medkg.loaders.herbs.layouts import Written, entry_of, read_prescriptions, understand
from medkg.loaders.herbs.terms import HERB
from medkg.tasks.herbs import report
from medkg.tasks.herbs.case import Circumstances
from medkg.tasks.herbs.chart import draw
from medkg.tasks.herbs.fit.settings import settings_for
from medkg.tasks.herbs.results import Completion, Review
from medkg.tasks.herbs.reviewer import Reviewer
from medkg.tasks.herbs.rulebook import Rulebook, StoredPair

if TYPE_CHECKING:
    from medkg.tasks.herbs.fit.evaluation import Evaluation
    from medkg.tasks.herbs.fit.model import FitModel
    from medkg.tasks.herbs.fit.teaching import Examples, TrainingReport
    from medkg.workspace.workspace import PathLike, Workspace

Herbal = str | Sequence[str | Mapping[str, Any]]
"""Free text, or a list of entries such as "附子10g先煎" and {"name": "附子", "grams": 10, "note": "先煎"}."""
Names = str | Sequence[str] | None
Columns = Mapping[str, str] | None


class Herbs:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        missing = "there is no prescription model in this workspace; run `medkg herbs train FILE`"
        self.model: Stored[FitModel] = Stored(workspace.home.models / "herbs.safetensors", _load, missing)
        self._rulebook_of = lru_cache(1)(self._read_rules)

    def review(
        self,
        prescription: Herbal,
        *,
        patient: Names = None,
        allergy: Names = None,
        form: str | None = None,
        convention: str | None = None,
        daily_grams: float | None = None,
    ) -> Review:
        """What to look at in one prescription, and why. Nothing of it is stored."""
        given = Circumstances.given(patient, allergy, form, convention, daily_grams)
        herbs, reviewer = _written(prescription), self._reviewer()
        [review] = reviewer.review([Written(0, herbs)], given)
        if not review.herbs and not understand(herbs, self.rulebook().knows).unread:
            raise InputError("the prescription names no herb")
        return review

    def review_all(self, prescriptions: Iterable[Herbal], **circumstances: Any) -> list[Review]:
        """Many at once, which is far quicker with a model. One that cannot be read gets a review that says so."""
        rows = [Written(0, _written(prescription)) for prescription in prescriptions]
        return list(self._reviewer().review(rows, Circumstances.given(**circumstances)))

    def review_file(
        self, path: PathLike, *, columns: Columns = None, encoding: str | None = None, **circumstances: Any
    ) -> Iterator[Review]:
        """A review for each prescription of a file, in order. The keywords of `review` hold for them all."""
        given, rows = Circumstances.given(**circumstances), read_prescriptions(Path(path), columns, encoding)
        return self._reviewer().review(rows, given)

    def write(self, reviews: Iterable[Review], path: PathLike) -> None:
        """Write reviews as a table, in the format of the suffix."""
        report.write_reviews(reviews, Path(path))

    def chart(self, review: Review, path: PathLike) -> None:
        """Draw each herb's fit against the prescription's score."""
        draw(review, Path(path))

    def suggest(
        self, prescription: Herbal, *, top: int = 10, patient: Names = None, allergy: Names = None
    ) -> Completion:
        """The herbs likeliest to complete a prescription, leaving out any that would break a rule."""
        check_top(top)
        reviewer = Reviewer(self.rulebook(), self.model.current())
        return reviewer.suggest(_written(prescription), Circumstances.given(patient, allergy), top)

    def train(
        self,
        path: PathLike,
        *,
        dev: PathLike | None = None,
        model: str | None = None,
        tune: bool = False,
        epochs: int | None = None,
        seed: int = 0,
        columns: Columns = None,
        encoding: str | None = None,
        device: str | None = None,
    ) -> TrainingReport:
        """Train the workspace's model on a file of prescriptions, or with `tune` go on from the one that it has."""
        started, base = time.monotonic(), self.model.current() if tune else None
        if base and model not in (None, base.name):
            raise InputError(f"the model to tune is a {base.name} model; leave out --model")
        settings = settings_for(base.name if base else model or "graph", epochs=epochs, seed=seed)

        from medkg.learning.devices import choose_device
        from medkg.tasks.herbs.fit import knowledge, teaching

        plan = teaching.Plan(settings, base, choose_device(device))
        examples = self._examples(path, columns, encoding)
        held = self._examples(dev, columns, encoding) if dev else teaching.hold_out(examples, seed)

        def read_graph(vocabulary: Any, held_out: Any) -> knowledge.Knowledge:
            if base or settings.model != "graph":
                return knowledge.nothing(vocabulary)
            embedder, rulebook = self._workspace.embed, self.rulebook()
            embeddings = embedder.trained() if embedder.path.exists() else None
            return knowledge.read_graph(
                vocabulary, rulebook, partial(self._edges, rulebook.snapshot), embeddings, held_out
            )

        trained, summary = teaching.teach(plan, examples, held, read_graph, self._workspace.progress)
        trained.save(self.model.path)
        return replace(summary, seconds=round(time.monotonic() - started, 1))

    def evaluate(
        self,
        path: PathLike,
        *,
        seed: int = 0,
        columns: Columns = None,
        encoding: str | None = None,
        device: str | None = None,
    ) -> Evaluation:
        """Hide and replace herbs of a file's prescriptions. Those that reached the model are counted, and left out."""
        check_seed(seed)
        self.model.current()

        from medkg.learning.devices import choose_device
        from medkg.tasks.herbs.fit import evaluation, teaching

        model, examples = _load(self.model.path), self._examples(path, columns, encoding)
        model.network.to(choose_device(device))
        rows = teaching.scorable(examples, model.vocabulary, model.learned)
        seen = len(examples.keys() & set(model.learned.tolist()))
        if not rows:
            raise InputError(
                f"{path}: nothing to evaluate; {seen:,} prescriptions reached the model in training or through the "
                "graph, and of the rest it knows too few herbs"
            )
        left_out = {"seen": seen, "unknown": len(examples) - seen - len(rows)}
        return evaluation.evaluate(model, rows, left_out, seed, self._workspace.progress)

    def rulebook(self) -> Rulebook:
        """The core rules beneath the graph as it is now. A workspace that has no graph yet starts no database."""
        workspace = self._workspace
        return self._rulebook_of(workspace.snapshot() if workspace.uri or workspace.home.graph.exists() else None)

    @collector_paused()
    def _read_rules(self, snapshot: Snapshot | None) -> Rulebook:
        return Rulebook(snapshot, self._edges(snapshot, "INCOMPATIBLE_WITH"))

    def _reviewer(self) -> Reviewer:
        return Reviewer(self.rulebook(), self.model.current() if self.model.path.exists() else None)

    def _edges(self, snapshot: Snapshot | None, relation: str) -> list[StoredPair]:
        if not snapshot or relation not in snapshot.relations:
            return []
        heads = snapshot.edges[snapshot.edges[:, 1] == snapshot.relations.index(relation), 0]
        names = [key.name for node in sorted(set(heads.tolist())) if (key := snapshot.keys[node]).label == HERB]
        with self._workspace.store.held():
            rows = read_named(self._workspace.store, statements.edges_from_heads(HERB, relation), names)
            return sorted(((r["head"], r["tail"], r["properties"]) for r in rows if r["tail"]), key=lambda e: e[:2])

    @collector_paused()
    def _examples(self, path: PathLike, columns: Columns, encoding: str | None) -> Examples:
        from medkg.tasks.herbs.fit.teaching import examples_of

        return examples_of(read_prescriptions(Path(path), columns, encoding), self.rulebook(), str(path))


def _written(prescription: Herbal) -> str | list[str]:
    herbs = prescription if isinstance(prescription, str) else list(map(entry_of, prescription))
    check_text(herbs if isinstance(herbs, str) else "".join(herbs), MAX_TEXT_CHARACTERS)
    return herbs


def _load(path: Path) -> FitModel:
    from medkg.tasks.herbs.fit.model import FitModel

    return FitModel.load(path)
