"""The multimodal knowledge-aware attention network.

    A(X) = X + softmax(X Wq (X Wk)ᵀ / √d) X Wv
    a text is sum(A(its words));  a path is sum(A(its nodes)), where a node is S ⊕ M
    a path's weight is softmax over the pair's paths of a two-layer ReLU network on question ⊕ path
    score = MLP(question ⊕ the weighted sum of paths ⊕ answer)

Each sum is layer-normalised, without which the score follows the length of the text.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np
import orjson
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, embedding_bag

from medkg.graph.paths import Paths
from medkg.graph.schema import NodeKey
from medkg.graph.snapshot import Ids, Snapshot
from medkg.learning.devices import to_arrays, to_tensors
from medkg.learning.saving import Arrays, prefixed, under
from medkg.learning.training import length_batches, padded
from medkg.learning.vector_cache import Vectors
from medkg.text.words import words_of

DIMENSION = 150
_NEVER = -1e4
_MAX_WORDS, _HIDDEN, _DROPOUT = 128, 600, 0.1
_TEXTS_A_CPU_PASS, _TEXTS_A_GPU_PASS, _PAIRS_A_PASS = 64, 1024, 2048


class Pooling(nn.Module):
    """sum(A(X))"""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.projections, self.norm = nn.Linear(width, 3 * width, bias=False), nn.LayerNorm(width)

    def forward(self, table: Tensor, rows: Tensor) -> Tensor:
        """`rows` [sequences, length] picks from `table`, with -1 for padding. Gives [sequences, width]."""
        # Each distinct word or node is projected once, however often it occurs.
        distinct, places = rows.clamp(min=0).unique(return_inverse=True)
        vectors, real = embedding(distinct, table), rows >= 0
        queries, keys, values = (embedding(places, part) for part in self.projections(vectors).chunk(3, dim=1))
        scores = (queries @ keys.mT * keys.shape[2] ** -0.5).masked_fill(~real[:, None], _NEVER)
        # Only the sum is wanted, so each value is weighted once, by all the attention that it gets.
        attention = (scores.softmax(2) * real[..., None]).sum(1, keepdim=True)
        residual = embedding_bag(places, vectors, mode="sum", per_sample_weights=real.float())
        pooled: Tensor = self.norm(residual + (attention @ values)[:, 0])
        return pooled


class Mkan(nn.Module):
    def __init__(self, words: list[str], keys: list[NodeKey], node_width: int) -> None:
        super().__init__()
        self.words, self.keys = words, keys
        self._word_ids = {word: at for at, word in enumerate(words)}
        self._bound: tuple[Snapshot, Ids] | None = None
        self.word_vectors = nn.Parameter(torch.zeros(len(words), DIMENSION))
        self.node_vectors = nn.Parameter(torch.zeros(len(keys), node_width))
        self.text_pooling, self.path_pooling = Pooling(DIMENSION), Pooling(node_width)
        self.attention = nn.Sequential(nn.Linear(DIMENSION + node_width, DIMENSION), nn.ReLU(), nn.Linear(DIMENSION, 1))
        self.matching = nn.Sequential(
            nn.Dropout(_DROPOUT), nn.Linear(2 * DIMENSION + node_width, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, 1)
        )

    def forward(self, questions: Tensor, answers: Tensor, owners: Tensor, nodes: Tensor) -> tuple[Tensor, Tensor]:
        """Each pair's score and each path's weight, from texts [pairs, d], and paths as their pairs and nodes."""
        context, weights = questions.new_zeros(len(questions), self.node_vectors.shape[1]), questions.new_zeros(0)
        if len(owners):
            paths = self.path_pooling(self.node_vectors, nodes).float()
            logits = self.attention(torch.cat([questions[owners], paths], 1))[:, 0].float()
            top = logits.new_zeros(len(questions)).scatter_reduce(
                0, owners, logits.detach(), "amax", include_self=False
            )
            powers = (logits - top[owners]).exp()
            weights = powers / torch.zeros_like(top).index_add(0, owners, powers)[owners]
            context = context.index_add(0, owners, weights[:, None] * paths)
        return self.matching(torch.cat([questions, context, answers], 1))[:, 0].float(), weights

    def tokenise(self, texts: Sequence[str]) -> list[list[int]]:
        return [
            [self._word_ids[word] for word in words_of(text) if word in self._word_ids][:_MAX_WORDS] for text in texts
        ]

    def texts(self, tokens: Sequence[Sequence[int]]) -> Tensor:
        device = self.word_vectors.device
        groups = length_batches(
            list(map(len, tokens)), _TEXTS_A_CPU_PASS if device.type == "cpu" else _TEXTS_A_GPU_PASS
        )
        pooled = [
            self.text_pooling(self.word_vectors, padded([tokens[row] for row in rows], device, -1)) for rows in groups
        ]
        return torch.cat(pooled).float()[np.argsort(np.concatenate(groups))]

    def node_rows(self, graph: Snapshot) -> Ids:
        """The row of each of the graph's nodes; -1 for one that came after training, and last for padding."""
        bound = self._bound
        if bound is None or bound[0] is not graph:
            rows = {key: at for at, key in enumerate(self.keys)}
            bound = self._bound = graph, np.array([*(rows.get(key, -1) for key in graph.keys), -1])
        return bound[1]

    def match(
        self, questions: Tensor, answers: Tensor, left: Ids, right: Ids, owners: Ids, nodes: Ids
    ) -> tuple[Tensor, Tensor]:
        """`forward` for rows of texts, a bounded number of pairs at a time. `owners` is ascending."""
        parts = []
        for start in range(0, len(left), _PAIRS_A_PASS):
            pairs, own = (
                slice(start, start + _PAIRS_A_PASS),
                slice(*np.searchsorted(owners, [start, start + _PAIRS_A_PASS])),
            )
            paths = (torch.tensor(part, device=questions.device) for part in (owners[own] - start, nodes[own]))
            parts.append(self(questions[left[pairs]], answers[right[pairs]], *paths))
        return torch.cat([scores for scores, _ in parts]), torch.cat([weights for _, weights in parts])

    @torch.no_grad()
    def score(
        self, graph: Snapshot, questions: Sequence[str], answers: Sequence[str], left: Ids, right: Ids, paths: Paths
    ) -> tuple[Vectors, Vectors]:
        sides = self.texts(self.tokenise(questions)), self.texts(self.tokenise(answers))
        scores, weights = self.match(*sides, left, right, paths.owners, self.node_rows(graph)[paths.nodes])
        return scores.cpu().numpy(), weights.cpu().numpy()

    def arrays(self) -> Arrays:
        names = np.frombuffer(orjson.dumps([self.words, list(map(list, self.keys))]), np.uint8)
        return prefixed("weights", to_arrays(self.state_dict())) | {"names": names}

    @classmethod
    def from_arrays(cls, arrays: Arrays, device: torch.device) -> Self:
        (words, keys), weights = orjson.loads(arrays["names"].tobytes()), to_tensors(under("weights", arrays), device)
        network = cls(words, [NodeKey(*key) for key in keys], weights["node_vectors"].shape[1]).to(device)
        network.load_state_dict(weights)
        return network.eval()
