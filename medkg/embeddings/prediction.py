"""Links that the graph lacks and the model finds likely."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from medkg.embeddings.placed import Placed
from medkg.embeddings.results import MissingLink
from medkg.embeddings.scoring import Scorer
from medkg.graph.schema import NodeKey
from medkg.graph.snapshot import Ids

_POOLS_KEPT = 64


class Predictor:
    def __init__(self, placed: Placed, scorer: Scorer) -> None:
        self._placed, self._scorer = placed, scorer
        self._pool = lru_cache(_POOLS_KEPT)(self._find_pool)

    @torch.inference_mode()
    def missing_links(self, key: NodeKey, relations: list[str], count: int) -> Iterator[MissingLink]:
        """For each relation and direction that nodes of this label have, the best links to nodes of a fitting label."""
        placed, trained, graph = self._placed, self._placed.trained, self._placed.graph
        node = graph.ids[key]
        for name, inverse in ((name, inverse) for name in relations for inverse in (False, True)):
            relation = trained.relations.index(name) + inverse * len(trained.relations)
            if (pool := self._pool(relation, int(placed.label_ids[node]))) is None:
                continue
            candidates, barred = pool
            linked = graph.incoming(node, name)[:, 0] if inverse else graph.outgoing(node, name)[:, 2]
            known = placed.rows[np.append(linked, node)]
            places = candidates.searchsorted(known).clip(max=len(candidates) - 1)
            scores = self._scorer.scores(barred.new_tensor([trained.ids[key]]), relation)[0]
            scores[barred] = scores[places[candidates[places] == known]] = -torch.inf
            best = scores.topk(min(count, len(scores)))
            shares = (best.values - scores.logsumexp(0)).exp()[best.values > -torch.inf]
            for share, at in zip(shares.tolist(), best.indices.tolist(), strict=False):
                other = trained.keys[candidates[at]]
                head, tail = (other, key) if inverse else (key, other)
                yield MissingLink(head.label, head.name, name, tail.label, tail.name, round(share, 6))

    def _find_pool(self, relation: int, label: int) -> tuple[Ids, Tensor] | None:
        """The scorer's candidates, and the places of those that have left the graph or whose label does not fit."""
        placed = self._placed
        inverse, forward = divmod(relation, len(placed.trained.relations))
        joined = placed.joined[placed.graph.relations.index(placed.trained.relations[forward])]
        if not (fitting := (joined.T if inverse else joined)[label]).any():
            return None
        candidates = self._scorer.candidates(relation)
        nodes = placed.nodes[rows := candidates.cpu().numpy()]
        barred = np.flatnonzero((nodes < 0) | ~fitting[placed.label_ids[nodes]])
        return (rows, torch.from_numpy(barred).to(candidates.device)) if len(barred) < len(rows) else None
