"""Networks that predict each herb of a prescription from the others. Neither knows the order of the herbs."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn
from torch.nn import functional

from medkg.tasks.herbs.fit.vocabulary import PADDING

_NEVER = -1e4
_SIZES = 32
_HEAD_WIDTH = 32


class Network(nn.Module, ABC):
    def forward(self, tokens: Tensor, last: bool = False) -> Tensor:
        """[prescriptions, n] to log p(herb | the others) at each place, or the last: [prescriptions, places, herbs]."""
        width = tokens.shape[1]
        others = ~torch.eye(width, dtype=torch.bool, device=tokens.device)[-1 if last else 0 :]
        seen = others & (tokens != PADDING)[:, None]
        logits = self.logits(tokens, seen).float()
        # A herb is written once, so one that is there already cannot be the missing one.
        logits = logits.scatter(2, torch.where(seen, tokens[:, None], PADDING), _NEVER)
        return logits.log_softmax(2)

    @abstractmethod
    def logits(self, tokens: Tensor, seen: Tensor) -> Tensor:
        """`seen` is [prescriptions, places, n]: the herbs from which each place is predicted."""


class PaperTransformer(Network):
    """An encoder with no position encoding, max pooling and a softmax. It runs once for each herb left out."""

    def __init__(self, herbs: int, width: int = 128, layers: int = 2) -> None:
        super().__init__()
        self.inputs = nn.Embedding(herbs, width)
        layer = nn.TransformerEncoderLayer(width, width // _HEAD_WIDTH, 2 * width, 0.0, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, layers, enable_nested_tensor=False)
        self.outputs = nn.Linear(width, herbs)

    def logits(self, tokens: Tensor, seen: Tensor) -> Tensor:
        hidden = ~seen.flatten(0, 1)
        encoded = self.encoder(self.inputs(tokens).repeat_interleave(seen.shape[1], 0), src_key_padding_mask=hidden)
        pooled = encoded.masked_fill(hidden[..., None], _NEVER).amax(1)
        return self.outputs(pooled).unflatten(0, seen.shape[:2])  # type: ignore[no-any-return]


class GraphTransformer(Network):
    """Two towers over what the graph knows, one with attention and one without, whose logits are averaged.

    They are trained apart, a batch each by chance, so that their errors differ.
    """

    features: Tensor
    """[herbs, f]: properties and embeddings."""
    association: Tensor
    """[herbs, herbs]: pointwise mutual information, from co-occurrence."""
    prior: Tensor
    """[herbs]: log frequency."""

    def __init__(self, herbs: int, features: int) -> None:
        super().__init__()
        self.towers = nn.ModuleList(_Tower(herbs, features, attends=attends) for attends in (True, False))
        self.register_buffer("features", torch.zeros(herbs, features))
        self.register_buffer("association", torch.zeros(herbs, herbs), persistent=False)
        self.register_buffer("prior", torch.zeros(herbs), persistent=False)

    def logits(self, tokens: Tensor, seen: Tensor) -> Tensor:
        towers = [self.towers[int(torch.randint(len(self.towers), ()))]] if self.training else list(self.towers)
        first, *others = (tower(tokens, seen, self.features, self.association[tokens]) for tower in towers)
        return sum(others, first) / len(towers) + self.prior  # type: ignore[no-any-return]


class _Tower(nn.Module):
    """A place starts as the sum of the other herbs and attends to their vectors, never to the other places.

    So no herb reaches its own prediction, and one pass over n places does the work of the paper's n passes.
    """

    def __init__(self, herbs: int, features: int, *, attends: bool, width: int = 256) -> None:
        super().__init__()
        self.inputs = nn.Parameter(torch.randn(herbs, width) * 0.5)
        self.outputs = nn.Parameter(torch.zeros(herbs, width))
        self.bias = nn.Parameter(torch.zeros(herbs))
        self.sizes = nn.Embedding(_SIZES, width, _weight=torch.zeros(_SIZES, width))
        self.described = nn.Parameter(torch.zeros(2, features, width))
        self.trust = nn.Parameter(torch.tensor(0.3))
        self.before, self.after = _feed_forward(width), _feed_forward(width)
        self.attention = _Attention(width) if attends else None

    def forward(self, tokens: Tensor, seen: Tensor, features: Tensor, association: Tensor) -> Tensor:
        sizes = self.sizes(seen.sum(2).clamp(max=_SIZES - 1))
        if self.training:
            seen = seen & (torch.rand(seen.shape, device=seen.device) > 0.1)
        shares = seen * seen.sum(2, keepdim=True).clamp(min=1).rsqrt()
        herbs = functional.embedding(tokens, self.inputs) + features[tokens] @ self.described[0]
        places = functional.dropout(shares @ herbs + sizes, 0.1, self.training)
        places = places + self.before(places)
        if self.attention:
            places = places + 0.3 * self.attention(places, herbs, seen)
        places = _normal(places + self.after(places))
        learned = places @ self.outputs.T + places @ self.described[1].T @ features.T
        return learned + self.trust * shares @ association + self.bias


class _Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key_value = nn.Linear(width, width), nn.Linear(width, 2 * width)

    def forward(self, places: Tensor, herbs: Tensor, seen: Tensor) -> Tensor:
        parts = (self.query(_normal(places)), *self.key_value(_normal(herbs)).chunk(2, 2))
        query, key, value = (part.unflatten(2, (-1, _HEAD_WIDTH)).transpose(1, 2) for part in parts)
        scores = (query @ key.mT * _HEAD_WIDTH**-0.5).masked_fill(~seen[:, None], _NEVER)
        # Where nothing is seen the softmax is uniform, and would show a place its own herb.
        return ((scores.softmax(3) * seen[:, None]) @ value).transpose(1, 2).flatten(2)  # type: ignore[no-any-return]


def _feed_forward(width: int) -> nn.Module:
    inner = 3 * width
    return nn.Sequential(
        nn.LayerNorm(width), nn.Linear(width, inner), nn.GELU(), nn.Dropout(0.25), nn.Linear(inner, width)
    )


def _normal(vectors: Tensor) -> Tensor:
    return functional.layer_norm(vectors, vectors.shape[-1:])
