"""The default: a pretrained encoder tuned together with what the graph says of a post.

The score of a TF-IDF model is added to the encoder's, since the two make different mistakes.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn

from medkg.learning.calibration import Floats, Labels
from medkg.learning.devices import choose_device, fast_dtype, to_arrays, to_tensors
from medkg.learning.saving import Arrays, prefixed, under
from medkg.learning.transformer import Transformer
from medkg.progress import Progress
from medkg.tasks.adr import tfidf
from medkg.tasks.adr.settings import Settings
from medkg.tasks.social.labelled import Labelled
from medkg.tasks.social.networks import Network
from medkg.tasks.social.posts import Post

_WINDOW, _OVERLAP = 128, 32
# The head starts from nothing, and the graph's few features stand beside hundreds.
_HEAD_RATE, _LOUDNESS = 20, 3
_EPOCHS, _MOST_EPOCHS, _LEAST_STEPS, _MANY_STEPS = 3, 12, 120, 1000
_USUAL_BLEND, _POSITIVES_TO_TRUST = 0.6, 300
# Now and then a post is shown without the graph's features, as one about a drug that the graph lacks will be.
_GRAPH_DROPOUT = 0.15


@dataclass(frozen=True)
class Windows:
    """A long post is read in overlapping parts, and scores as the highest of them."""

    tokens: list[list[int]]
    graph: list[float]

    def __len__(self) -> int:
        return sum(map(len, self.tokens))


def graph_features(post: Post) -> list[float]:
    affirmed = [effect for effect in post.effects if not effect.negated]
    gaps = [max(drug.start - e.end, e.start - drug.end) for drug in post.drugs[:20] for e in affirmed]
    reactions = {pair.status for pair in post.pairs if not pair.indication}
    return [
        bool(post.drugs),
        len({drug.title for drug in post.drugs}) > 1,
        bool(affirmed),
        len({effect.title for effect in affirmed}) > 1,
        len(affirmed) < len(post.effects),
        "listed" in reactions,
        "not listed" in reactions,
        "no label data" in reactions,
        any(pair.indication for pair in post.pairs),
        math.exp(-min(gaps, default=math.inf) / 30),
    ]


class Tuned(Network[Post, Windows]):
    pretrained = True

    def __init__(self, settings: Settings, transformer: Transformer) -> None:
        super().__init__()
        self.transformer, self._settings = transformer, settings
        transformer.tokenizer.enable_truncation(_WINDOW, stride=_OVERLAP)
        self.head = nn.Linear(transformer.width + len(graph_features(Post("", [], [], []))), 1)
        # A feature that training never saw, on a graph that has grown since, then counts for nothing.
        nn.init.zeros_(self.head.weight)
        self.dropout = nn.Dropout(settings.dropout)

    def encode(self, items: Sequence[Post]) -> list[Windows]:
        encodings = self.transformer.tokenizer.encode_batch_fast(tfidf.texts(items, self._settings))
        return [
            Windows([part.ids for part in (encoding, *encoding.overflowing)], graph_features(post))
            for encoding, post in zip(encodings, items, strict=True)
        ]

    def forward(self, examples: Sequence[Windows]) -> Tensor:
        owners = torch.tensor([at for at, example in enumerate(examples) for _ in example.tokens], device=self.device)
        graph = torch.tensor([example.graph for example in examples], device=self.device)
        graph = graph * ("graph" in self._settings.features)
        if self.training:
            graph = graph * (torch.rand(len(graph), 1, device=self.device) > _GRAPH_DROPOUT)
        text = self.transformer([window for example in examples for window in example.tokens])
        logits = self.judge(text, graph[owners])
        return logits.new_zeros(len(examples)).scatter_reduce(0, owners, logits, "amax", include_self=False)

    def judge(self, text: Tensor, graph: Tensor) -> Tensor:
        with torch.autocast(self.device.type, enabled=False):
            return self.head(torch.cat([self.dropout(text), _LOUDNESS * graph], 1))[:, 0]  # type: ignore[no-any-return]

    def parameter_groups(self, rate: float) -> list[dict[str, Any]]:
        tuned = [weights for weights in self.transformer.parameters() if weights.requires_grad]
        return [{"params": tuned, "lr": rate}, {"params": list(self.head.parameters()), "lr": rate * _HEAD_RATE}]

    def freeze(self, share: float) -> None:
        """The lowest layers then need no backward pass."""
        network = self.transformer.network
        stacks = (module for module in network.modules() if isinstance(module, nn.ModuleList))
        layers = max(stacks, key=len, default=nn.ModuleList())
        if frozen := layers[: round(share * len(layers))]:
            network.requires_grad_(False)
            layers[len(frozen) :].requires_grad_(True)
            # Autocast would otherwise convert these weights again at every step.
            for linear in (module for module in frozen.modules() if isinstance(module, nn.Linear)):
                linear.to(fast_dtype(self.device))
            for dropout in (module for module in frozen.modules() if isinstance(module, nn.Dropout)):
                dropout.p = 0.0

    def settle(self) -> None:
        """For prediction: all of the encoder in the type that the hardware multiplies fastest."""
        self.eval().transformer.to(fast_dtype(self.device))


@dataclass(frozen=True)
class Blend:
    network: Tuned
    words: tfidf.Tfidf
    weight: float

    def scores(self, items: Sequence[Post]) -> Floats:
        return self.network.scores(items) + self.weight * self.words.scores(items)

    def arrays(self) -> Arrays:
        parts = {
            "encoder": self.network.transformer.arrays(),
            "head": to_arrays(self.network.head.state_dict()),
            "bag": self.words.arrays() | {"share": np.array([self.weight])},
        }
        return {name: array for part, arrays in parts.items() for name, array in prefixed(part, arrays).items()}


def fit(
    settings: Settings, train: Labelled[Post], dev: Labelled[Post], device: str | None, progress: Progress
) -> Blend:
    torch.manual_seed(settings.seed)
    transformer = Transformer.pretrained(settings.encoder, _WINDOW)
    network = Tuned(settings, transformer).to(choose_device(device))
    network.freeze(settings.frozen)
    words = tfidf.fit(settings, train, dev, device, progress)
    network.learn(train, dev, _scheduled(settings, train.labels), progress)
    network.settle()
    both = np.column_stack([network.scores(dev.items), words.scores(dev.items)])
    return Blend(network, words, _blend_weight(both, dev.labels))


def restore(settings: Settings, arrays: Arrays, device: str | None) -> Blend:
    chosen = choose_device(device)
    network = Tuned(settings, Transformer.from_arrays(under("encoder", arrays), chosen)).to(chosen)
    network.head.load_state_dict(to_tensors(under("head", arrays), chosen))
    network.settle()
    return Blend(network, tfidf.restore(settings, under("bag", arrays), device), float(arrays["bag.share"][0]))


def _scheduled(settings: Settings, labels: Labels) -> Settings:
    """The usual number of epochs is too few steps on a few hundred posts, and slow on tens of thousands."""
    if settings.epochs:
        return settings
    steps = math.ceil(min(len(labels), labels.sum() * (1 + (settings.negatives or math.inf))) / settings.batch_size)
    usual = _EPOCHS if steps * _EPOCHS <= _MANY_STEPS else _EPOCHS - 1
    return replace(settings, epochs=max(usual, min(_LEAST_STEPS // steps, _MOST_EPOCHS)))


def _blend_weight(both: Floats, labels: Labels) -> float:
    """What the development data says, drawn toward the usual weight the less of it there is."""
    encoder, bag = LogisticRegression().fit(both, labels).coef_[0].clip(0.01)
    trust = labels.sum() / (labels.sum() + _POSITIVES_TO_TRUST)
    return float(trust * min(bag / encoder, 2 * _USUAL_BLEND) + (1 - trust) * _USUAL_BLEND)
