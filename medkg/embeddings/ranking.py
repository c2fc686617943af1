"""Link prediction: filtered ranks among all nodes, in both directions, with ties averaged."""

from collections.abc import Iterator

import torch
from torch import Tensor

from medkg.embeddings.index import TripleIndex, locate
from medkg.embeddings.scoring import Scorer

_SCORES_A_CHUNK = {"cpu": 1 << 21, "cuda": 1 << 27}


def chunks(scorer: Scorer, queries: TripleIndex) -> Iterator[tuple[int, Tensor, Tensor]]:
    """A relation, its candidates, and rows of `queries` that have it and are few enough to score at once."""
    device = queries.keys.device
    counts = queries.relation.bincount().tolist()
    for relation, rows in enumerate(torch.arange(2 * queries.size, device=device).split(counts)):
        if len(rows):
            candidates = scorer.candidates(relation)
            for part in rows.split(max(_SCORES_A_CHUNK.get(device.type, 1 << 21) // len(candidates), 64)):
                yield relation, candidates, part


@torch.inference_mode()
def ranks(scorer: Scorer, queries: TripleIndex, known: TripleIndex) -> Tensor:
    """The rank of each entry of `queries`. `known` holds every true triple once, the queries included.

    Among n competitors, a tail's mean rank over its ties is 1 + (n + Σ sign(competitor − tail)) / 2.
    """
    result = torch.empty(2 * queries.size, dtype=torch.float64, device=queries.keys.device)
    for relation, candidates, part in chunks(scorer, queries):
        scores = scorer.scores(queries.head[part], relation)
        column, inside = locate(candidates, queries.tail[part])
        own = scores.gather(1, column.unsqueeze(1)).masked_fill_(~inside.unsqueeze(1), -torch.inf)
        signs = scores.sub_(own).sign_()
        rows, tails = known.tails_of(queries.keys[part])
        columns, listed = locate(candidates, tails)
        signs[rows[listed], columns[listed]] = 0
        competitors = known.nodes - rows.bincount(minlength=len(part))
        outside = known.nodes - len(candidates) - rows[~listed].bincount(minlength=len(part))
        result[part] = 1 + (competitors + signs.sum(1).double() - outside * inside) / 2
    return result


def metrics(ranked: Tensor) -> dict[str, float]:
    hits = {f"hits@{k}": (ranked <= k).double().mean().item() for k in (1, 3, 10)}
    return {"mrr": ranked.reciprocal().mean().item(), **hits, "mean_rank": ranked.mean().item()}
