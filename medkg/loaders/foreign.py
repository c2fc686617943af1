"""Graphs that something else has made: another Neo4j, or a py2neo `Subgraph`."""

import math
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from medkg.errors import InputError
from medkg.files.documents import to_cell
from medkg.graph import statements
from medkg.graph.catalog import main_label
from medkg.graph.provenance import Properties
from medkg.graph.schema import INTERNAL_PREFIX, LABELS, UNTYPED, EdgeKey, NodeKey, is_reserved
from medkg.graph.store import Row, Store
from medkg.loaders import medical_graph
from medkg.loaders.columns import standard_label
from medkg.loaders.records import Edge, Hints, Node, Record, Skip, split_aliases
from medkg.progress import Progress


@runtime_checkable
class Subgraph(Protocol):
    """What is read of a py2neo `Subgraph`, so that py2neo need not be imported."""

    @property
    def nodes(self) -> Iterable[Any]: ...

    @property
    def relationships(self) -> Iterable[Any]: ...


@dataclass(frozen=True)
class ForeignGraph:
    name: str
    format: str
    nodes: list[Row]
    """Each with `id`, `labels` and `properties`."""
    edges: list[Row]
    """Each with the ids `head` and `tail`, `relation` and `properties`."""


def from_store(store: Store, name: str, progress: Progress) -> ForeignGraph:
    progress(f"Reading {name}", 0, 1)
    revision = store.revision()
    nodes, edges = store.read(statements.FOREIGN_NODES), store.read(statements.FOREIGN_EDGES)
    progress(f"Reading {name}", 1, 1)
    if store.revision() != revision:
        raise InputError(f"{name} changed while it was read; repeat the command when nothing writes to it")
    if any(statements.COPY in node["labels"] for node in nodes):
        raise InputError(f"{name} is an unfinished copy")
    if not nodes:
        raise InputError(f"{name} is empty; MEDKG_REMOTE_DATABASE names another database on that server")
    return ForeignGraph(name, "neo4j", sorted(nodes, key=lambda node: node["id"]), edges)


def from_subgraph(subgraph: Subgraph) -> ForeignGraph:
    if not isinstance(subgraph, Subgraph):
        raise InputError(f"cannot load a {type(subgraph).__name__}; give a path, a Neo4j URI or a py2neo Subgraph")
    # A subgraph is a set, and which of two namesakes wins must not depend on its order.
    ordered = sorted(subgraph.nodes, key=lambda node: (sorted(node.labels), repr(sorted(node.items()))))
    ids: dict[Hashable, int] = {node: number for number, node in enumerate(ordered, 1)}
    nodes = [
        {"id": number, "labels": list(node.labels), "properties": dict(node)} for number, node in enumerate(ordered, 1)
    ]
    edges = [
        {"head": ids[r.start_node], "relation": type(r).__name__, "tail": ids[r.end_node], "properties": dict(r)}
        for r in subgraph.relationships
    ]
    return ForeignGraph("subgraph", "py2neo", nodes, sorted(edges, key=lambda edge: (edge["head"], edge["tail"])))


def records(graph: ForeignGraph, hints: Hints) -> Iterator[Record]:
    """A record's line is its node's id, or for an edge its head's."""
    if hints.format or hints.columns.keys() - {"name"}:
        raise InputError(f"{graph.name} is a graph, which takes no --format, and no --column but name=PROPERTY")
    nodes: dict[int, Node] = {}
    for row in graph.nodes:
        if any(label.startswith(INTERNAL_PREFIX) for label in row["labels"]):
            continue
        number, given = row["id"], dict(row["properties"])
        name = to_cell(given.pop(hints.columns.get("name", "name"), None) or given.pop("name", None))
        if not name or isinstance(name, list):
            yield Skip(number, "node", "it has no name", ":".join(row["labels"]))
            continue
        labels = sorted({standard_label(label) for label in row["labels"] or [hints.label or UNTYPED]})
        label, aliases = main_label(labels, LABELS), split_aliases(to_cell(given.pop("aliases", None)))
        given = {"other_labels": [other for other in labels if other != label]} | given
        yield from _unusable(number, given)
        nodes[number] = Node(number, NodeKey(label, name), aliases, _usable(given))
    edges = []
    for row in graph.edges:
        head, tail = nodes.get(row["head"]), nodes.get(row["tail"])
        if head is None or tail is None:
            yield Skip(row["head"], "edge", "one of its nodes has no name", row["relation"])
            continue
        given = {medical_graph.EDGE_NAME if key == "name" else key: v for key, v in row["properties"].items()}
        yield from _unusable(head.line, given)
        edges.append(Edge(head.line, EdgeKey(*head.key, row["relation"], *tail.key), _usable(given)))
    yield from medical_graph.translated(graph.name, list(nodes.values()), edges)


def _unusable(line: int, given: Properties) -> Iterator[Skip]:
    for key, value in given.items():
        if is_reserved(key) or not key:
            yield Skip(line, "property", "medkg keeps this property name for itself", key)
        elif isinstance(value, bytes | bytearray):
            yield Skip(line, "property", "it holds bytes", key)


def _usable(given: Properties) -> Properties:
    kept = (
        (key, v) for key, v in given.items() if key and not is_reserved(key) and not isinstance(v, bytes | bytearray)
    )
    return {key: value for key, written in kept if (value := _value(written)) not in ("", [])}


def _value(written: Any) -> Any:
    """Numbers and truth values stay so. All else becomes text, as provenance is kept in JSON."""
    items = written if isinstance(written, list) else [written]
    kinds = set(map(type, items))
    if kinds == {bool} or (kinds <= {int, float} and all(math.isfinite(x) and abs(x) < 2**63 for x in items)):
        return list(map(float, written)) if len(kinds) > 1 else written
    return to_cell(written)
