"""A workspace and its graph. Each method imports what it needs, so that a question never loads torch."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from medkg.errors import InputError
from medkg.graph import catalog
from medkg.graph.store import Row, Store
from medkg.progress import Progress, silent
from medkg.workspace.home import Home

if TYPE_CHECKING:
    from medkg.graph.copying import CopyReport
    from medkg.graph.freshness import SnapshotCache
    from medkg.graph.limits import Limits
    from medkg.graph.linker import Linker, Mention
    from medkg.graph.snapshot import Snapshot
    from medkg.loaders.public import PublicSet
    from medkg.qa.answering import Answer
    from medkg.workspace.adr import AdverseReactions
    from medkg.workspace.depression import Depression
    from medkg.workspace.embedding import Embedder
    from medkg.workspace.explore import Explorer
    from medkg.workspace.fetching import Fetched
    from medkg.workspace.herbs import Herbs
    from medkg.workspace.loading import Input, LoadReport
    from medkg.workspace.qa import Answering
    from medkg.workspace.remote import Remote

PathLike = str | os.PathLike[str]
_TEXT_COLUMN = {"text": ["sentence", "content", "question", "tweet", "文本", "内容", "句子", "问题"]}


class Workspace:
    """A folder of images, models and caches, with a graph: the Neo4j at `graph`, or else one embedded in the folder.

    Arguments that are left out come from `MEDKG_HOME`, `MEDKG_GRAPH`, `NEO4J_DATABASE`, `NEO4J_USERNAME` and
    `NEO4J_PASSWORD`. Pass `graph=""` for the embedded store whatever the environment says.
    """

    def __init__(
        self,
        home: PathLike | None = None,
        graph: str | None = None,
        *,
        database: str | None = None,
        username: str | None = None,
        password: str | None = None,
        progress: Progress = silent,
    ) -> None:
        self.home = Home(Path(home or os.environ.get("MEDKG_HOME") or ".medkg").expanduser().absolute())
        self.home.open()
        self.progress = progress
        self.uri = os.environ.get("MEDKG_GRAPH", "") if graph is None else graph
        self._database = database or os.environ.get("NEO4J_DATABASE") or None
        password = password or os.environ.get("NEO4J_PASSWORD")
        self._auth = (username or os.environ.get("NEO4J_USERNAME") or "neo4j", password) if password else None
        self._stats, self._sources = catalog.Counted(catalog.stats), catalog.Counted(catalog.sources)
        chosen = {"home": home and self.home.root, "graph": graph, "database": database, "username": username}
        self.flags = [f"--{name}={value}" for name, value in chosen.items() if value is not None]
        """What a command needs, beyond the environment, to open this workspace."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        if "store" in vars(self):
            self.store.close()

    @cached_property
    def store(self) -> Store:
        if self.uri:
            from medkg.graph.neo4j_store import Neo4jStore

            return Neo4jStore(self.uri, self._auth, self._database)
        from medkg.graph.embedded.store import EmbeddedStore

        return EmbeddedStore(self.home.graph, self.progress)

    @cached_property
    def embed(self) -> Embedder:
        """Train, evaluate, query and export embeddings."""
        from medkg.workspace.embedding import Embedder

        return Embedder(self)

    @cached_property
    def qa(self) -> Answering:
        """Train and evaluate answer rankers, and keep the answer bank."""
        from medkg.workspace.qa import Answering

        return Answering(self)

    @cached_property
    def herbs(self) -> Herbs:
        """Review prescriptions, and train the model of how well herbs fit."""
        from medkg.workspace.herbs import Herbs

        return Herbs(self)

    @cached_property
    def adr(self) -> AdverseReactions:
        """Find adverse drug reactions in posts."""
        from medkg.workspace.adr import AdverseReactions

        return AdverseReactions(self)

    @cached_property
    def depression(self) -> Depression:
        """Screen timelines of posts for depression risk, for research."""
        from medkg.workspace.depression import Depression

        return Depression(self)

    @cached_property
    def explore(self) -> Explorer:
        """Search for nodes, and look at them and their neighbours."""
        from medkg.workspace.explore import Explorer

        return Explorer(self)

    def load(
        self,
        *inputs: Input,
        source: str | None = None,
        format: str | None = None,
        label: str | None = None,
        encoding: str | None = None,
        columns: Mapping[str, str] | None = None,
        replace: bool = False,
        dry_run: bool = False,
        remote: Remote | None = None,
    ) -> LoadReport:
        """Add files, folders, other Neo4js by URI, and py2neo subgraphs. If any is malformed, nothing is written."""
        from medkg.loaders.records import Hints
        from medkg.workspace.loading import load

        hints = Hints(format, label, encoding, columns or {})
        with self.changing() as store:
            return load(
                store, self.home, inputs, source, hints,
                remote=remote, replace=replace, dry_run=dry_run, progress=self.progress,
            )  # fmt: skip

    def unload(self, source: str, *, dry_run: bool = False) -> LoadReport:
        """Remove what only this source gave, and restore what it had overwritten or retracted."""
        from medkg.workspace.loading import unload

        with self.changing() as store:
            return unload(store, source, dry_run=dry_run, progress=self.progress)

    @staticmethod
    def catalogue() -> list[PublicSet]:
        """The public data that `fetch` knows, with each set's size, terms and use."""
        from medkg.loaders.public import catalogue

        return list(catalogue().values())

    def fetch(self, *names: str, data: PathLike | None = None, mirror: str | None = None) -> list[Fetched]:
        """Show the terms of public sets on standard error, download them, and load those that belong in a graph."""
        from medkg.workspace.fetching import fetch

        return fetch(self, names, data, mirror)

    def copy(self, to: str, *, remote: Remote | None = None) -> CopyReport:
        """Copy the whole graph to an empty Neo4j by URI, or with `"embedded"` to this folder's embedded store."""
        from medkg.workspace.copying import copy

        return copy(self, to, remote)

    def subgraph(self, name: str, *, label: str | None = None, hops: int = 1, limit: int = 10_000) -> Any:
        """The nodes within `hops` of a node, and the edges among them, as a py2neo `Subgraph`."""
        from medkg.workspace.subgraphs import neighbourhood

        return neighbourhood(self.store, name, label, hops, limit)

    def stats(self) -> catalog.Stats:
        return self._stats.current(self.store)

    def sources(self) -> dict[str, int]:
        """Each loaded source, with the number of nodes and retractions that it gave."""
        return self._sources.current(self.store)

    def unfinished(self) -> list[str]:
        """The sources that the graph holds only in part, because their load or unload was stopped or still runs."""
        return catalog.unfinished(self.store)

    def cypher_within(self, limits: Limits, query: str, parameters: Mapping[str, Any] | None = None) -> list[Row]:
        """Run Cypher from someone who may read the graph and do nothing else, as the HTTP API does."""
        from medkg.graph import guard

        return guard.run(self.store, query, parameters or {}, limits)

    def cypher(self, query: str, parameters: Mapping[str, Any] | None = None, *, write: bool = False) -> list[Row]:
        """Run Cypher, read-only unless `write`. Rows hold JSON values."""
        with self.changing() as store, store.at_hand():
            catalog.owned_labels(store)
            return list(map(store.plain, (store.write if write else store.read)(query, parameters)))

    def snapshot(self) -> Snapshot:
        """The graph as it is now, as arrays."""
        return self._snapshots.current()

    def link(self, text: str) -> list[Mention]:
        """The graph's nodes that a text mentions."""
        return self.linker().link(text)

    def link_file(
        self, path: PathLike, column: str | None = None, encoding: str | None = None
    ) -> Iterator[list[Mention]]:
        """The mentions of each row of a table, in order."""
        from medkg.files.source import Source
        from medkg.files.tables import read_table

        table = read_table(Source(Path(path), encoding), _TEXT_COLUMN, ["text"], {"text": column} if column else None)
        entries, linker = list(table.entries()), self.linker()
        for entry in entries:
            text = table.text(entry, "text")
            try:
                yield linker.link(text)
            except InputError as error:
                raise table.document.error(entry.line, str(error)) from None

    def ask(self, question: str, top: int = 3) -> Answer:
        """The graph's facts in answer to a question, each with its sources, and up to `top` answers from the bank."""
        from medkg.qa.answering import answer

        search = self.qa.search if top > 0 and self.home.answers.exists() else None
        return answer(self.linker(), question, search, top)

    @contextmanager
    def changing(self) -> Iterator[Store]:
        """The store, for work that may write to it. The next answer will see what was written."""
        try:
            yield self.store
        finally:
            if "_snapshots" in vars(self):
                self._snapshots.distrust()

    @cached_property
    def _snapshots(self) -> SnapshotCache:
        from medkg.graph.freshness import SnapshotCache

        return SnapshotCache(self.store, self.home.cache / "snapshot.parquet")

    def linker(self) -> Linker:
        """The linker of the graph as it is now."""
        return self._linker_of(self.snapshot())

    @cached_property
    def _linker_of(self) -> Callable[[Snapshot], Linker]:
        from medkg.graph.linker import Linker

        return lru_cache(1)(Linker)
