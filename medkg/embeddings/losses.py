"""The loss of one batch of directed triples. Negatives are shared by a chunk of queries, so scoring them is a matrix
product, and no batch × negatives × dimension tensor is made.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad, relu

from medkg.embeddings.index import locate
from medkg.embeddings.model import Inputs, MultimodalModel

_QUERIES_A_CHUNK = 2048
_ROWS_ROUNDED, _COLUMNS_ROUNDED = 128, 32
_NEVER = -1e4


class _Chunk(NamedTuple):
    """Consecutive queries whose relations have one pool of candidates, and the negatives that they share."""

    keys: Tensor
    relations: Tensor
    relation_of: Tensor
    """Each query's position in `relations`."""
    negatives: Tensor
    pool_size: int


class Objective:
    def __init__(self, model: MultimodalModel, inputs: Inputs, allowed: Tensor, labels: Tensor) -> None:
        self._model, self._inputs, self._index = model, inputs, inputs.index
        kinds, self._pool_of = allowed.unique(dim=0, return_inverse=True)
        self._pools = [kind[labels].nonzero().squeeze(1) for kind in kinds]

    def __call__(self, chosen: Tensor) -> Tensor:
        """The mean loss of the edges that `chosen` marks, each predicted in both directions."""
        model, index, dtype = self._model, self._index, self._inputs.dtype
        targets = chosen.index_select(0, index.edge)
        # An edge that is being predicted sends no message, in either direction.
        nodes, relations = model.nodes(self._inputs, (~targets).float()), model.relations()
        rows = targets.nonzero().squeeze(1)
        relation, tail = index.relation[rows], index.tail[rows]
        keys, query_of = index.keys[rows].unique_consecutive(return_inverse=True)
        query_relation = keys // index.nodes
        chunks = list(self._chunks(keys, query_relation))

        # One gather each for all that the batch needs, since every gather costs a full-size gradient.
        heads, tails, *others = _gather(nodes.combined(), [keys % index.nodes, tail, *(c.negatives for c in chunks)])
        scale = model.log_scale.exp().unsqueeze(1)
        terms = (model.interaction.tail_terms(nodes, relations) * scale).reshape(-1)
        places = ((c.relations * index.nodes + c.negatives.unsqueeze(1)).reshape(-1) for c in chunks)
        tail_terms, *other_terms = _gather(terms, [relation * index.nodes + tail, *places])

        of_query = {name: x.index_select(0, query_relation) for name, x in relations.items()}
        heads = heads if model.encoder else model.dropout(heads)
        queries = model.interaction.query(heads, of_query, nodes.multimodal is not None)
        queries = queries * scale.index_select(0, query_relation)
        right = (queries.index_select(0, query_of) * tails).sum(1) - tail_terms
        parts = queries.to(dtype).split([len(chunk.keys) for chunk in chunks])
        wrong = list(map(self._scores, chunks, parts, others, other_terms))
        if margin := model.settings.margin:
            return _margin_loss(right, query_of, wrong, margin)
        return _softmax_loss(right, query_of, wrong, chunks)

    def _chunks(self, keys: Tensor, relation: Tensor) -> Iterator[_Chunk]:
        wanted = self._model.settings.negatives
        pools, counts = self._pool_of[relation].unique_consecutive(return_counts=True)
        for number, group in zip(pools.tolist(), keys.split(counts.tolist()), strict=True):
            pool = self._pools[number]
            for part in group.split(_QUERIES_A_CHUNK):
                drawn = pool if len(pool) <= wanted else pool[_spread(len(pool), wanted, pool.device)]
                relations, relation_of = (part // self._index.nodes).unique_consecutive(return_inverse=True)
                yield _Chunk(part, relations, relation_of, drawn, len(pool))

    def _scores(self, chunk: _Chunk, queries: Tensor, others: Tensor, terms: Tensor) -> tuple[Tensor, Tensor]:
        """[queries, negatives] scores, less an offset for each query; and the offsets. A known tail is no negative."""
        terms = terms.view(len(chunk.negatives), -1)
        offsets = terms.detach().mean(0)  # Taken out so that bfloat16 keeps the digits that tell candidates apart.
        # A one-hot code for the relation picks its tail terms within the same product.
        code = torch.eye(len(chunk.relations), dtype=queries.dtype, device=queries.device)[chunk.relation_of]
        left, right = torch.cat([queries, code], 1), torch.cat([others, offsets - terms], 1).to(queries.dtype)
        # The CPU compiles and keeps a kernel for each shape that it multiplies, so shapes are rounded up to a few.
        spare_rows, spare_columns = -len(left) % _ROWS_ROUNDED, -left.shape[1] % _COLUMNS_ROUNDED
        scores = (pad(left, (0, spare_columns, 0, spare_rows)) @ pad(right, (0, spare_columns)).T)[: len(left)]
        rows, tails = self._index.tails_of(chunk.keys)
        columns, drawn = locate(chunk.negatives, tails)
        scores.detach()[rows[drawn], columns[drawn]] = _NEVER
        return scores, -offsets[chunk.relation_of]


def _gather(table: Tensor, rows: list[Tensor]) -> list[Tensor]:
    return list(table.index_select(0, torch.cat(rows)).split(list(map(len, rows))))


def _spread(size: int, count: int, device: torch.device) -> Tensor:
    """`count` ascending positions below `size`, one from each of as many equal stretches."""
    bounds = torch.arange(count + 1, device=device) * size // count
    return bounds[:-1] + torch.randint(1 << 62, (count,), device=device) % bounds.diff()


def _softmax_loss(right: Tensor, query_of: Tensor, wrong: list[tuple[Tensor, Tensor]], chunks: list[_Chunk]) -> Tensor:
    """Cross-entropy over the query's hidden tails and its whole pool, which the sampled negatives stand for."""
    rest = torch.cat(
        [
            scores.logsumexp(1) + (offset + math.log(chunk.pool_size / len(chunk.negatives)))
            for (scores, offset), chunk in zip(wrong, chunks, strict=True)
        ]
    )
    top = rest.detach().scatter_reduce(0, query_of, right.detach(), "amax")
    total = (rest - top).exp().index_add(0, query_of, (right - top.index_select(0, query_of)).exp()).log() + top
    return (total.index_select(0, query_of) - right).mean()


def _margin_loss(right: Tensor, query_of: Tensor, wrong: list[tuple[Tensor, Tensor]], margin: float) -> Tensor:
    """max(0, margin + E(right) − E(corrupted)), averaged. Both share the head's term, which therefore cancels."""
    corrupted = torch.cat([scores + offset.unsqueeze(1) for scores, offset in wrong]).index_select(0, query_of)
    return relu(margin + corrupted - right.unsqueeze(1)).mean()
