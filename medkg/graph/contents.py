"""All that a store holds, read into memory and checked to fit either store."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from medkg.errors import InputError, StoreError
from medkg.graph import catalog, statements
from medkg.graph.provenance import Properties
from medkg.graph.statements import Parsed
from medkg.graph.store import Row, Store

_PARSERS = {
    "DATE": "date",
    "LOCAL TIME": "localtime",
    "ZONED TIME": "time",
    "LOCAL DATETIME": "localdatetime",
    "ZONED DATETIME": "datetime",
    "DURATION": "duration",
    "FLOAT": "toFloat",
}
_ONE_KIND = ({str}, {bool}, {int, float})


class Values(NamedTuple):
    plain: Properties
    parsed: tuple[Parsed, ...]
    texts: list[list[str]]
    """The items of each parsed property."""


class StoredNode(NamedTuple):
    labels: tuple[str, ...]
    values: Values


class StoredEdge(NamedTuple):
    head: int
    relation: str
    tail: int
    values: Values


class Fan(NamedTuple):
    """Edges from one head that have the same sources and nothing else, as most edges do."""

    head: int
    relation: str
    tails: list[int]
    sources: Any


class Index(NamedTuple):
    name: str
    """Of a label, or of a relation."""
    keys: tuple[str, ...]
    on_edges: bool
    unique: bool


@dataclass(frozen=True)
class Contents:
    nodes: dict[int, StoredNode]
    edges: list[StoredEdge]
    fans: list[Fan]
    indexes: list[Index]
    vectors: dict[str, int]
    """The labels that medkg gives a vector index, with its dimension."""
    left_out: list[str]
    """Indexes of kinds that only one engine has. They hold no data."""


def read_contents(store: Store) -> Contents:
    """Raises `InputError` for anything that a copy would lose or change."""
    with store.held():
        revision, owned = store.revision(), catalog.owned_labels(store)
        if store.read(statements.READ_HEADER)[0]["writer"]:
            raise StoreError(
                "a load into this graph is running, or was stopped; let it end, or repeat it, and copy then"
            )
        constraints, indexes = store.read(statements.SHOW_CONSTRAINTS), store.read(statements.SHOW_INDEXES)
        node_rows, edge_rows = store.read(statements.WHOLE_NODES), store.read(statements.WHOLE_EDGES)
        fans = [Fan(r["head"], r["relation"], r["tails"], r["sources"]) for r in store.read(statements.BARE_EDGES)]
        if store.revision() != revision:
            raise StoreError("the graph changed while it was read; repeat the command when nothing writes to it")
    nodes = {row["id"]: StoredNode(tuple(sorted(row["labels"])), _values(row)) for row in node_rows}
    edges = [StoredEdge(row["head"], row["relation"], row["tail"], _values(row)) for row in edge_rows]
    for fan in fans:
        if not _is_plain(fan.sources):
            raise _unfit(fan._asdict(), "sources", "is not a list of names")
    vectors = _vectors(nodes, owned)
    left_out = [
        _described(row, "index")
        for row in indexes
        if row["type"] not in ("RANGE", "LOOKUP") and row["name"] not in {f"embedding_{label}" for label in owned}
    ]
    contents = Contents(nodes, edges, fans, list(_indexes(constraints, indexes)), vectors, left_out)
    for index in contents.indexes:
        _check_distinct(contents, index)
    return contents


def _values(row: Row) -> Values:
    plain, parsed, texts = row["properties"], [], []
    for key, kind, items in sorted(row["odd"]):
        kinds = {item_kind.removesuffix(" NOT NULL") for item_kind, _ in items}
        if len(kinds) > 1 or not kinds <= _PARSERS.keys():
            raise _unfit(row, key, f"holds a {' and a '.join(sorted(kinds))}".lower())
        parsed.append(Parsed(key, _PARSERS[kinds.pop()], kind.startswith("LIST")))
        texts.append([text for _, text in items])
        del plain[key]
    for key in (*plain, *(item.key for item in parsed)):
        if not key or key.startswith("@") or "\0" in key:
            raise _unfit(row, key, "has a name that one of the engines forbids")
    for key, value in plain.items():
        if not _is_plain(value):
            raise _unfit(row, key, "holds bytes, a mixed list or a broken vector")
    return Values(plain, tuple(parsed), texts)


def _is_plain(value: Any) -> bool:
    items = value if isinstance(value, list) else [value]
    kinds = set(map(type, items))
    return any(kinds <= kind for kind in _ONE_KIND) and (float not in kinds or all(map(math.isfinite, items)))


def _unfit(row: Row, key: str, fault: str) -> InputError:
    if "relation" in row:
        what = f"an edge [:{row['relation']}]"
    else:
        what = f"the node ({':'.join(row['labels'])} {row['properties'].get('name', 'without a name')})"
    return InputError(f"nothing was copied: the property {key!r} of {what} {fault}; change or remove it first")


def _vectors(nodes: dict[int, StoredNode], owned: list[str]) -> dict[str, int]:
    lengths = Counter(
        (label, len(vector))
        for node in nodes.values()
        if isinstance(vector := node.values.plain.get("embedding"), list) and vector and type(vector[0]) is float
        for label in node.labels
        if label in owned
    )
    # A label has its commonest length.
    return dict(key for key, _ in reversed(lengths.most_common()))


def _indexes(constraints: list[Row], indexes: list[Row]) -> Iterator[Index]:
    def index(row: Row, unique: bool) -> Index:
        return Index(row["labelsOrTypes"][0], tuple(row["properties"]), row["entityType"] != "NODE", unique)

    ranges = [row for row in indexes if row["type"] == "RANGE"]
    yield from (index(row, False) for row in ranges if not row["owningConstraint"])
    indexed = {(row["labelsOrTypes"][0], key) for row in ranges for key in row["properties"]}
    for row in constraints:
        if row["type"].endswith("UNIQUENESS"):
            yield index(row, True)
            continue
        # The embedded engine makes up a type constraint when it indexes values that are there already.
        key = (*row["labelsOrTypes"], *row["properties"])
        if key not in indexed or row["name"] != f"constraint_{'_'.join(key)}_type":
            unfit = _described(row, "constraint")
            raise InputError(f"nothing was copied: only uniqueness constraints fit both stores; drop {unfit}")


def _described(row: Row, what: str) -> str:
    on = f"{'|'.join(row['labelsOrTypes'])}({', '.join(row['properties'])})"
    return f"the {row['type'].lower().replace('_', ' ')} {what} {row['name']!r} on {on}"


def _check_distinct(contents: Contents, index: Index) -> None:
    """The embedded engine compares keys as text, and also those that lack a part, so it is stricter than Neo4j."""
    if not index.unique:
        return
    if index.on_edges:
        members = [edge.values for edge in contents.edges if edge.relation == index.name]
    else:
        members = [node.values for node in contents.nodes.values() if index.name in node.labels]
    seen: set[tuple[str | None, ...]] = set()
    for plain, parsed, texts in members:
        given = plain | {item.key: text for item, text in zip(parsed, texts, strict=True)} if parsed else plain
        key = tuple(str(given[part]) if part in given else None for part in index.keys)
        if key in seen and any(key):
            raise InputError(
                f"nothing was copied: the embedded store would take two of {index.name} for the same, since their "
                f"{', '.join(index.keys)} must be unique and both read {', '.join(filter(None, key))}; change one"
            )
        seen.add(key)
