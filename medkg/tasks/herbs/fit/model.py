"""A trained model: the fit of each herb of a prescription, and the herbs likeliest to be missing."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor, nn

from medkg.learning.devices import to_arrays, to_tensors
from medkg.learning.saving import load_arrays, prefixed, save_arrays, under
from medkg.learning.training import padded
from medkg.tasks.herbs.fit.judges import Judge
from medkg.tasks.herbs.fit.networks import GraphTransformer, Network, PaperTransformer
from medkg.tasks.herbs.fit.precedents import FEATURES, Precedents
from medkg.tasks.herbs.fit.vocabulary import FIRST, PADDING, RARE, Row, Vocabulary

Floats = NDArray[np.float32]
CANDIDATES = 48
_CPU = torch.device("cpu")
_PLACES_A_BATCH = 1024
_OF_A_HERB = FEATURES + 7


class Judges(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.misfit, self.missing = Judge(3 * _OF_A_HERB + 1), Judge(FEATURES + 5)


@dataclass(eq=False)
class FitModel:
    vocabulary: Vocabulary
    network: Network
    precedents: Precedents
    pairs: sparse.csr_array
    """[herbs, herbs]: how often two herbs were prescribed together."""
    learned: NDArray[np.int64]
    """The fingerprints of all prescriptions that reached the model, through the graph or directly."""
    threshold: float = -np.inf
    """A herb whose fit is below this is a misfit."""
    judges: Judges = field(default_factory=Judges)

    def __post_init__(self) -> None:
        uses = self.precedents.uses + 0.5
        self.prior = torch.from_numpy(np.log(uses / uses.sum())).float()
        together = self.pairs.toarray()
        by_chance = np.outer(together.sum(1), together.sum(0)) / max(together.sum(), 1)
        self.association = torch.from_numpy(np.log((together + 1) / (by_chance + 1))).float()
        if isinstance(self.network, GraphTransformer):
            self.network.association.copy_(self.association)
            self.network.prior.copy_(self.prior)
        self.network.eval()

    @property
    def name(self) -> str:
        return "graph" if isinstance(self.network, GraphTransformer) else "transformer"

    def fits(self, rows: Sequence[Row]) -> list[Floats]:
        """A fit for each token, lower being worse; NaN for a herb that was too rare in training.

        The paper's is log p. The default's is the log odds that the prescription is as meant, against this herb
        having been swapped in.
        """

        def of_batch(tokens: Tensor) -> Tensor:
            if self.name == "transformer":
                fits = self._log_p(tokens).gather(2, tokens[..., None])[..., 0]
            else:
                fits = -self.judges.misfit(self.misfit_evidence(tokens))
            return fits.masked_fill(tokens == RARE, np.nan)

        return [fits.numpy() for fits in by_length(rows, of_batch)]

    def chances(self, rows: Sequence[Row]) -> list[Floats]:
        """For each partial prescription, each token's probability of being the missing herb."""

        def of_batch(tokens: Tensor) -> Tensor:
            if self.name == "transformer":
                return self.missing_log_p(tokens).exp()
            chances, candidates, evidence = self.missing_evidence(tokens)
            before = chances.gather(1, candidates)
            after = self.judges.missing(evidence).masked_fill(before == 0, -1e4).softmax(1)
            return chances.scatter(1, candidates, after * before.sum(1, keepdim=True))

        return [chances.numpy() for chances in by_length(rows, of_batch)]

    def misfit_evidence(self, tokens: Tensor) -> Tensor:
        """[prescriptions, n, features]: what speaks against each herb, beside the same of the other herbs."""
        log_p, prior = self._log_p(tokens), self.prior[tokens]
        surprise = prior - log_p.gather(2, tokens[..., None])[..., 0]
        chances = log_p.exp()
        doubt, generality = -(chances * log_p).sum(2), chances @ self.prior
        pairs = self.association[tokens[..., None], tokens[:, None]]
        pairs = pairs[:, ~torch.eye(tokens.shape[1], dtype=torch.bool)].unflatten(1, (tokens.shape[1], -1))
        columns = [surprise, prior, doubt, generality, pairs.mean(2), pairs.amax(2), pairs.amin(2)]
        own = torch.cat([torch.stack(columns, 2), self.precedents.of_present(tokens)], 2)
        size = torch.full_like(own[..., :1], np.log(tokens.shape[1]))
        return torch.cat([own, own - own.mean(1, keepdim=True), own - own.amax(1, keepdim=True), size], 2)

    def missing_evidence(self, tokens: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The mean of the network's and the precedents' chances, its likeliest herbs, and the evidence for those."""
        log_p = self.missing_log_p(tokens)
        near, votes = self.precedents.votes(tokens)
        chances = (log_p.exp() + votes) / 2
        chances[:, :FIRST] = 0
        likeliest, candidates = chances.topk(min(CANDIDATES, chances.shape[1]))
        size = torch.full_like(likeliest, np.log(tokens.shape[1]))
        own = log_p.gather(1, candidates).clamp(min=-20)
        columns = [
            (likeliest + 1e-9).log(),
            own,
            own.amax(1, keepdim=True).expand_as(own),
            self.prior[candidates],
            size,
        ]
        return chances, candidates, torch.cat([torch.stack(columns, 2), self.precedents.of_absent(near, candidates)], 2)

    def missing_log_p(self, tokens: Tensor) -> Tensor:
        """The network's own view of a herb to add: [prescriptions, herbs]."""
        log_p = self._log_p(nn.functional.pad(tokens, (0, 1), value=PADDING), last=True)[:, 0]
        return log_p.index_fill(1, torch.arange(FIRST), -1e4)

    def _log_p(self, tokens: Tensor, last: bool = False) -> Tensor:
        log_p: Tensor = self.network(tokens.to(next(self.network.parameters()).device), last)
        return log_p.cpu()

    def save(self, path: Path) -> None:
        arrays = {"learned": self.learned}
        for name, module in (("network", self.network), ("judges", self.judges)):
            arrays |= prefixed(name, to_arrays(module.state_dict()))
        for name, matrix in (("precedents", self.precedents.matrix), ("pairs", self.pairs)):
            arrays |= prefixed(name, {part: getattr(matrix, part) for part in ("data", "indices", "indptr")})
        save_arrays(path, arrays, {"model": self.name, "threshold": self.threshold} | asdict(self.vocabulary))

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays, card = load_arrays(path, "run `medkg herbs train` again, or delete it to review by rules alone")
        vocabulary, weights = Vocabulary(card["names"], card["standard"]), under("network", arrays)
        herbs = len(vocabulary.names)
        network = new_network(card["model"], herbs, weights["features"].shape[1] if "features" in weights else 0)
        network.load_state_dict(to_tensors(weights, _CPU))

        def matrix(name: str) -> sparse.csr_array:
            parts = under(name, arrays)
            return sparse.csr_array(
                (parts["data"], parts["indices"], parts["indptr"]), (len(parts["indptr"]) - 1, herbs)
            )

        model = cls(
            vocabulary, network, Precedents(matrix("precedents")), matrix("pairs"), arrays["learned"], card["threshold"]
        )
        model.judges.load_state_dict(to_tensors(under("judges", arrays), _CPU))
        return model


def new_network(model: str, herbs: int, features: int) -> Network:
    return PaperTransformer(herbs) if model == "transformer" else GraphTransformer(herbs, features)


@torch.no_grad()
def by_length(rows: Sequence[Row], work: Callable[[Tensor], Tensor]) -> list[Tensor]:
    """Run `work` on batches of equally long rows, which need no padding, and give each row its result."""
    groups: dict[int, list[int]] = {}
    for at, row in enumerate(rows):
        groups.setdefault(len(row), []).append(at)
    results: dict[int, Tensor] = {}
    for length, group in groups.items():
        size = max(_PLACES_A_BATCH // length, 1)
        for start in range(0, len(group), size):
            batch = group[start : start + size]
            results.update(zip(batch, work(padded([rows[at] for at in batch], _CPU)), strict=True))
    return [results[at] for at in range(len(rows))]
