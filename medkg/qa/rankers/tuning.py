"""Teaching an encoder that a question lies near its own answer, and far from the other answers of its batch."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from scipy import sparse
from sklearn import preprocessing
from sklearn.utils.extmath import randomized_svd
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, embedding_bag, normalize

from medkg.graph.snapshot import Ids
from medkg.learning.training import Loop, length_batches
from medkg.learning.transformer import Transformer
from medkg.learning.vector_cache import Vectors
from medkg.progress import Progress
from medkg.qa.pairs import Pair, both_sides, numbered
from medkg.qa.rankers.settings import Settings
from medkg.text.folding import fold

_MAX_TOKENS = 128
_TEXTS_A_PASS = 16
_GRAM_EPOCHS, _GRAM_BATCH, _GRAM_RATE, _GRAM_DROPOUT = 8, 1024, 4e-3, 0.4


def tune_encoder(pairs: Sequence[Pair], settings: Settings, device: torch.device, progress: Progress) -> Transformer:
    torch.manual_seed(settings.seed)
    encoder = Transformer.pretrained(settings.encoder, _MAX_TOKENS, dropout=False).to(device)
    encoder.network.embeddings.requires_grad_(False)
    tokens = encoder.tokenise([fold(text) for text in both_sides(pairs)])

    def encode(rows: Ids) -> Tensor:
        # A batch is drawn at random; on a CPU it is encoded in groups of like length, which halves the padding.
        size = _TEXTS_A_PASS if device.type == "cpu" else len(rows)
        groups = length_batches([len(tokens[row]) for row in rows], size)
        vectors = torch.cat([encoder([tokens[row] for row in rows[group]]) for group in groups])
        return vectors[np.argsort(np.concatenate(groups))]

    optimiser = torch.optim.AdamW(
        [p for p in encoder.parameters() if p.requires_grad], settings.learning_rate, fused=True
    )
    loop = Loop(encoder, optimiser, shuffled(len(pairs), settings.batch, settings.seed), _contrast(pairs, encode, 15))
    loop.run(settings.epochs, progress, "Tuning the encoder")
    return encoder


def tune_table(
    pairs: Sequence[Pair], bags: sparse.csr_array, table: Vectors, seed: int, device: torch.device, progress: Progress
) -> Vectors:
    """Tune a vector for each gram. `bags` has a row for each text of `both_sides`, and a column a row of `table`."""
    generator, model = (
        np.random.default_rng(seed),
        nn.Embedding.from_pretrained(torch.tensor(table, device=device), False),
    )

    def encode(rows: Ids) -> Tensor:
        bag = bags[rows]
        bag.data *= generator.random(bag.nnz) > _GRAM_DROPOUT
        bag.eliminate_zeros()
        grams, starts, weights = (
            torch.tensor(part, device=device) for part in (bag.indices, bag.indptr[:-1], bag.data)
        )
        return embedding_bag(grams, model.weight, starts, mode="sum", per_sample_weights=weights)

    # A large epsilon keeps Adam from giving a gram that was seen twice as large a step as a common one.
    optimiser = torch.optim.Adam(model.parameters(), _GRAM_RATE, eps=1e-3, fused=True)
    loop = Loop(model, optimiser, shuffled(len(pairs), _GRAM_BATCH, seed), _contrast(pairs, encode, 10), clip=None)
    loop.run(_GRAM_EPOCHS, progress, "Tuning n-gram vectors")
    return np.asarray(model.weight.detach().cpu(), np.float32)


def latent_vectors(bags: sparse.csr_array, dimension: int, seed: int) -> Vectors:
    """A vector for each column, from an SVD in which a question and its answer, the rows of `both_sides`, are one."""
    count, bags = bags.shape[0] // 2, preprocessing.normalize(bags)
    basis = randomized_svd(
        preprocessing.normalize(bags[:count] + bags[count:]), dimension, n_iter=3, random_state=seed
    )[2]
    vectors = np.zeros((bags.shape[1], dimension), np.float32)
    vectors[:, : len(basis)] = basis.T
    return vectors


def shuffled(count: int, size: int, seed: int) -> Callable[[], list[Ids]]:
    generator = np.random.default_rng(seed)
    return lambda: np.array_split(generator.permutation(count), math.ceil(count / size))


def _contrast(pairs: Sequence[Pair], encode: Callable[[Ids], Tensor], scale: float) -> Callable[[Ids], Tensor]:
    texts = numbered(both_sides(pairs))[1].reshape(2, -1)

    def loss(rows: Ids) -> Tensor:
        questions, answers = normalize(encode(np.concatenate([rows, rows + len(pairs)])).float()).chunk(2)
        # Another answer to the same question, or the same answer again, is not a wrong one.
        alike = (texts[:, rows, None] == texts[:, None, rows]).any(0) & ~np.eye(len(rows), dtype=bool)
        with torch.autocast(questions.device.type, enabled=False):
            scores = (scale * questions @ answers.T).masked_fill(torch.tensor(alike, device=answers.device), -math.inf)
        right = torch.arange(len(rows), device=scores.device)
        return cross_entropy(scores, right) + cross_entropy(scores.T, right)

    return loss
