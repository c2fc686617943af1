"""Short paths between sets of nodes, for many pairs of sets at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from medkg.graph.snapshot import Ids, Snapshot

MAX_HOPS = 3
_STEPS_AT_ONCE = 1 << 20
# With three hops, the steps out of a hub would outnumber all others, and lead to nothing in particular.
_WIDEST_DETOUR = 100


@dataclass(frozen=True)
class Paths:
    """A row a path. A path may take an edge in either direction, and meets no node twice."""

    owners: Ids
    """Which pair of sets each path joins."""
    nodes: Ids
    """[paths, hops + 1], from source to target, and then -1."""
    edges: Ids
    """[paths, hops]: rows of `Snapshot.edges`, and then -1."""

    def __len__(self) -> int:
        return len(self.owners)

    @property
    def lengths(self) -> Ids:
        return np.asarray((self.edges >= 0).sum(1), np.int64)

    @property
    def targets(self) -> Ids:
        return self.nodes[np.arange(len(self)), self.lengths]

    def take(self, rows: Ids) -> Self:
        return type(self)(self.owners[rows], self.nodes[rows], self.edges[rows])


class PathFinder:
    def __init__(self, snapshot: Snapshot) -> None:
        self._count = count = len(snapshot.nodes)
        heads, tails = snapshot.edges[:, 0], snapshot.edges[:, 2]
        steps = np.concatenate([heads * count + tails, tails * count + heads])
        order = np.argsort(steps)
        self._steps, self._edges = steps[order], order % max(len(heads), 1)
        """Each edge in both directions, as node * count + neighbour in ascending order; and the edge that each is."""
        self._degrees = snapshot.degrees
        self._starts = np.concatenate([[0], self._degrees.cumsum()])
        self._costs = np.append(np.log1p(self._degrees), 0)

    def find(
        self, sources: Sequence[Sequence[int]], targets: Sequence[Sequence[int]], hops: int = 2, cap: int | None = None
    ) -> Paths:
        """The paths of up to `hops` edges from each set of sources to its set of targets, most specific first.

        A node that is in both sets is a path of length 0. A path is the more specific, the smaller the product of its
        nodes' degrees. `cap` keeps so many for each pair of sets, and makes no three-hop detour through a hub.
        """
        owners, starts, ends = _products(sources, targets)
        # A path is sought from its end of lower degree, so a hub at the other end costs only a binary search.
        turned = self._degrees[starts] > self._degrees[ends]
        near, far = np.where(turned, ends, starts), np.where(turned, starts, ends)
        work = (self._degrees[near] * (_WIDEST_DETOUR if hops > 2 else 1)).cumsum() // _STEPS_AT_ONCE
        cuts = np.unique(np.searchsorted(owners, owners[np.flatnonzero(np.diff(work)) + 1]))
        parts = []
        for first, last in pairwise([0, *cuts, len(owners)]):
            found = self._walks(np.arange(first, last), near, far, hops, cap is not None)
            paths = _joined([_laid_out(*walk, turned, owners, hops) for walk in found])
            parts.append(self._best(paths, cap))
        return _joined(parts)

    def _walks(self, pairs: Ids, near: Ids, far: Ids, hops: int, capped: bool) -> Iterator[tuple[Ids, Ids, Ids]]:
        """For each length in turn: the pairs that a path joins, its nodes, and its edges."""
        same, pairs = pairs[near[pairs] == far[pairs]], pairs[near[pairs] != far[pairs]]
        yield same, near[same, None], np.empty((len(same), 0), np.int64)
        nodes, edges = near[pairs, None], np.empty((len(pairs), 0), np.int64)
        for length in range(1, hops + 1):
            if length > 1:
                last = nodes[:, -1]
                skipped = capped & (length > 2) & (self._degrees[last] > _WIDEST_DETOUR)
                rows, steps = ranges(self._starts[last], np.where(skipped, 0, self._degrees[last]))
                reached = self._steps[steps] % self._count
                new = (reached != far[pairs[rows]]) & (nodes[rows] != reached[:, None]).all(1)
                rows, pairs = rows[new], pairs[rows[new]]
                nodes = np.column_stack([nodes[rows], reached[new]])
                edges = np.column_stack([edges[rows], self._edges[steps[new]]])
            wanted = far[pairs] * self._count + nodes[:, -1]
            firsts = np.searchsorted(self._steps, wanted)
            hits = np.flatnonzero(self._steps.take(firsts, mode="clip") == wanted) if len(self._steps) else firsts[:0]
            rows, steps = ranges(firsts[hits], np.searchsorted(self._steps, wanted[hits], "right") - firsts[hits])
            rows = hits[rows]
            yield (
                pairs[rows],
                np.column_stack([nodes[rows], far[pairs[rows]]]),
                np.column_stack([edges[rows], self._edges[steps]]),
            )

    def _best(self, paths: Paths, cap: int | None) -> Paths:
        costs = self._costs[paths.nodes].sum(1).round(9)
        order = np.lexsort((*paths.edges.T, paths.nodes[:, 0], costs, paths.owners))
        if cap is not None:
            owners = paths.owners[order]
            order = order[np.arange(len(order)) - np.searchsorted(owners, owners) < cap]
        return paths.take(order)


def ranges(starts: Ids, counts: Ids) -> tuple[Ids, Ids]:
    """Every position in some ranges, after the number of its range."""
    rows = np.repeat(np.arange(len(counts)), counts)
    return rows, np.arange(len(rows)) + (starts - counts.cumsum() + counts)[rows]


def _products(sources: Sequence[Sequence[int]], targets: Sequence[Sequence[int]]) -> tuple[Ids, Ids, Ids]:
    """Each source with each of its targets, after the number of their pair of sets."""
    left, right = (np.fromiter(chain.from_iterable(sets), np.int64) for sets in (sources, targets))
    lefts, rights = (np.fromiter(map(len, sets), np.int64) for sets in (sources, targets))
    owners = np.repeat(np.arange(len(lefts)), lefts)
    rows, positions = ranges((rights.cumsum() - rights)[owners], rights[owners])
    return owners[rows], left[rows], right[positions]


def _laid_out(pairs: Ids, nodes: Ids, edges: Ids, turned: NDArray[np.bool_], owners: Ids, hops: int) -> Paths:
    spare = np.full((len(pairs), hops - edges.shape[1]), -1)
    nodes, edges = (np.hstack([np.where(turned[pairs, None], part[:, ::-1], part), spare]) for part in (nodes, edges))
    return Paths(owners[pairs], nodes, edges)


def _joined(parts: list[Paths]) -> Paths:
    return Paths(*(np.concatenate([getattr(part, name) for part in parts]) for name in ("owners", "nodes", "edges")))
