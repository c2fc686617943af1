"""The loss of one batch of directed triples. Negatives are shared by a chunk of queries, so scoring them is a matrix
product, and no batch × negatives × dimension tensor is made.
"""

import torch
from torch import Tensor
from torch.nn.functional import pad, relu

from medkg.embeddings.index import locate
from medkg.embeddings.interactions import Relation
from medkg.embeddings.model import Inputs, MultimodalModel
from medkg.embeddings.sampling import NEVER, Chunk, Sampler

_ROWS_ROUNDED, _COLUMNS_ROUNDED = 128, 32


class Objective:
    def __init__(self, model: MultimodalModel, inputs: Inputs, allowed: Tensor, labels: Tensor) -> None:
        self._model, self._inputs, self._index = model, inputs, inputs.index
        settings, wide = model.settings, labels.is_cuda
        self._sampler = Sampler(inputs.index, allowed, labels, settings.negatives, uniform=settings.as_paper, wide=wide)

    def __call__(self, chosen: Tensor) -> Tensor:
        """The mean loss of the edges that `chosen` marks, each predicted in both directions."""
        model, index = self._model, self._index
        hidden = chosen.index_select(0, index.edge)
        # An edge that is being predicted sends no message, in either direction.
        nodes, relations = model.nodes(self._inputs, (~hidden).float()), model.relations()
        targets = hidden.nonzero().squeeze(1)
        chunks = list(self._sampler.chunks(targets))
        tails = [index.tail[chunk.targets] for chunk in chunks]

        # One gather for all that the batch needs of a table, since every gather costs a full-size gradient.
        ends = [end for c, tail in zip(chunks, tails, strict=True) for end in (c.keys % index.nodes, tail, c.negatives)]
        vectors = _gather(nodes.combined(), ends)
        places = [
            place.reshape(-1)
            for c, tail in zip(chunks, tails, strict=True)
            for place in (
                index.relation[c.targets] * index.nodes + tail,
                c.relations * index.nodes + c.negatives[:, None],
            )
        ]
        terms = _gather(model.interaction.tail_terms(nodes, relations).reshape(-1), places)
        losses = [
            self._loss(
                chunk, relations, nodes.multimodal is not None, vectors[3 * at : 3 * at + 3], terms[2 * at : 2 * at + 2]
            )
            for at, chunk in enumerate(chunks)
        ]
        return torch.stack(losses).sum() / len(targets)

    def _loss(
        self, chunk: Chunk, relations: Relation, multimodal: bool, vectors: list[Tensor], terms: list[Tensor]
    ) -> Tensor:
        model, (heads, tails, others), (tail_terms, other_terms) = self._model, vectors, terms
        rows = chunk.relations if len(chunk.relations) == 1 else chunk.relations[chunk.relation_of]
        own = {name: x.index_select(0, rows).to(heads.dtype) for name, x in relations.items()}
        queries = model.interaction.query(heads if model.encoder else model.dropout(heads), own, multimodal)
        scales = model.log_scale.index_select(0, chunk.relations).exp()
        queries = queries * scales.index_select(0, chunk.relation_of).to(heads.dtype).unsqueeze(1)

        # A relation's mean term is taken out of all scores, so that bfloat16 keeps the digits that tell them apart.
        other_terms = other_terms.view(len(others), -1)
        means, relation_of = other_terms.detach().mean(0), chunk.relation_of[chunk.query_of]
        right = (queries.index_select(0, chunk.query_of) * tails).sum(1, dtype=scales.dtype)
        right = right + (means[relation_of] - tail_terms) * scales.index_select(0, relation_of)
        biases = (means - other_terms) * scales + chunk.log_weights
        wrong = self._scores(chunk, queries, others, biases.to(heads.dtype))
        if margin := model.settings.margin:
            # max(0, margin + E(right) − E(corrupted)). Both energies hold the head's term, which cancels.
            return relu(wrong.index_select(0, chunk.query_of) + (margin - right).unsqueeze(1)).mean(1).sum()
        rest = wrong.logsumexp(1)[: len(queries)].to(right.dtype)
        return _cross_entropy(right, chunk.query_of, rest)

    def _scores(self, chunk: Chunk, queries: Tensor, others: Tensor, biases: Tensor) -> Tensor:
        """[queries and some spare rows, negatives]. A known tail is no negative."""
        # A one-hot code for the relation picks its biases within the same product.
        code = torch.eye(len(chunk.relations), dtype=queries.dtype, device=queries.device)[chunk.relation_of]
        # The CPU compiles and keeps a kernel for each shape that it multiplies, so shapes are rounded up to a few.
        spare = 0, -(queries.shape[1] + code.shape[1]) % _COLUMNS_ROUNDED
        left = pad(torch.cat([queries, pad(code, spare)], 1), (0, 0, 0, -len(queries) % _ROWS_ROUNDED))
        scores = left @ torch.cat([others, pad(biases, spare)], 1).T
        rows, tails = self._index.tails_of(chunk.keys)
        columns, drawn = locate(chunk.negatives, tails)
        scores.detach()[rows[drawn], columns[drawn]] = NEVER
        return scores


def _gather(table: Tensor, rows: list[Tensor]) -> list[Tensor]:
    return list(table.index_select(0, torch.cat(rows)).split(list(map(len, rows))))


def _cross_entropy(right: Tensor, query_of: Tensor, rest: Tensor) -> Tensor:
    """Summed over targets. A query's softmax spans its hidden tails and `rest`, the log-sum for all its negatives."""
    top = rest.detach().scatter_reduce(0, query_of, right.detach(), "amax")
    total = (rest - top).exp().index_add(0, query_of, (right - top.index_select(0, query_of)).exp()).log() + top
    return (total.index_select(0, query_of) - right).sum()
