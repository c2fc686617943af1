"""Links that the graph lacks and the model finds likely."""

from collections.abc import Iterator

import numpy as np
import torch

from medkg.embeddings.placed import Placed
from medkg.embeddings.results import MissingLink
from medkg.embeddings.scoring import Scorer
from medkg.graph.schema import NodeKey


@torch.inference_mode()
def missing_links(
    placed: Placed, scorer: Scorer, key: NodeKey, relations: list[str], count: int
) -> Iterator[MissingLink]:
    """For each relation and direction that nodes of this label have, the best links to nodes of a fitting label."""
    trained, graph = placed.trained, placed.graph
    node = graph.ids[key]
    for name in relations:
        joined = placed.joined[graph.relations.index(name)]
        for inverse, fitting in enumerate(side[placed.label_ids[node]] for side in (joined, joined.T)):
            if not fitting.any():
                continue
            wanted = fitting[placed.label_ids]
            wanted[graph.incoming(node, name)[:, 0] if inverse else graph.outgoing(node, name)[:, 2]] = False
            wanted[node] = False
            relation = trained.relations.index(name) + inverse * len(trained.relations)
            candidates = scorer.candidates(relation)
            others = placed.nodes[candidates.cpu().numpy()]
            if not len(free := np.flatnonzero((others >= 0) & wanted[others])):
                continue
            shares = scorer.scores(candidates.new_tensor([trained.ids[key]]), relation)[0, free].softmax(0)
            best = shares.topk(min(count, len(free)))
            for share, at in zip(best.values.tolist(), best.indices.tolist(), strict=True):
                other = graph.keys[others[free[at]]]
                head, tail = (other, key) if inverse else (key, other)
                yield MissingLink(head.label, head.name, name, tail.label, tail.name, round(share, 6))
