"""Which triples train a model, and which are held out to stop and to judge it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from medkg.errors import InputError
from medkg.graph.schema import UNTYPED, EdgeKey, NodeKey
from medkg.graph.snapshot import Ids, Snapshot

_HELD_SHARE = 0.04
_MIN_HELD, _MAX_HELD = 25, 2500


@dataclass(frozen=True)
class Split:
    """Rows of head, relation and tail."""

    train: Ids
    valid: Ids
    test: Ids


def hold_out(triples: Ids, seed: int, valid: Ids | None = None) -> Split:
    """Set aside validation and test triples whose nodes and relation still occur in training.

    With `valid` given, those are set aside instead, and there is no test set.
    """
    if not len(triples):
        raise InputError("the graph has no edges to train on; run `medkg load` first")
    none = triples[:0]
    if valid is not None:
        if not len(train := triples[~among(triples, valid)]):
            raise InputError("the validation file holds every edge of the graph, so none is left to train on")
        return Split(train, valid, none)
    size = min(int(len(triples) * _HELD_SHARE), _MAX_HELD)
    degree, uses = np.bincount(triples[:, [0, 2]].ravel()), np.bincount(triples[:, 1])
    held: list[int] = []
    for row in np.random.default_rng(seed).permutation(len(triples)):
        if len(held) == 2 * size:
            break
        head, relation, tail = triples[row]
        if head != tail and min(degree[head], degree[tail], uses[relation]) > 1:
            degree[[head, tail]] -= 1
            uses[relation] -= 1
            held.append(row)
    if len(held) < 2 * _MIN_HELD:
        return Split(triples, none, none)
    return Split(np.delete(triples, held, axis=0), triples[held[::2]], triples[held[1::2]])


def among(triples: Ids, others: Ids) -> NDArray[np.bool_]:
    """Which of the triples are also in `others`."""
    both = np.vstack([triples, others])
    return np.isin(_codes(triples, both), _codes(others, both))


def number(edges: Iterable[EdgeKey], ids: Mapping[NodeKey, int], relations: Sequence[str]) -> tuple[Ids, int]:
    """Distinct edges as rows of ids, and how many were left out because they name something unknown."""
    by_name: dict[str, int | None] = {}
    for key, node in ids.items():
        by_name[key.name] = None if key.name in by_name else node
    relation_ids = {name: at for at, name in enumerate(relations)}

    def find(label: str, name: str) -> int | None:
        # A file with no labels may still name a labelled node, if only one has that name.
        return ids.get(NodeKey(label, name), by_name.get(name) if label == UNTYPED else None)

    rows = [(find(*edge[:2]), relation_ids.get(edge.relation), find(*edge[3:])) for edge in edges]
    known = [row for row in rows if None not in row]
    return distinct(np.array(known, np.int64).reshape(-1, 3)), len(rows) - len(known)


def renumber(edges: Ids, snapshot: Snapshot, ids: Mapping[NodeKey, int], relations: Sequence[str]) -> Ids:
    """A snapshot's edges in a model's numbering, without those that the model cannot name."""
    nodes = np.array([ids.get(key, -1) for key in snapshot.keys], np.int64)
    types = np.array([relations.index(name) if name in relations else -1 for name in snapshot.relations], np.int64)
    rows = np.column_stack([nodes[edges[:, 0]], types[edges[:, 1]], nodes[edges[:, 2]]])
    return rows[np.flatnonzero((rows >= 0).all(axis=1))]


def distinct(*parts: Ids) -> Ids:
    """The triples of all parts, each once."""
    triples = np.vstack(parts)
    return triples[np.unique(_codes(triples, triples), return_index=True)[1]]


def _codes(triples: Ids, span: Ids) -> Ids:
    """One number a triple."""
    return np.asarray(np.ravel_multi_index(tuple(triples.T), tuple(span.max(axis=0, initial=0) + 1)))
