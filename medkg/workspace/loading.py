"""Loading and unloading sources: files are read and checked, images are copied in, then the graph is written."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from medkg.errors import InputError
from medkg.files.atomic import write_bytes
from medkg.graph import catalog, statements, writer
from medkg.graph.bulk import collector_paused
from medkg.graph.merging import Counts, Outcome
from medkg.graph.schema import EdgeKey, NodeKey
from medkg.graph.store import Store
from medkg.loaders import foreign
from medkg.loaders.foreign import ForeignGraph, Subgraph
from medkg.loaders.images import Subjects
from medkg.loaders.reading import Reading, Skipped, Skips, source_name
from medkg.loaders.records import Hints
from medkg.progress import Progress
from medkg.workspace.home import Home
from medkg.workspace.remote import Remote, is_uri

Input = str | os.PathLike[str] | Subgraph
"""A file, a folder, the URI of a Neo4j, or a py2neo `Subgraph`."""


@dataclass(frozen=True)
class LoadReport:
    sources: dict[str, list[str]]
    """Each source's name, with the formats found in it."""
    added: Counts
    merged: Counts
    """Given by a source, and in the graph already."""
    removed: Counts
    skipped: list[Skipped]
    dry_run: bool


@collector_paused()
def load(
    store: Store,
    home: Home,
    inputs: Sequence[Input],
    source: str | None,
    hints: Hints,
    *,
    remote: Remote | None = None,
    unchanging: bool = False,
    replace: bool,
    dry_run: bool,
    progress: Progress,
) -> LoadReport:
    if not inputs:
        raise InputError("name at least one file or folder to load")
    skips = Skips()
    readings: dict[str, Reading] = {}
    with store.warming_up():
        for given in inputs:
            found = _opened(given, store, remote or Remote(), progress)
            name = source if source is not None else source_name(found) if isinstance(found, Path) else found.name
            reading = readings.setdefault(name, Reading(name, hints, skips))
            if isinstance(found, Path):
                reading.read(found, progress)
            else:
                reading.read_graph(found)
            reading.contribution.unchanging = unchanging
    contributions = [reading.contribution for reading in readings.values()]

    with store.held():
        if any(reading.pictures for reading in readings.values()):
            subjects = Subjects([*_stored_keys(store), *(key for c in contributions for key in c.nodes)], hints.label)
            pictures = [picture for reading in readings.values() for picture in reading.attach_pictures(subjects)]
            for picture in () if dry_run else pictures:
                if not (target := home.images / picture.stored_name).exists():
                    write_bytes(target, picture.path.read_bytes())
        outcome = writer.apply(
            store, contributions, list(readings) if replace else (), dry_run=dry_run, progress=progress
        )

    for key in outcome.blocked:
        skips.add("edge" if key.tail_label else "alias", "a retraction keeps it out", _spelled(key))
    for key in outcome.idle:
        skips.add("retraction", "it matches no fact now, and is kept for later loads", _spelled(key))
    formats = {name: sorted(r.formats | ({"images"} if r.pictures else set())) for name, r in readings.items()}
    return _report(formats, outcome, skips, dry_run)


@collector_paused()
def unload(store: Store, source: str, *, dry_run: bool, progress: Progress) -> LoadReport:
    with store.held():
        known = catalog.sources(store)
        name = source if source in known else Remote().name(source) if is_uri(source) else source_name(Path(source))
        if name not in known:
            raise InputError(f"no source is called {source!r}; the graph has {', '.join(known) or 'none'}")
        outcome = writer.apply(store, [], [name], dry_run=dry_run, progress=progress)
    return _report({name: []}, outcome, Skips(), dry_run)


def _opened(given: Input, own: Store, remote: Remote, progress: Progress) -> Path | ForeignGraph:
    if not isinstance(given, str | os.PathLike):
        return foreign.from_subgraph(given)
    if not isinstance(given, str) or not is_uri(given):
        return Path(given)
    with remote.opened(given) as other:
        if other.revision() == own.revision():
            raise InputError("that is the workspace's own graph, and a source is only read; load into another graph")
        return foreign.from_store(other, remote.name(given), progress)


def _report(sources: dict[str, list[str]], outcome: Outcome, skips: Skips, dry_run: bool) -> LoadReport:
    return LoadReport(sources, outcome.added, outcome.merged, outcome.removed, skips.summary(), dry_run)


def _stored_keys(store: Store) -> list[NodeKey]:
    rows = ((label, row) for label in catalog.owned_labels(store) for row in store.read(statements.node_names(label)))
    return [NodeKey(label, row["name"]) for label, row in rows if isinstance(row["name"], str)]


def _spelled(key: EdgeKey) -> str:
    return " ".join(filter(None, key))
