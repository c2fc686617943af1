"""What a database holds as a whole: its format, medkg's labels in it, and counts."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Generic, TypeVar

from medkg.errors import InputError, StoreError
from medkg.graph import statements
from medkg.graph.schema import FORMAT, INTERNAL_PREFIX, MAX_TYPES, label_order
from medkg.graph.store import Store

T = TypeVar("T")


@dataclass(frozen=True)
class Stats:
    nodes: dict[str, int]
    """Nodes by label."""
    edges: dict[str, int]
    """Edges by relation."""


class Counted(Generic[T]):
    """A count over the whole graph, made again only when the graph has changed."""

    def __init__(self, count: Callable[[Store], T]) -> None:
        self._count = count
        self._kept: tuple[str, T] | None = None

    def current(self, store: Store) -> T:
        with store.at_hand():
            revision, kept = store.revision(), self._kept
            if kept is None or kept[0] != revision:
                kept = self._kept = revision, self._count(store)
        return deepcopy(kept[1])


def owned_labels(store: Store) -> list[str]:
    """The labels that medkg has loaded into. Refuses a graph of a newer format, and half of a copy."""
    header = store.read(statements.READ_HEADER)[0]
    if header["copied"] is not None:
        raise StoreError("this graph is an unfinished copy; wait for `medkg copy`, or repeat it if it was stopped")
    if header["found"] and header["format"] != FORMAT:
        raise StoreError(f"this graph has format {header['format']} and this medkg reads {FORMAT}; upgrade medkg")
    return list(header["labels"] or ())


def unfinished(store: Store) -> list[str]:
    """The sources that the graph holds only in part, because their load or unload was stopped or still runs."""
    return sorted(store.read(statements.READ_HEADER)[0]["unfinished"] or ())


def unfinished_note(sources: Sequence[str]) -> str:
    return (
        f"the graph holds only part of {', '.join(sources)}; wait for its load or unload, "
        "or repeat that command if it was stopped"
    )


def main_label(labels: Sequence[str], owned: Collection[str]) -> str:
    """The label that identifies a node to which someone has added others."""
    return labels[0] if len(labels) == 1 else min(labels, key=lambda label: (label not in owned, label_order(label)))


def count_nodes(store: Store) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for row in store.read(statements.COUNT_NODES):
        counts.update({label: row["count"] for label in row["labels"] if not label.startswith(INTERNAL_PREFIX)})
    return dict(sorted(counts.items()))


def stats(store: Store) -> Stats:
    with store.at_hand():
        owned_labels(store)
        edges = {row["relation"]: row["count"] for row in store.read(statements.COUNT_EDGES) if row["count"]}
        return Stats(count_nodes(store), dict(sorted(edges.items())))


def sources(store: Store) -> dict[str, int]:
    """Each source, with the number of nodes and retractions that it gave."""
    with store.at_hand():
        ours = {*owned_labels(store), statements.RETRACTION}
        counts = Counter(dict.fromkeys(unfinished(store), 0))
        for row in store.read(statements.COUNT_SOURCES):
            if ours.intersection(row["labels"]):
                counts[str(row["source"])] += row["count"]
        return dict(sorted(counts.items()))


def check_room(store: Store, labels: set[str], relations: set[str]) -> None:
    """Refuse to write where the labels hold someone else's nodes, or where the types would not fit both stores."""
    new = labels.difference(owned_labels(store))
    if new and (foreign := sorted(new & count_nodes(store).keys())):
        raise StoreError(
            f"this database has {', '.join(foreign)} nodes that medkg did not load, so medkg will not write "
            "to it; use an empty database"
        )
    check_types(store, labels, relations)


def check_types(store: Store, labels: set[str], relations: set[str]) -> None:
    """Refuse labels and relations that, with those which the store has, would not fit both stores."""
    labels = labels | {row["name"] for row in store.read(statements.LABELS_IN_USE)}
    relations = relations | {row["name"] for row in store.read(statements.RELATIONS_IN_USE)}
    if both := sorted(labels & relations):
        raise InputError(f"{both[0]!r} would be both a label and a relation; rename one of them")
    if len(labels) + len(relations) > MAX_TYPES:
        raise InputError(f"the graph would have more than {MAX_TYPES} labels and relations; check the column order")
