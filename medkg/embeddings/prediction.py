"""Links that the graph lacks and the model finds likely."""

from collections.abc import Iterator

import torch

from medkg.embeddings.results import MissingLink
from medkg.embeddings.scoring import Scorer
from medkg.embeddings.trained import Trained
from medkg.graph.schema import NodeKey
from medkg.graph.snapshot import Snapshot


@torch.inference_mode()
def missing_links(
    trained: Trained, scorer: Scorer, snapshot: Snapshot, key: NodeKey, relations: list[str], count: int
) -> Iterator[MissingLink]:
    """For each relation and direction that nodes of this label have, the best links to nodes of a fitting label."""
    node, labels = snapshot.ids[key], snapshot.nodes["label"].to_numpy()
    for name in relations:
        edges = snapshot.edges[snapshot.edges[:, 1] == snapshot.relations.index(name)]
        for inverse, (near, far) in enumerate([(0, 2), (2, 0)]):
            alike = edges[labels[edges[:, near]] == key.label]
            fitting, linked = set(labels[alike[:, far]]), {node, *alike[alike[:, near] == node, far].tolist()}
            relation = trained.relations.index(name) + inverse * len(trained.relations)
            candidates = scorer.candidates(relation)
            others = [trained.keys[candidate] for candidate in candidates.tolist()] if fitting else []
            # A node that has left the graph counts as linked, and so is left out.
            free = [at for at, o in enumerate(others) if o.label in fitting and snapshot.ids.get(o, node) not in linked]
            if not free:
                continue
            shares = scorer.scores(candidates.new_tensor([trained.ids[key]]), relation)[0, free].softmax(0)
            best = shares.topk(min(count, len(free)))
            for share, at in zip(best.values.tolist(), best.indices.tolist(), strict=True):
                head, tail = (others[free[at]], key) if inverse else (key, others[free[at]])
                yield MissingLink(head.label, head.name, name, tail.label, tail.name, round(share, 6))
