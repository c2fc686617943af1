"""Changing the stored graph: read what a change touches, merge in memory, write the difference in batches.

Since only the difference is written, running a stopped change again finishes it. Batches are ordered so that the
graph is whole between any two: nodes are made before their edges, and removed after them.
"""

import uuid
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, groupby
from operator import countOf
from typing import TYPE_CHECKING, Any

import orjson

from medkg.errors import StoreError, StoreUnavailableError
from medkg.graph import catalog, statements
from medkg.graph.merging import Contribution, Outcome, merge
from medkg.graph.portion import Portion, is_alias, read_named, read_portion, sole_edges
from medkg.graph.provenance import Properties
from medkg.graph.schema import FORMAT, NodeKey
from medkg.graph.store import Parameters, Store
from medkg.progress import Progress, silent

if TYPE_CHECKING:
    from numpy.typing import NDArray

NODES_A_BATCH = 2000
EDGES_A_BATCH = 20_000
FANS_A_BATCH, EDGES_A_FAN = 5000, 16

_Groups = dict[tuple[str, ...], list[Any]]
_Fans = dict[tuple[str, ...], dict[tuple[str, ...], list[str]]]
"""Names of tails: by head label, relation and tail label, and then by the head's name and the sources."""
_Commit = Callable[[str, Parameters], None]
_Sole = dict[str, dict[str, int]]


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

    def plan(owned: Collection[str]) -> tuple[Portion, Outcome, _Sole]:
        heads = {NodeKey(*key[:2]) for key in retracted}
        wanted = edges + [key for key in retracted if not is_alias(key)]
        before = read_portion(store, owned, nodes | heads, wanted, withdrawn, sole=bool(contributions))
        outcome = merge(before, withdrawn, contributions)
        # With nothing to add, the edges that only a withdrawn source gave all go, so they need not be read.
        sole = {source: sole_edges(store, owned, source) for source in (() if contributions else withdrawn)}
        for source, counts in sole.items():
            outcome.removed.edges += sum(counts.values()) - countOf(before.edges.values(), {"sources": [source]})
        return before, outcome, sole

    with store.held():
        if contributions:
            catalog.check_room(store, labels, {key.relation for key in edges})
        if dry_run:
            return plan(catalog.owned_labels(store))[1]
        sources = {*withdrawn, *(given.source for given in contributions)}
        with _sole_writer(store, labels, sorted(sources)) as (commit, owned):
            before, outcome, sole = plan(owned)
            updated = _add_nodes(commit, before, outcome.after, progress)
            _put_retractions(commit, before, outcome.after, progress)
            _write_edges(store, commit, before, outcome.after, progress)
            _remove_edges(commit, before, outcome.after, sole, progress)
            # After the edges: the embedded engine rewrites a node when its edges change, and a small one is quicker.
            _send(commit, "Describing nodes", statements.update_nodes, updated, NODES_A_BATCH, progress)
            outcome.removed.nodes -= _remove_rest(store, commit, before, outcome.after, progress)
        return outcome


def set_vectors(store: Store, keys: Sequence[NodeKey], vectors: "NDArray[Any]", progress: Progress = silent) -> int:
    """Write `embedding` on the nodes of medkg's labels, and return how many those are.

    A vector is derived data, so it has no source and keeps no node alive.
    """
    with store.held():
        owned = catalog.owned_labels(store)
        groups: _Groups = defaultdict(list)
        for (label, name), vector in zip(keys, vectors, strict=True):
            if label in owned:
                groups[label,].append((name, vector))
        if not groups:
            raise StoreError("medkg did not load this graph, so it will not write to it")
        with _sole_writer(store, set(), []) as (commit, _):

            def listed(query: str, batch: Parameters) -> None:
                # As lists, vectors take eight times the memory, so only one batch at a time is made so.
                commit(query, {"rows": [(name, {"embedding": vector.tolist()}) for name, vector in batch["rows"]]})

            _send(listed, "Writing vectors", statements.update_nodes, groups, NODES_A_BATCH, progress)
        for (label,) in groups:
            store.index_vectors(label, vectors.shape[1])
    return sum(map(len, groups.values()))


