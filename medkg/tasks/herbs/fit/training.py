"""Training a model, tuning one on further prescriptions, and calibrating it on held-out ones."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from medkg.learning.training import Epoch, Loop, length_batches, padded
from medkg.progress import Progress
from medkg.tasks.herbs.fit.model import FitModel, Floats, by_length, new_network
from medkg.tasks.herbs.fit.networks import GraphTransformer
from medkg.tasks.herbs.fit.precedents import Precedents, incidence
from medkg.tasks.herbs.fit.settings import Settings
from medkg.tasks.herbs.fit.trials import masked, swapped
from medkg.tasks.herbs.fit.vocabulary import PADDING, Row, Vocabulary

ALERT_RATE = 0.05
"""The share of untouched prescriptions that may get a misfit finding."""
_SWAPPED_SHARE = 0.4
_SWAPS_A_PRESCRIPTION = 12
_MOST_TO_JUDGE = 3000


@dataclass(frozen=True)
class Lessons:
    """All that a model learns from."""

    vocabulary: Vocabulary
    rows: list[Row]
    features: Floats
    pairs: sparse.csr_array
    """Co-occurrence in the graph; that of `rows` is added to it."""
    fingerprints: NDArray[np.int64]


def untrained(name: str, lessons: Lessons) -> FitModel:
    herbs = len(lessons.vocabulary.names)
    network, matrix = new_network(name, herbs, lessons.features.shape[1]), incidence(lessons.rows, herbs)
    if isinstance(network, GraphTransformer):
        network.features.copy_(torch.from_numpy(lessons.features))
    pairs = lessons.pairs + _together(matrix)
    return FitModel(lessons.vocabulary, network, Precedents(matrix), pairs, lessons.fingerprints)


def continued(base: FitModel, vocabulary: Vocabulary, rows: list[Row], learned: NDArray[np.int64]) -> FitModel:
    """A copy of a model that also holds further prescriptions, and has room for their herbs."""
    herbs, weights = len(vocabulary.names), base.network.state_dict()
    network = new_network(base.name, herbs, weights["features"].shape[1] if "features" in weights else 0)
    for name, tensor in network.state_dict().items():
        tensor[tuple(map(slice, weights[name].shape))] = weights[name]
    old, pairs, new = base.precedents.matrix.copy(), base.pairs.copy(), incidence(rows, herbs)
    old.resize((old.shape[0], herbs))
    pairs.resize((herbs, herbs))
    precedents = Precedents(sparse.vstack([old, new], "csr"))
    return FitModel(vocabulary, network, precedents, pairs + _together(new), learned, judges=copy.deepcopy(base.judges))


def train_network(
    model: FitModel, rows: list[Row], dev: list[Row], settings: Settings, *, tuning: bool, progress: Progress
) -> list[Epoch]:
    """Keeps the epoch under which `dev` is likeliest."""
    network, device = model.network, next(model.network.parameters()).device
    generator, lengths = np.random.default_rng(torch.initial_seed()), list(map(len, rows))
    # Small collections need small batches, to be given enough steps.
    size = int(np.clip(len(rows) // 100, 16, 256))
    prior, places = model.prior.to(device), size * float(np.mean(lengths))

    def loss(batch: NDArray[np.int64]) -> Tensor:
        meant = padded([rows[at] for at in batch], device)
        if model.name == "transformer":
            return -_of(network(meant), meant).sum() / places
        # With a stray herb among them the others must still be predicted, and the stray one must stand out.
        written, stray = _with_strays(meant, prior.exp())
        log_p = network(written)
        surprise = (prior[written] - _of(log_p, written)).masked_fill(meant == PADDING, -1e4)
        return -(_of(log_p, meant).sum() + surprise.log_softmax(1)[stray].sum() / _SWAPPED_SHARE) / places

    def score() -> float:
        found = by_length(dev[:_MOST_TO_JUDGE], lambda tokens: _of(network(tokens.to(device)), tokens.to(device)))
        return torch.cat(found).mean().item()

    rate = settings.learning_rate * (size / 256) ** 0.5 * (0.5 if tuning else 1)
    optimiser = torch.optim.AdamW(network.parameters(), rate, (0.9, 0.98), weight_decay=0.1, fused=True)
    loop = Loop(network, optimiser, lambda: length_batches(lengths, size, generator), loss, score)
    return loop.run(settings.epochs, progress)


def fit_judges(model: FitModel, dev: list[Row], progress: Progress) -> None:
    progress("Calibrating", 0, 2)
    model, dev = _with_familiar(model, dev[:_MOST_TO_JUDGE])
    changed, places = swapped(dev * _SWAPS_A_PRESCRIPTION, model.precedents.uses, 1, np.random.default_rng(0))
    found = by_length([*changed, *dev], model.misfit_evidence)
    found += found[len(changed) :] * (_SWAPS_A_PRESCRIPTION // 3 - 1)
    evidence = pad_sequence(found, batch_first=True)
    valid = torch.arange(evidence.shape[1]) < torch.tensor(list(map(len, found)))[:, None]
    right = torch.tensor([place for [place] in places] + [evidence.shape[1]] * (len(found) - len(changed)))
    model.judges.misfit.fit(evidence, valid, right, may_abstain=True)
    progress("Calibrating", 1, 2)

    def with_candidates(tokens: Tensor) -> Tensor:
        _, candidates, evidence = model.missing_evidence(tokens)
        return torch.cat([candidates[..., None], evidence], 2)

    contexts, hidden = masked(dev)
    lists = torch.stack(by_length(contexts, with_candidates))
    rows, right = (lists[..., 0] == torch.tensor(hidden)[:, None]).nonzero().unbind(1)
    model.judges.missing.fit(lists[rows, :, 1:], torch.ones(lists[rows].shape[:2]).bool(), right, may_abstain=False)
    progress("Calibrating", 2, 2)


def alert_threshold(fits: Sequence[Floats]) -> float:
    """The fit below which at most `ALERT_RATE` of further prescriptions like these have a herb (a conformal bound)."""
    worst = np.sort([np.nanmin(row) for row in fits])
    return float(worst[max(math.floor(ALERT_RATE * (len(worst) + 1)) - 1, 0)])


def _with_familiar(model: FitModel, dev: list[Row]) -> tuple[FitModel, list[Row]]:
    """`dev` joined by training prescriptions, and the model without most of those among its precedents.

    Held-out sets are often cleared of near copies of training ones. From them alone the judges would learn that
    whatever completes a known formula is wrong, though a pharmacy sees known formulas and their variants daily.
    """
    matrix = model.precedents.matrix
    order = np.random.default_rng(0).permutation(matrix.shape[0])
    variants, repeats = min(len(dev) // 3, len(order) // 10), len(dev) // 10
    familiar = [matrix[[at]].indices.tolist() for at in order[: variants + repeats]]
    return replace(model, precedents=Precedents(matrix[order[variants:]])), [*dev, *familiar]


def _together(matrix: sparse.csr_array) -> sparse.csr_array:
    pairs = (matrix.T @ matrix).tocsr()
    return (pairs - sparse.diags_array(pairs.diagonal())).tocsr()


def _of(log_p: Tensor, tokens: Tensor) -> Tensor:
    return log_p.gather(2, tokens[..., None])[..., 0] * (tokens != PADDING)


def _with_strays(meant: Tensor, shares: Tensor) -> tuple[Tensor, Tensor]:
    """Some of the prescriptions with one herb swapped by frequency, and a mask of those places."""
    draws = torch.rand(meant.shape, device=meant.device) * (meant != PADDING)
    new = torch.multinomial(shares, len(meant), replacement=True)[:, None]
    chosen = (torch.rand(new.shape, device=meant.device) < _SWAPPED_SHARE) & (new != meant).all(1, keepdim=True)
    stray = chosen & (new != PADDING) & (torch.arange(meant.shape[1], device=meant.device) == draws.argmax(1)[:, None])
    return torch.where(stray, new, meant), stray
