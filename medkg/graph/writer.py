"""Changing the stored graph: read what a change touches, merge in memory, write the difference in batches.

Since only the difference is written, running a stopped change again finishes it. Batches are ordered so that the
graph is whole between any two: nodes before their edges, and additions before removals.
"""

import uuid
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import orjson

from medkg.errors import StoreError, StoreUnavailableError
from medkg.graph import catalog, statements
from medkg.graph.merging import Contribution, Outcome, merge
from medkg.graph.portion import Portion, is_alias, read_named, read_portion
from medkg.graph.provenance import Properties
from medkg.graph.schema import FORMAT, NodeKey
from medkg.graph.store import Parameters, Store
from medkg.progress import Progress, silent

NODES_A_BATCH = 2000
EDGES_A_BATCH = 20_000
FANS_A_BATCH, EDGES_A_FAN = 5000, 16

_Groups = dict[tuple[str, ...], list[Any]]
_Commit = Callable[[str, Parameters], None]


def apply(
    store: Store,
    contributions: Sequence[Contribution],
    withdrawn: Collection[str] = (),
    *,
    dry_run: bool = False,
    progress: Progress = silent,
) -> Outcome:
    """Drop what the `withdrawn` sources gave and add the contributions. A dry run only counts."""
    nodes = {key for given in contributions for key in given.nodes}
    edges = [key for given in contributions for key in given.edges]
    retracted = [key for given in contributions for key in given.retractions]
    labels = {key.label for key in nodes}

    def plan() -> tuple[Portion, Outcome]:
        heads = {NodeKey(*key[:2]) for key in retracted}
        wanted = edges + [key for key in retracted if not is_alias(key)]
        before = read_portion(store, catalog.owned_labels(store), nodes | heads, wanted, withdrawn)
        return before, merge(before, withdrawn, contributions)

    with store.held():
        catalog.check_room(store, labels, {key.relation for key in edges})
        if dry_run:
            return plan()[1]
        with _sole_writer(store, labels) as commit:
            before, outcome = plan()
            _write_additions(store, commit, before, outcome.after, progress)
            outcome.removed.nodes -= _write_removals(store, commit, before, outcome.after, progress)
        return outcome


def set_vectors(store: Store, vectors: dict[NodeKey, list[float]], progress: Progress = silent) -> int:
    """Write `embedding` on the nodes of medkg's labels, and return how many those are.

    A vector is derived data, so it has no source and keeps no node alive.
    """
    with store.held():
        owned = catalog.owned_labels(store)
        groups: _Groups = defaultdict(list)
        for (label, name), vector in vectors.items():
            if label in owned:
                groups[label,].append((name, {"embedding": vector}))
        if not groups:
            raise StoreError("medkg did not load this graph, so it will not write to it")
        with _sole_writer(store, set()) as commit:
            _send(commit, "Writing vectors", statements.update_nodes, groups, NODES_A_BATCH, progress)
        for (label,), rows in groups.items():
            store.index_vectors(label, len(rows[0][1]["embedding"]))
    return sum(map(len, groups.values()))


@contextmanager
def _sole_writer(store: Store, labels: set[str]) -> Iterator[_Commit]:
    """Mark the graph as being changed by this call. A later writer takes the mark, and then this one stops.

    So a killed load blocks nobody, and two loads never write from differing views of the graph.
    """
    for constraint in (*statements.INTERNAL_CONSTRAINTS, *map(statements.unique_names, sorted(labels))):
        try:
            store.write(constraint)
        except StoreUnavailableError:
            raise
        except StoreError as error:
            raise StoreError(f"nothing was loaded, because the store refused `{constraint}`: {error}") from error
    writer = uuid.uuid4().hex
    owned = sorted(labels.union(catalog.owned_labels(store)))
    store.write(statements.BEGIN_WRITING, {"format": FORMAT, "labels": owned, "writer": writer})

    def commit(query: str, parameters: Parameters) -> None:
        with store.transaction() as run:
            if run(statements.CONFIRM_WRITER, {"format": FORMAT}) != [{"writer": writer}]:
                raise StoreError("another load or unload began on this graph; repeat this command when it has ended")
            run(query, parameters)

    yield commit
    commit(statements.END_WRITING, {"labels": sorted(catalog.count_nodes(store).keys() & owned)})


def _write_additions(store: Store, commit: _Commit, before: Portion, after: Portion, progress: Progress) -> None:
    created: _Groups = defaultdict(list)
    updated: _Groups = defaultdict(list)
    for node, new in after.nodes.items():
        if (old := before.nodes.get(node)) is None:
            old = {"sources": new["sources"]}
            created[node[:1]].append((node.name, new["sources"]))
        if old != new:
            updated[node[:1]].append((node.name, _changes(old, new)))
    _send(commit, "Adding nodes", statements.create_nodes, created, EDGES_A_BATCH, progress)
    retractions = [
        (_json(key), retracted.sources, _json(retracted.held))
        for key, retracted in after.retractions.items()
        if before.retractions.get(key) != retracted
    ]
    _send(commit, "Retracting", lambda: statements.PUT_RETRACTIONS, {(): retractions}, NODES_A_BATCH, progress)
    _write_edges(store, commit, before, after, progress)
    # Texts come last: the embedded engine rewrites a node when its edges change, and a small one is quicker.
    _send(commit, "Describing nodes", statements.update_nodes, updated, NODES_A_BATCH, progress)


