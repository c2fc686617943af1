"""Training `mkan`: a graph step on triples around a batch's nodes, then a matching step on the batch, in turn."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from torch import Tensor, nn
from torch.nn.functional import embedding, relu

from medkg.embeddings.interactions import INTERACTIONS, Nodes
from medkg.embeddings.split import renumber
from medkg.embeddings.trained import Trained
from medkg.graph.snapshot import Ids
from medkg.learning.devices import to_tensors
from medkg.learning.training import Loop
from medkg.progress import Progress
from medkg.qa.evidence import Connections
from medkg.qa.pairs import Pair, both_sides, random_lists
from medkg.qa.rankers.mkan import DIMENSION, Mkan
from medkg.qa.rankers.settings import Settings
from medkg.qa.rankers.tuning import latent_vectors, shuffled
from medkg.text.words import words_of

_MARGIN = 1.0
_MOST_WORDS, _TRIPLES_A_STEP, _WRONG_ANSWERS, _DEV_CANDIDATES, _PATIENCE = 50_000, 256, 4, 20, 5
_TABLE_RATE = 0.3
"""The tables of words and nodes start out trained, and with few pairs they overfit at the full rate."""


def train_mkan(
    train: Sequence[Pair],
    dev: Sequence[Pair],
    connections: Connections,
    embeddings: Trained,
    settings: Settings,
    device: torch.device,
    progress: Progress,
) -> Mkan:
    torch.manual_seed(settings.seed)
    network = _initial(train, embeddings, settings.seed).to(device)
    matching, checking = (_Matching(network, connections, pairs, settings) for pairs in (train, dev))
    graph_steps = _GraphSteps(network, connections, embeddings, device, settings.seed)
    draw, lists = shuffled(len(train), settings.batch, settings.seed), random_lists(dev, _DEV_CANDIDATES, settings.seed)
    dev_paths = checking.paths(np.arange(len(dev)), lists)

    def steps() -> list[partial[Tensor]]:
        turns = (graph_steps.loss, matching.loss) if settings.paths else (matching.loss,)
        return [
            partial(turn, rows if turn == matching.loss else matching.nodes(rows)) for rows in draw() for turn in turns
        ]

    def mean_reciprocal_rank() -> float:
        scores = checking.scores(np.arange(len(dev)), lists, dev_paths)
        return (1 / (scores >= scores[:, :1]).sum(1)).mean().item()

    tables = [network.word_vectors, network.node_vectors, *graph_steps.relations.values()]
    layers = [parameter for name, parameter in network.named_parameters() if not name.endswith("_vectors")]
    groups: list[dict[str, object]] = [
        {"params": layers},
        {"params": tables, "lr": settings.learning_rate * _TABLE_RATE},
    ]
    optimiser = torch.optim.Adam(groups, settings.learning_rate, fused=True)
    loop = Loop(network, optimiser, steps, lambda step: step(), mean_reciprocal_rank, _PATIENCE, clip=None)
    loop.run(settings.epochs, progress)
    return network


def _initial(train: Sequence[Pair], embeddings: Trained, seed: int) -> Mkan:
    """Words start from an SVD of the pairs, scaled by their rarity; nodes from the trained embeddings."""
    counter = TfidfVectorizer(analyzer=words_of, sublinear_tf=True, max_features=_MOST_WORDS, dtype=np.float32)
    vectors = latent_vectors(counter.fit_transform(both_sides(train)), DIMENSION, seed) * counter.idf_[:, None]
    structure = embeddings.nodes["structure"]
    nodes = np.hstack([structure, embeddings.nodes.get("multimodal", np.zeros_like(structure))])
    network = Mkan(counter.get_feature_names_out().tolist(), embeddings.keys, nodes.shape[1])
    network.word_vectors.data, network.node_vectors.data = torch.tensor(vectors).float(), torch.tensor(nodes).float()
    return network


class _Matching:
    def __init__(self, network: Mkan, connections: Connections, pairs: Sequence[Pair], settings: Settings) -> None:
        self._network, self._connections, self._settings = network, connections, settings
        texts = both_sides(pairs)
        self._count, self._tokens = len(pairs), network.tokenise(texts)
        self._nodes = [connections.nodes_of(text) if settings.paths else [] for text in texts]

    def nodes(self, rows: Ids) -> Ids:
        """What some pairs mention."""
        return np.array([node for row in (*rows, *(rows + self._count)) for node in self._nodes[row]], np.int64)

    def paths(self, rows: Ids, lists: Ids) -> tuple[Ids, Ids]:
        """`lists` [rows, candidates] holds positions in `rows`."""
        sources = [self._nodes[row] for row in np.repeat(rows, lists.shape[1])]
        targets = [self._nodes[row] for row in rows[lists.ravel()] + self._count]
        paths = self._connections.between(sources, targets, self._settings.hops)
        return paths.owners, self._network.node_rows(self._connections.graph)[paths.nodes]

    def scores(self, rows: Ids, lists: Ids, paths: tuple[Ids, Ids]) -> Tensor:
        questions, answers = (
            self._network.texts([self._tokens[row] for row in side]) for side in (rows, rows + self._count)
        )
        left = np.repeat(np.arange(len(rows)), lists.shape[1])
        return self._network.match(questions, answers, left, lists.ravel(), *paths)[0].view(lists.shape)

    def loss(self, rows: Ids) -> Tensor:
        """The batch is in random order, so the answers that follow a pair's own are random wrong ones."""
        lists = (np.arange(len(rows))[:, None] + np.arange(1 + _WRONG_ANSWERS)) % len(rows)
        scores = self.scores(rows, lists, self.paths(rows, lists))
        return relu(_MARGIN - scores[:, :1] + scores[:, 1:]).mean()


class _GraphSteps:
    """The embedder's margin loss, over a corrupted tail and a corrupted head, on the network's own node vectors."""

    def __init__(
        self, network: Mkan, connections: Connections, embeddings: Trained, device: torch.device, seed: int
    ) -> None:
        self._network, self._generator = network, np.random.default_rng(seed)
        self._interaction = INTERACTIONS[embeddings.settings.interaction]
        self._multimodal = "multimodal" in embeddings.nodes
        self._rows = network.node_rows(connections.graph)
        self._triples = renumber(connections.graph.edges, connections.graph, embeddings.ids, embeddings.relations)
        vectors = to_tensors({name: embeddings.relation[name] for name in self._interaction.initial}, device)
        self.relations = {name: nn.Parameter(values) for name, values in vectors.items()}

    def loss(self, mentioned: Ids) -> Tensor:
        table, wanted = self._network.node_vectors, np.zeros(len(self._network.keys) + 1, bool)
        wanted[self._rows[mentioned]] = True
        around = np.flatnonzero(wanted[self._triples[:, 0]] | wanted[self._triples[:, 2]])
        chosen = self._generator.choice(around, min(len(around), _TRIPLES_A_STEP), replace=False)
        heads, relations, tails = self._triples[chosen].T
        wrong_heads, wrong_tails = self._generator.integers(len(table), size=(2, len(chosen)))
        ends = torch.tensor(np.array([[heads, heads, wrong_heads], [tails, wrong_tails, tails]]), device=table.device)
        head, tail = (
            Nodes(structure, multimodal if self._multimodal else None)
            for structure, multimodal in (side.chunk(2, dim=-1) for side in embedding(ends, table))
        )
        energies = self._interaction.energy(head, {name: x[relations] for name, x in self.relations.items()}, tail)
        return relu(_MARGIN + energies[0] - energies[1:]).sum() / _TRIPLES_A_STEP
