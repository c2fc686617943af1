"""The rankers and the answer bank of a workspace: `Workspace.qa`."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from medkg.errors import InputError, MedkgError
from medkg.graph.linker import Linker
from medkg.graph.snapshot import Snapshot
from medkg.learning.saving import Stored
from medkg.learning.settings import defaults_of
from medkg.qa.bank import Bank, Change
from medkg.qa.candidates import rank
from medkg.qa.evidence import Connections
from medkg.qa.pairs import Pair, check_candidates, read_candidates, read_pairs, split_pairs
from medkg.qa.rankers.ranker import Ranker
from medkg.qa.rankers.settings import MODELS, settings_for
from medkg.qa.results import Query, RankedAnswer, Ranking
from medkg.qa.search import Index, search
from medkg.text.masking import mask_private

if TYPE_CHECKING:
    from medkg.qa.evaluation import Evaluation
    from medkg.workspace.workspace import PathLike, Workspace

_PAIRS_AT_ONCE = 50_000
Columns = Mapping[str, str] | None


@dataclass(frozen=True)
class TrainingReport:
    model: str
    device: str
    pairs: int
    dev_pairs: int
    skipped: dict[str, int]
    seconds: float


@dataclass(frozen=True)
class BankReport:
    added: int
    removed: int
    answers: int
    """How many the bank holds now."""
    masked: int = 0
    """The pairs in which something was masked."""
    skipped: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class Answering:
    """Where `model` is left out, `hybrid` is used if it has been trained, and otherwise `mkan`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._home = workspace, workspace.home
        self._bank = Bank(self._home.answers)
        self._index = Stored(self._home.models / "qa-index.safetensors", Index.load, "run `medkg qa index`")
        self._rankers: dict[tuple[str, str | None], Stored[Ranker]] = {}
        self._sources_at = lru_cache(1)(lambda revision: self._bank.sources())
        self._connections_of = lru_cache(1)(Connections)

    def train(
        self,
        path: PathLike,
        model: str = "hybrid",
        *,
        dev: PathLike | None = None,
        columns: Columns = None,
        encoding: str | None = None,
        snapshot: PathLike | None = None,
        device: str | None = None,
        **settings: Any,
    ) -> TrainingReport:
        """Train a ranker on a file of pairs, with any fields of `Settings`, and index the bank again for it."""
        started, chosen, given = (
            time.monotonic(),
            settings_for(model, **settings),
            read_pairs(Path(path), columns, encoding),
        )
        train, held = split_pairs(given, read_pairs(Path(dev), columns, encoding) if dev else None, chosen.seed)
        embeddings = self._workspace.embed.trained() if model == "mkan" else None

        from medkg.learning.devices import choose_device
        from medkg.qa.rankers.fitting import ENCODER_FILES, Fitting

        where, home = choose_device(device), self._home
        fitting = Fitting(chosen, self._connections(snapshot), where, home.models, home.cache, self._workspace.progress)
        ranker = fitting.run(train, held, embeddings)
        ranker.save(self._path(model))
        for file in home.models.glob(ENCODER_FILES) if model == "hybrid" else ():
            if ranker.encoder is None or file != ranker.encoder.path:
                file.unlink()
        self._reindex(device)
        seconds = round(time.monotonic() - started, 1)
        return TrainingReport(model, str(where), len(train), len(held), given.skipped, seconds)

    def evaluate(
        self,
        path: PathLike,
        model: str | None = None,
        *,
        columns: Columns = None,
        encoding: str | None = None,
        snapshot: PathLike | None = None,
        device: str | None = None,
    ) -> Evaluation:
        """How often each question's own answer is ranked first among random ones, and found among all of the file."""
        from medkg.qa.evaluation import evaluate

        ranker, given = self.ranker(model, device), read_pairs(Path(path), columns, encoding)
        encode = partial(ranker.encode, cache=self._home.cache, progress=self._workspace.progress)
        return evaluate(ranker, self._connections(snapshot), given, *map(encode, zip(*given.pairs, strict=True)))

    def rank(self, question: str, candidates: Sequence[str], model: str | None = None) -> Ranking:
        """A score for each candidate answer, higher being better, and its paths."""
        check_candidates(question, candidates)
        return rank(self.ranker(model), self._connections(), [(question, candidates)])[0]

    def rank_file(
        self,
        path: PathLike,
        model: str | None = None,
        *,
        columns: Columns = None,
        encoding: str | None = None,
        device: str | None = None,
    ) -> Iterator[Ranking]:
        """`rank` for each row of a file, in order."""
        ranker, rows = self.ranker(model, device), list(read_candidates(Path(path), columns, encoding))
        # Batches are large, since rows tend to share candidates, and a batch encodes each of them once.
        batch_of = np.cumsum([len(candidates) for _, candidates in rows]) // _PAIRS_AT_ONCE
        for _, batch in groupby(range(len(rows)), batch_of.item):
            yield from rank(ranker, self._connections(), [rows[at] for at in batch], self._workspace.progress)

    def index(
        self,
        *paths: PathLike,
        source: str | None = None,
        mask: bool = True,
        replace: bool = False,
        restore: bool = False,
        columns: Columns = None,
        encoding: str | None = None,
        device: str | None = None,
    ) -> BankReport:
        """Add the pairs of files to the bank, and bring its index up to date. If a file is malformed, none is added."""
        from medkg.loaders.reading import source_name

        sources: dict[str, list[Pair]] = {}
        skipped, masked = Counter[str](), 0
        for path in map(Path, paths):
            given = read_pairs(path, columns, encoding)
            pairs = [Pair(*map(mask_private, pair)) for pair in given.pairs] if mask else given.pairs
            masked += sum(new != old for new, old in zip(pairs, given.pairs, strict=True))
            sources.setdefault(source or source_name(path), []).extend(pairs)
            skipped.update(given.skipped)
        before = self._bank.revision()
        change = self._bank.add(sources, replace=replace, restore=restore)
        skipped.update({"removed earlier; --restore takes them again": change.withheld})
        self._reindex(device, before)
        return self._report(change, masked=masked, skipped=dict(+skipped))

    def remove(self, *ids: int, source: str | None = None) -> BankReport:
        """Remove answers by their ids, or all of a source."""
        if bool(ids) == (source is not None):
            raise InputError("give either the ids of answers or a source")
        before = self._bank.revision()
        change = self._bank.remove(ids) if source is None else self._bank.remove_source(source)
        self._reindex(None, before)
        return self._report(change)

    def sources(self) -> dict[str, int]:
        """Each source of the bank, with its number of answers."""
        return dict(self._sources_at(self._bank.revision()))

    def ranker(self, model: str | None = None, device: str | None = None) -> Ranker:
        """The saved ranker, read again only when its file has changed."""
        name = defaults_of(MODELS, model or self._trained() or "hybrid").model
        missing = f"no {name} ranker has been trained; run `medkg qa train FILE --model {name}`"
        stored = Stored(self._path(name), partial(Ranker.load, device=device), missing)
        return self._rankers.setdefault((name, device), stored).current()

    def search(self, query: Query) -> tuple[list[RankedAnswer], list[str]]:
        """The bank's part of `Workspace.ask`: its answers, and the keys of messages about what is amiss."""
        if self._bank.is_empty():
            return [], []
        if not self._trained():
            return [], ["no_ranker"]
        ranker = self.ranker()
        if not self._index.path.exists() or (index := self._index.current()).ranker != ranker.identity:
            return [], ["stale_index"]
        answers, fresh = search(ranker, self._connections(), index, self._bank, query)
        return answers, [] if fresh else ["stale_index"]

    def _report(self, change: Change, **rest: Any) -> BankReport:
        notes = [] if self._trained() else ["`ask` will use the bank once a ranker is trained: `medkg qa train FILE`"]
        return BankReport(change.added, change.removed, sum(self.sources().values()), notes=notes, **rest)

    def _reindex(self, device: str | None, before: str | None = None) -> None:
        """An index that was up to date at the revision `before` is built on."""
        if self._bank.is_empty():
            self._index.path.unlink(missing_ok=True)
        elif self._trained():
            ranker, earlier = self.ranker(None, device), None
            with suppress(MedkgError):  # A missing or damaged index is made anew.
                if before and ((found := self._index.current()).revision, found.ranker) == (before, ranker.identity):
                    earlier = found
            Index.build(ranker, self._bank, earlier, self._home.cache, self._workspace.progress).save(self._index.path)

    def _connections(self, snapshot: PathLike | None = None) -> Connections:
        if snapshot is not None:
            return Connections(Linker(Snapshot.load(Path(snapshot))))
        return self._connections_of(self._workspace.linker())

    def _trained(self) -> str | None:
        return next((name for name in MODELS if self._path(name).exists()), None)

    def _path(self, model: str) -> Path:
        return self._home.models / f"qa-{model}.safetensors"
