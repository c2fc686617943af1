"""Triples in both directions, sorted so that the tails of any (relation, head) are one slice."""

import torch
from torch import Tensor

from medkg.graph.snapshot import Ids


class TripleIndex:
    """Relation `r + relations` is the inverse of `r`, so predicting a head is predicting a tail."""

    def __init__(self, triples: Ids, nodes: int, relations: int, device: torch.device) -> None:
        self.nodes, self.relations, self.size = nodes, relations, len(triples)
        heads, forward, tails = torch.tensor(triples, device=device).T
        heads, directed, tails = (
            torch.cat([heads, tails]),
            torch.cat([forward, forward + relations]),
            torch.cat([tails, heads]),
        )
        self.keys, order = (directed * nodes + heads).sort(stable=True)
        self.head, self.relation, self.tail = heads[order], directed[order], tails[order]
        self.edge = order % max(self.size, 1)
        """The row of `triples` that each entry came from."""

    def tails_of(self, keys: Tensor) -> tuple[Tensor, Tensor]:
        """For keys `relation * nodes + head`: pairs of a key's position and one of its tails."""
        starts = torch.searchsorted(self.keys, keys)
        counts = torch.searchsorted(self.keys, keys, right=True) - starts
        rows = torch.repeat_interleave(counts)
        shift = starts - (counts.cumsum(0) - counts)
        return rows, self.tail[torch.arange(len(rows), device=keys.device) + shift[rows]]

    def labels_reached(self, labels: Tensor) -> Tensor:
        """[2 * relations, labels]: whether a directed relation ever leads to a node of that label."""
        reached = torch.zeros(2 * self.relations, int(labels.max()) + 1, dtype=torch.bool, device=labels.device)
        reached[self.relation, labels[self.tail]] = True
        return reached


def locate(candidates: Tensor, nodes: Tensor) -> tuple[Tensor, Tensor]:
    """Each node's column among ascending candidates, and whether it is one of them."""
    columns = torch.searchsorted(candidates, nodes).clamp_(max=len(candidates) - 1)
    return columns, candidates[columns] == nodes
