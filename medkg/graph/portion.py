"""The part of the stored graph that a change touches, read in a few batched queries."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import orjson

from medkg.graph import statements
from medkg.graph.catalog import main_label
from medkg.graph.provenance import Properties
from medkg.graph.schema import ALIAS, EdgeKey, NodeKey
from medkg.graph.store import Row, Store

_NAMES_A_QUERY = 5000


class Retracted(NamedTuple):
    sources: list[str]
    """Who retracted the fact."""
    held: Properties | None
    """The edge as it would stand otherwise, kept so that unloading the retraction brings it back."""


@dataclass
class Portion:
    """Stored properties by key; a node's name is in its key only. Values are replaced, never changed in place."""

    nodes: dict[NodeKey, Properties] = field(default_factory=dict)
    edges: dict[EdgeKey, Properties] = field(default_factory=dict)
    retractions: dict[EdgeKey, Retracted] = field(default_factory=dict)


def is_alias(key: EdgeKey) -> bool:
    return key.relation == ALIAS and not key.tail_label


def read_portion(
    store: Store,
    owned: Collection[str],
    nodes: set[NodeKey],
    edges: Iterable[EdgeKey],
    sources: Iterable[str],
    *,
    sole: bool,
) -> Portion:
    """Those of the given nodes and edges that exist, all that the given sources gave, and every retraction.

    Without `sole`, it may lack the edges that `sole_edges` counts.
    """
    portion = Portion()
    for row in store.read(statements.READ_RETRACTIONS):
        retracted = Retracted(row["sources"], orjson.loads(row["held"]))
        portion.retractions[EdgeKey(*orjson.loads(row["key"]))] = retracted

    def add_nodes(label: str, rows: Iterable[Row]) -> None:
        for row in rows:
            row["properties"].pop("name", None)
            row["properties"].pop("embedding", None)
            portion.nodes[NodeKey(label, row["name"])] = row["properties"]

    def add_edges(label: str, rows: Iterable[Row]) -> None:
        for row in rows:
            if row["labels"]:
                fan, properties = (
                    (label, row["head"], row["relation"], main_label(row["labels"], owned)),
                    row["properties"],
                )
                for tail in row["tails"]:
                    if "sources" in properties or (*fan, tail) not in portion.edges:
                        portion.edges[EdgeKey(*fan, tail)] = properties

    for source in sources:
        for label in owned:
            add_nodes(label, store.read(statements.nodes_from_source(label), {"source": source}))
            add_edges(label, store.read(statements.fans_from_source(label, sole=sole), {"source": source}))

    names: dict[str, list[str]] = defaultdict(list)
    for label, name in (nodes | {NodeKey(*key[:2]) for key in portion.retractions}) - portion.nodes.keys():
        names[label].append(name)
    for label in names.keys() & owned:
        add_nodes(label, read_named(store, statements.nodes_named(label), names[label]))

    heads: dict[str, set[str]] = defaultdict(set)
    relations: dict[str, set[str]] = defaultdict(set)
    for key in (*edges, *portion.retractions) if portion.nodes else ():
        if key not in portion.edges and key[:2] in portion.nodes and not is_alias(key):
            heads[key.head_label].add(key.head)
            relations[key.head_label].add(key.relation)
    for label, group in heads.items():
        add_edges(label, read_named(store, statements.fans_from_heads(label, sorted(relations[label])), sorted(group)))
    return portion


def sole_edges(store: Store, owned: Collection[str], source: str) -> dict[str, int]:
    """How many edges have this one source and nothing else, as most do, by the store's id of their head."""
    rows = (row for label in owned for row in store.read(statements.count_sole_edges(label), {"source": source}))
    return {row["id"]: row["count"] for row in rows}


def read_named(store: Store, query: str, names: list[str]) -> Iterator[Row]:
    for start in range(0, len(names), _NAMES_A_QUERY):
        yield from store.read(query, {"rows": names[start : start + _NAMES_A_QUERY]})
