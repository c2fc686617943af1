"""A node's neighbourhood as a py2neo `Subgraph`. Nothing else in medkg imports py2neo."""

from typing import Any

from medkg.errors import InputError
from medkg.graph import catalog, statements
from medkg.graph.portion import read_named
from medkg.graph.store import Store


def neighbourhood(store: Store, name: str, label: str | None, hops: int, limit: int) -> Any:
    try:
        import py2neo
    except ModuleNotFoundError:
        raise InputError('this needs py2neo: pip install "medkg[py2neo]"') from None
    if hops < 0:
        raise InputError("hops must be 0 or more")
    with store.held():
        catalog.owned_labels(store)
        ids = list(_within(store, _centre(store, name, label), hops, limit))
        node_rows = list(read_named(store, statements.NODES_BY_ID, ids))
        edge_rows = list(read_named(store, statements.EDGES_FROM_IDS, ids))

    def filled(element: Any, properties: dict[str, Any]) -> Any:
        element.update(store.plain(properties))
        return element

    nodes = {row["id"]: filled(py2neo.Node(*row["labels"]), row["properties"]) for row in node_rows}
    edges = [
        filled(py2neo.Relationship(nodes[row["head"]], row["relation"], nodes[row["tail"]]), row["properties"])
        for row in edge_rows
        if row["tail"] in nodes
    ]
    return py2neo.Subgraph(nodes.values(), edges)


def _centre(store: Store, name: str, label: str | None) -> set[str]:
    rows = [row for row in store.read(statements.NODES_CALLED, {"name": name}) if not label or label in row["labels"]]
    if not rows:
        raise InputError(f"no {label or 'node'} is called {name!r}")
    if not label and len(rows) > 1:
        labels = ", ".join(sorted({found for row in rows for found in row["labels"]}))
        raise InputError(f"several nodes are called {name!r}; choose a label from {labels}")
    return {row["id"] for row in rows}


def _within(store: Store, reached: set[str], hops: int, limit: int) -> set[str]:
    newest = set(reached)
    for _ in range(hops):
        newest = {row["id"] for row in read_named(store, statements.NEIGHBOURS, list(newest))} - reached
        reached = reached | newest
        if len(reached) > limit:
            raise InputError(f"this neighbourhood has more than {limit:,} nodes; lower hops, or raise limit")
        if not newest:
            break
    return reached