@contextmanager
def _sole_writer(store: Store, labels: set[str], sources: list[str]) -> Iterator[tuple[_Commit, list[str]]]:
    """Mark the graph as being changed by this call. A later writer takes the mark, and then this one stops.

    So a killed load blocks nobody, and two loads never write from differing views of the graph. The sources stand
    as unfinished until the block ends well. Gives the function that commits a batch, and medkg's labels.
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
    store.write(statements.BEGIN_WRITING, {"format": FORMAT, "labels": owned, "writer": writer, "sources": sources})

    def commit(query: str, parameters: Parameters) -> None:
        with store.transaction() as run:
            if run(statements.CONFIRM_WRITER, {"format": FORMAT}) != [{"writer": writer}]:
                raise StoreError("another load or unload began on this graph; repeat this command when it has ended")
            run(query, parameters)

    yield commit, owned
    commit(statements.END_WRITING, {"labels": sorted(catalog.count_nodes(store).keys() & owned), "sources": sources})


def _add_nodes(commit: _Commit, before: Portion, after: Portion, progress: Progress) -> _Groups:
    """Creates them bare, and returns the changes that are left to make to nodes."""
    created: _Groups = defaultdict(list)
    updated: _Groups = defaultdict(list)
    for node, new in after.nodes.items():
        if (old := before.nodes.get(node)) is None:
            old = {"sources": new["sources"]}
            created[node[:1]].append((node.name, new["sources"]))
        if old != new:
            updated[node[:1]].append((node.name, _changes(old, new)))
    _send(commit, "Adding nodes", statements.create_nodes, created, EDGES_A_BATCH, progress)
    return updated


def _put_retractions(commit: _Commit, before: Portion, after: Portion, progress: Progress) -> None:
    retractions = [
        (_json(key), retracted.sources, _json(retracted.held))
        for key, retracted in after.retractions.items()
        if before.retractions.get(key) != retracted
    ]
    _send(commit, "Retracting", lambda: statements.PUT_RETRACTIONS, {(): retractions}, NODES_A_BATCH, progress)


def _write_edges(store: Store, commit: _Commit, before: Portion, after: Portion, progress: Progress) -> None:
    fans: _Fans = defaultdict(lambda: defaultdict(list))
    created: _Groups = defaultdict(list)
    updated: _Groups = defaultdict(list)
    for edge, new in after.edges.items():
        head_label, head, relation, tail_label, tail = edge
        types, old = (head_label, relation, tail_label), before.edges.get(edge)
        if old is None and len(new) == 1 and "sources" in new:
            fans[types][head, *new["sources"]].append(tail)
        elif old is None:
            created[types].append((head, tail, new))
        elif old != new:
            updated[types].append((head, tail, old.get("sources", []), _changes(old, new)))
    _send(commit, "Adding edges", statements.create_fans, _by_id(store, fans), FANS_A_BATCH, progress)
    _send(commit, "Adding edges with properties", statements.create_edges, created, EDGES_A_BATCH, progress)
    _send(commit, "Updating edges", statements.update_edges, updated, EDGES_A_BATCH, progress)


def _by_id(store: Store, fans: _Fans) -> _Groups:
    """Fans by relation, with the store's ids for names, so that each node is looked up once and not once an edge."""
    names: dict[str, set[str]] = defaultdict(set)
    for (head_label, _, tail_label), rows in fans.items():
        names[head_label].update(key[0] for key in rows)
        names[tail_label].update(*rows.values())
    ids = {
        label: {row["name"]: row["id"] for row in read_named(store, statements.node_ids(label), list(group))}
        for label, group in names.items()
    }
    if any(len(ids[label]) < len(group) for label, group in names.items()):
        raise StoreError("another client removed nodes during this load; repeat the command")
    numbered: _Groups = defaultdict(list)
    for (head_label, relation, tail_label), rows in fans.items():
        head_ids, tail_id = ids[head_label], ids[tail_label].__getitem__
        # In order of id, which is near the order on disk, so that a batch changes few pages.
        numbered[relation,] += sorted(
            (head_ids[head], list(map(tail_id, tails[start : start + EDGES_A_FAN])), sources)
            for (head, *sources), tails in rows.items()
            for start in range(0, len(tails), EDGES_A_FAN)
        )
    return numbered


def _remove_edges(commit: _Commit, before: Portion, after: Portion, sole: _Sole, progress: Progress) -> None:
    for source, counts in sole.items():
        ends = dict(zip(counts, accumulate(counts.values()), strict=True))
        for _, group in groupby(ends.items(), lambda end: (end[1] - 1) // EDGES_A_BATCH):
            heads = [head for head, _ in group]
            commit(statements.DELETE_SOLE_EDGES, {"rows": heads, "source": source})
            progress("Removing edges", ends[heads[-1]], next(reversed(ends.values())))
    edges: _Groups = defaultdict(list)
    for edge, old in before.edges.items():
        if edge not in after.edges:
            edges[edge.head_label, edge.relation, edge.tail_label].append(
                (edge.head, edge.tail, old.get("sources", []))
            )
    _send(commit, "Removing edges by name", statements.delete_edges, edges, EDGES_A_BATCH, progress)


def _remove_rest(store: Store, commit: _Commit, before: Portion, after: Portion, progress: Progress) -> int:
    """Returns the number of nodes that were spared, because an edge made in Cypher still needs them."""
    lifted = [_json(key) for key in before.retractions if key not in after.retractions]
    _send(commit, "Lifting retractions", lambda: statements.DELETE_RETRACTIONS, {(): lifted}, NODES_A_BATCH, progress)

    nodes: _Groups = defaultdict(list)
    spared: _Groups = {}
    for node in before.nodes:
        if node not in after.nodes:
            nodes[node[:1]].append(node.name)
    for (label,), names in nodes.items():
        needed = {row["name"] for row in read_named(store, statements.connected_nodes(label), names)}
        spared[label,] = [(name, dict.fromkeys([*before.nodes[NodeKey(label, name)], "embedding"])) for name in needed]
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
