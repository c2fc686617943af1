"""Loading and unloading sources: files are read and checked, images are copied in, then the graph is written."""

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
from medkg.loaders.images import Subjects
from medkg.loaders.reading import Reading, Skipped, Skips, source_name
from medkg.loaders.records import Hints
from medkg.progress import Progress
from medkg.workspace.home import Home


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
    paths: Sequence[Path],
    source: str | None,
    hints: Hints,
    *,
    replace: bool,
    dry_run: bool,
    progress: Progress,
) -> LoadReport:
    if not paths:
        raise InputError("name at least one file or folder to load")
    skips = Skips()
    readings: dict[str, Reading] = {}
    with store.warming_up():
        for path in paths:
            name = source_name(path) if source is None else source
            readings.setdefault(name, Reading(name, hints, skips)).read(path, progress)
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
        name = source if source in known else source_name(Path(source))
        if name not in known:
            raise InputError(f"no source is called {source!r}; the graph has {', '.join(known) or 'none'}")
        outcome = writer.apply(store, [], [name], dry_run=dry_run, progress=progress)
    return _report({name: []}, outcome, Skips(), dry_run)


def _report(sources: dict[str, list[str]], outcome: Outcome, skips: Skips, dry_run: bool) -> LoadReport:
    return LoadReport(sources, outcome.added, outcome.merged, outcome.removed, skips.summary(), dry_run)


def _stored_keys(store: Store) -> list[NodeKey]:
    rows = ((label, row) for label in catalog.owned_labels(store) for row in store.read(statements.node_names(label)))
    return [NodeKey(label, row["name"]) for label, row in rows if isinstance(row["name"], str)]


def _spelled(key: EdgeKey) -> str:
    return " ".join(filter(None, key))
