"""Copying a graph, whole, into an empty store.

Until the last batch the target holds a mark, with which medkg refuses to use it. The mark counts what the copy has
written, so that a repeated copy erases its own remains and never what someone else has added.
"""

import uuid
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from medkg.errors import InputError, StoreError
from medkg.graph import catalog, statements
from medkg.graph.bulk import collector_paused
from medkg.graph.contents import Contents, read_contents
from medkg.graph.schema import INTERNAL_PREFIX
from medkg.graph.store import Row, Run, Store
from medkg.graph.writer import EDGES_A_BATCH, EDGES_A_FAN, FANS_A_BATCH, NODES_A_BATCH
from medkg.progress import Progress

_Groups = dict[str, list[Any]]
"""Rows by the statement that takes them."""


@dataclass(frozen=True)
class CopyReport:
    nodes: int
    """Without medkg's own."""
    edges: int
    left_out: list[str]
    """Indexes of kinds that only one engine has."""


@dataclass(frozen=True)
class _Plan:
    """Nodes are numbered as in the source."""

    schema: list[str]
    blanks: _Groups
    fans: _Groups
    edges: _Groups
    fillings: _Groups


@collector_paused()
def copy(source: Store, target: Store, progress: Progress, remedy: str) -> CopyReport:
    """`remedy` is what to tell the user if the target is not empty."""
    if source.revision() == target.revision():
        raise InputError("the target is the source")
    _remains(target, remedy)
    progress("Reading the graph", 0, 1)
    contents = read_contents(source)
    progress("Reading the graph", 1, 1)
    internal = sum(any(x.startswith(INTERNAL_PREFIX) for x in node.labels) for node in contents.nodes.values())
    if not contents.nodes or [node.labels for node in contents.nodes.values()] == [(statements.HEADER,)]:
        raise InputError("the workspace's graph is empty; --home and --graph choose the graph to copy from")
    plan = _plan(contents)
    edges = len(contents.edges) + sum(len(fan.tails) for fan in contents.fans)

    with target.held():
        labels = {label for node in contents.nodes.values() for label in node.labels}
        relations = {edge.relation for edge in contents.edges} | {fan.relation for fan in contents.fans}
        catalog.check_types(target, labels, relations)
        writing = _Writing(target, _remains(target, remedy), progress)
        writing.erase()
        writing.write(plan)
        for label, dimension in contents.vectors.items():
            target.index_vectors(label, dimension)
        if _size(target) != len(contents.nodes) + edges:
            raise StoreError("another client changed the target during the copy, which stays marked as unfinished")
        writing.finish()
    return CopyReport(len(contents.nodes) - internal, edges, contents.left_out)


def _size(store: Store) -> int:
    rows = store.read(statements.COUNT_NODES) + store.read(statements.COUNT_EDGES)
    return sum(row["count"] for row in rows if row.get("labels") != [statements.COPY])


def _remains(target: Store, remedy: str) -> int | None:
    """How many nodes and edges a stopped copy has left, or None for an empty target. Refuses any other."""
    with target.held():
        header, size = target.read(statements.READ_HEADER)[0], _size(target)
        if header["copied"] is None:
            catalog.owned_labels(target)
    # Unloading every source leaves the header.
    if size != (int(header["found"]) if header["copied"] is None else header["copied"]):
        raise StoreError(f"the target holds other data, so nothing was copied; {remedy}")
    return None if header["copied"] is None else size


def _plan(contents: Contents) -> _Plan:
    """Makes every statement, so that a name which cannot be written is refused before the first."""
    blanks, fans, edges, fillings = (defaultdict[Any, list[Any]](list) for _ in range(4))
    for number, (labels, (plain, parsed, texts)) in contents.nodes.items():
        blanks[labels].append(number)
        fillings[parsed].append([number, plain, texts])
    for head, relation, tails, sources in contents.fans:
        fans[relation] += [[head, tails[at : at + EDGES_A_FAN], sources] for at in range(0, len(tails), EDGES_A_FAN)]
    for head, relation, tail, (plain, parsed, texts) in contents.edges:
        edges[relation, parsed].append([head, plain, texts, tail])
    try:
        return _Plan(
            [statements.create_index(i.name, i.keys, on_edges=i.on_edges, unique=i.unique) for i in contents.indexes],
            {statements.create_blank_nodes(labels): rows for labels, rows in blanks.items()},
            {statements.create_fans(relation): rows for relation, rows in fans.items()},
            {statements.create_edges_by_id(*kind): rows for kind, rows in edges.items()},
            {statements.fill_nodes(parsed): rows for parsed, rows in fillings.items()},
        )
    except InputError as error:
        raise InputError(f"nothing was copied: {error}") from None


class _Writing:
    """One copy's hold on the target. A later copy takes the mark, and then this one stops."""

    def __init__(self, target: Store, remains: int | None, progress: Progress) -> None:
        self._target, self._progress = target, progress
        self._writer, self._remains = uuid.uuid4().hex, remains or 0
        with target.transaction() as run:
            for statement in (
                (statements.DELETE_HEADER, statements.BEGIN_COPY) if remains is None else (statements.TAKE_COPY,)
            ):
                run(statement, {"writer": self._writer})

    def erase(self) -> None:
        done = 0
        for statement in statements.ERASE if self._remains else ():
            count = EDGES_A_BATCH
            while count == EDGES_A_BATCH:
                with self._target.transaction() as run:
                    count = run(statement, {"limit": EDGES_A_BATCH})[0]["count"]
                    self._confirm(run, -count)
                done += count
                self._progress("Erasing an unfinished copy", done, self._remains)

    def write(self, plan: _Plan) -> None:
        for statement in plan.schema:
            self._target.write(statement)
        ids: dict[int, str] = {}
        for statement, batch in self._batches("Copying nodes", plan.blanks, EDGES_A_BATCH):
            ids |= {row["row"]: row["id"] for row in self._commit(statement, batch, len(batch))}
        for statement, batch in self._batches("Copying edges", plan.fans, FANS_A_BATCH):
            rows = [(ids[head], [ids[tail] for tail in tails], sources) for head, tails, sources in batch]
            self._commit(statement, rows, sum(len(tails) for _, tails, _ in batch))
        for statement, batch in self._batches("Copying edges with properties", plan.edges, EDGES_A_BATCH):
            self._commit(statement, [(ids[head], *values, ids[tail]) for head, *values, tail in batch], len(batch))
        # As in a load, texts come last, since the embedded engine rewrites a node when its edges change.
        for statement, batch in self._batches("Copying properties", plan.fillings, NODES_A_BATCH):
            self._commit(statement, [(ids[node], *values) for node, *values in batch], 0)

    def finish(self) -> None:
        self._commit(statements.END_COPY, [], 0)

    def _batches(self, stage: str, groups: _Groups, size: int) -> Iterator[tuple[str, list[Any]]]:
        done, total = 0, sum(map(len, groups.values()))
        for statement, rows in groups.items():
            for start in range(0, len(rows), size):
                yield statement, (batch := rows[start : start + size])
                done += len(batch)
                self._progress(stage, done, total)

    def _commit(self, statement: str, rows: list[Any], count: int) -> list[Row]:
        with self._target.transaction() as run:
            self._confirm(run, count)
            return run(statement, {"rows": rows})

    def _confirm(self, run: Run, count: int) -> None:
        if run(statements.CONFIRM_COPY, {"count": count}) != [{"writer": self._writer}]:
            raise StoreError("another copy to this target began; let it end")