def _write_edges(store: Store, commit: _Commit, before: Portion, after: Portion, progress: Progress) -> None:
    fans: _Groups = defaultdict(list)
    created: _Groups = defaultdict(list)
    updated: _Groups = defaultdict(list)
    for edge, new in after.edges.items():
        head_label, head, relation, tail_label, tail = edge
        types, old = (head_label, relation, tail_label), before.edges.get(edge)
        if old is None and len(new) == 1 and "sources" in new:
            rows = fans[types]
            if rows and rows[-1][0] == head and rows[-1][2] == new["sources"] and len(rows[-1][1]) < EDGES_A_FAN:
                rows[-1][1].append(tail)
            else:
                rows.append((head, [tail], new["sources"]))
        elif old is None:
            created[types].append((head, tail, new))
        elif old != new:
            updated[types].append((head, tail, old.get("sources", []), _changes(old, new)))
    _send(commit, "Adding edges", statements.create_fans, _by_id(store, fans), FANS_A_BATCH, progress)
    _send(commit, "Adding edges with properties", statements.create_edges, created, EDGES_A_BATCH, progress)
    _send(commit, "Updating edges", statements.update_edges, updated, EDGES_A_BATCH, progress)


def _by_id(store: Store, fans: _Groups) -> _Groups:
    """Fans by relation, with the store's ids for names, so that each node is looked up once and not once an edge."""
    names: dict[str, set[str]] = defaultdict(set)
    for (head_label, _, tail_label), rows in fans.items():
        names[head_label].update(head for head, _, _ in rows)
        names[tail_label].update(*(tails for _, tails, _ in rows))
    ids = {
        label: {row["name"]: row["id"] for row in read_named(store, statements.node_ids(label), list(group))}
        for label, group in names.items()
    }
    if any(len(ids[label]) < len(group) for label, group in names.items()):
        raise StoreError("another client removed nodes during this load; repeat the command")
    numbered: _Groups = defaultdict(list)
    for (head_label, relation, tail_label), rows in fans.items():
        head_ids, tail_id = ids[head_label], ids[tail_label].__getitem__
        numbered[relation,] += [(head_ids[head], list(map(tail_id, tails)), sources) for head, tails, sources in rows]
    return numbered


def _write_removals(store: Store, commit: _Commit, before: Portion, after: Portion, progress: Progress) -> int:
    """Returns the number of nodes that were spared, because an edge made in Cypher still needs them."""
    edges: _Groups = defaultdict(list)
    for edge, old in before.edges.items():
        if edge not in after.edges:
            edges[edge.head_label, edge.relation, edge.tail_label].append(
                (edge.head, edge.tail, old.get("sources", []))
            )
    _send(commit, "Removing edges", statements.delete_edges, edges, EDGES_A_BATCH, progress)

    lifted = [_json(key) for key in before.retractions if key not in after.retractions]
    _send(commit, "Lifting retractions", lambda: statements.DELETE_RETRACTIONS, {(): lifted}, NODES_A_BATCH, progress)

    nodes: _Groups = defaultdict(list)
    spared: _Groups = {}
    for node in before.nodes:
        if node not in after.nodes:
            nodes[node[:1]].append(node.name)
    for (label,), names in nodes.items():
        needed = {row["name"] for row in read_named(store, statements.connected_nodes(label), names)}
        spared[label,] = [(name, _changes(before.nodes[NodeKey(label, name)], {})) for name in needed]
        names[:] = [name for name in names if name not in needed]
    _send(commit, "Updating nodes", statements.update_nodes, spared, NODES_A_BATCH, progress)
    _send(commit, "Removing nodes", statements.delete_nodes, nodes, NODES_A_BATCH, progress)
    return sum(map(len, spared.values()))


def _send(
    commit: _Commit, stage: str, statement: Callable[..., str], groups: _Groups, size: int, progress: Progress
) -> None:
    done, total = 0, sum(map(len, groups.values()))
    for types, rows in groups.items():
        for start in range(0, len(rows), size):
            batch = rows[start : start + size]
            commit(statement(*types), {"rows": batch})
            done += len(batch)
            progress(stage, done, total)


def _changes(old: Properties, new: Properties) -> Properties:
    """The map for `SET +=`, in which null removes a property."""
    return dict.fromkeys(old.keys() - new.keys()) | {key: value for key, value in new.items() if old.get(key) != value}


def _json(value: Any) -> str:
    return orjson.dumps(tuple(value) if isinstance(value, tuple) else value, default=str).decode()
