"""EIAM-DR (Chen, Luo, Liang and Xie), with or without the graph's features, and the TextCNN and GRU baselines."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from medkg.learning.calibration import Floats
from medkg.learning.devices import choose_device
from medkg.learning.saving import Arrays
from medkg.learning.vector_cache import Vectors
from medkg.progress import Progress
from medkg.tasks.depression.features import GRAPH_FEATURES, HABITS, Features, Words, features, habits
from medkg.tasks.depression.settings import Settings
from medkg.tasks.depression.timelines import Screened
from medkg.tasks.social.labelled import Labelled
from medkg.tasks.social.layers import Convolutions, pool_runs
from medkg.tasks.social.networks import Network, sent, stacked
from medkg.tasks.social.vocabulary import PADDING, Vocabulary, WordTable, word_vectors

CHANNELS, WORD_HEIGHTS, POST_HEIGHTS = 100, (1, 2, 3), (2, 3, 4)
# A few numbers a post would otherwise be drowned by the hundreds beside them.
_LOUDNESS = 4


class Reader(Network[Screened, Features]):
    """A model in two steps: `read` gives each post its vectors, and `judge` goes over them in time order."""

    def __init__(self, settings: Settings, vocabulary: Vocabulary, vectors: Vectors) -> None:
        super().__init__()
        self.words = WordTable(vocabulary, vectors, settings.word_dropout, tuned=False)
        self.dropout = nn.Dropout(settings.dropout)

    def read(self, examples: Sequence[Features], real: Tensor) -> dict[str, Tensor]:
        """Each [users, posts, width]."""
        raise NotImplementedError

    def judge(self, posts: dict[str, Tensor], real: Tensor, examples: Sequence[Features]) -> Tensor:
        raise NotImplementedError

    def encode(self, items: Sequence[Screened]) -> list[Features]:
        return [features(item, self.words.vocabulary) for item in items]

    def forward(self, examples: Sequence[Features]) -> Tensor:
        _, real = stacked((example.scores for example in examples), self.device)
        return self.judge(self.read(examples, real), real, examples)

    def weights(self, item: Screened) -> Floats:
        """How far each post moves the score: the gradient times its vectors' difference from the user's usual post."""
        examples = self.encode([item])
        real = torch.ones(1, len(item.posts), dtype=torch.bool, device=self.device)
        with torch.no_grad():
            posts = self.read(examples, real)
        # cuDNN gives no gradient of a recurrent layer outside training.
        with torch.enable_grad(), torch.backends.cudnn.flags(enabled=False):
            parts = [part.requires_grad_() for part in posts.values()]
            slopes = torch.autograd.grad(self.judge(posts, real, examples).sum(), parts)
        moves = [(slope * (part - part.mean(1))).sum(-1)[0] for slope, part in zip(slopes, parts, strict=True)]
        return torch.stack(moves).sum(0).detach().double().cpu().numpy()

    def arrays(self) -> Arrays:
        return super().arrays() | {"words": self.words.vocabulary.array()}

    def by_post(self, words: list[Words], cnn: Convolutions | None, real: Tensor) -> Tensor:
        """The maximum of a CNN over each post's words, or with none, their mean."""
        ids, lengths = (sent(np.concatenate(part), self.device) for part in zip(*words, strict=True))
        vectors = self.words(ids)
        if cnn is not None:
            vectors = cnn(vectors[None], ids[None] != PADDING)[0]
        posts = pool_runs(vectors, lengths, "mean" if cnn is None else "max")
        return posts.new_zeros(*real.shape, posts.shape[1]).index_put((real,), posts)


class Attention(nn.Module):
    """softmax(QKᵀ / √d) V across a user's posts."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.projection = nn.Linear(width, 3 * CHANNELS)

    def forward(self, posts: Tensor, real: Tensor) -> Tensor:
        queries, keys, values = self.projection(posts).chunk(3, -1)
        return nn.functional.scaled_dot_product_attention(queries, keys, values, real[:, None])


class Eiam(Reader):
    def __init__(self, settings: Settings, vocabulary: Vocabulary, vectors: Vectors) -> None:
        super().__init__(settings, vocabulary, vectors)
        self.features, width = settings.features, self.words.width
        self.post_cnn = Convolutions(width, CHANNELS, WORD_HEIGHTS)
        self.emotion_cnn = Convolutions(width, CHANNELS, (1,))
        self.attention = nn.ModuleDict({"posts": Attention(self.post_cnn.width), "emotion": Attention(CHANNELS)})
        widths = {"posts": CHANNELS, "emotion": CHANNELS, "scores": 4, "graph": GRAPH_FEATURES}
        branches = {"language": ["posts"], "feeling": ["emotion", "scores", "graph"]}
        self.branches = {b: kept for b, names in branches.items() if (kept := [n for n in names if n in self.features])}
        self.over_time = nn.ModuleDict(
            {
                b: Convolutions(sum(map(widths.__getitem__, names)), CHANNELS, POST_HEIGHTS)
                for b, names in self.branches.items()
            }
        )
        self.habit_range = nn.Buffer(torch.zeros(3, HABITS))
        """The training users' least, median and greatest."""
        joined = len(self.branches) * CHANNELS * len(POST_HEIGHTS) + HABITS * ("habits" in self.features)
        self.mlp = nn.Sequential(self.dropout, nn.Linear(joined, CHANNELS), nn.ReLU(), nn.Linear(CHANNELS, 1))

    def read(self, examples: Sequence[Features], real: Tensor) -> dict[str, Tensor]:
        parts = {
            "posts": lambda: self.by_post([example.words for example in examples], self.post_cnn, real),
            "emotion": lambda: self.by_post([example.emotion_words for example in examples], self.emotion_cnn, real),
            "scores": lambda: _LOUDNESS * stacked((example.scores for example in examples), self.device)[0],
            "graph": lambda: _LOUDNESS * stacked((example.graph for example in examples), self.device)[0],
        }
        return {name: parts[name]() for name in self.features if name in parts}

    def judge(self, posts: dict[str, Tensor], real: Tensor, examples: Sequence[Features]) -> Tensor:
        attended = {
            name: self.attention[name](self.dropout(part), real) if name in self.attention else part
            for name, part in posts.items()
        }
        joined = [
            self.over_time[branch](torch.cat([attended[name] for name in names], -1), real).amax(1)
            for branch, names in self.branches.items()
        ]
        if "habits" in self.features:
            least, median, greatest = self.habit_range
            given = sent(np.stack([example.habits for example in examples]), self.device)
            scaled = (given.where(given.isfinite(), median) - least) / (greatest - least).clamp(min=1e-6)
            # A habit that did not vary in training was never learned.
            joined.append(scaled.clamp(0, 1) * (greatest > least))
        return self.mlp(torch.cat(joined, 1))[:, 0]  # type: ignore[no-any-return]


class TextCnn(Reader):
    """Filters over all of a user's words. It cannot see the order of the posts."""

    def __init__(self, settings: Settings, vocabulary: Vocabulary, vectors: Vectors) -> None:
        super().__init__(settings, vocabulary, vectors)
        self.cnn = Convolutions(self.words.width, CHANNELS, WORD_HEIGHTS)
        self.out = nn.Linear(self.cnn.width, 1)

    def read(self, examples: Sequence[Features], real: Tensor) -> dict[str, Tensor]:
        return {"posts": self.by_post([example.words for example in examples], self.cnn, real)}

    def judge(self, posts: dict[str, Tensor], real: Tensor, examples: Sequence[Features]) -> Tensor:
        return self.out(self.dropout(posts["posts"].amax(1)))[:, 0]  # type: ignore[no-any-return]


class Gru(Reader):
    """A GRU over the posts, each the mean of its word vectors, judged by the mean of its states."""

    def __init__(self, settings: Settings, vocabulary: Vocabulary, vectors: Vectors) -> None:
        super().__init__(settings, vocabulary, vectors)
        self.gru = nn.GRU(self.words.width, CHANNELS, batch_first=True)
        self.out = nn.Linear(CHANNELS, 1)

    def read(self, examples: Sequence[Features], real: Tensor) -> dict[str, Tensor]:
        return {"posts": self.by_post([example.words for example in examples], None, real)}

    def judge(self, posts: dict[str, Tensor], real: Tensor, examples: Sequence[Features]) -> Tensor:
        states = self.gru(posts["posts"])[0] * real[..., None]
        return self.out(self.dropout(states.sum(1) / real.sum(1, keepdim=True)))[:, 0]  # type: ignore[no-any-return]


_BASELINES = {"textcnn": TextCnn, "gru": Gru}


def fit(
    settings: Settings, train: Labelled[Screened], dev: Labelled[Screened], device: str | None, progress: Progress
) -> Reader:
    chosen = choose_device(device)
    vocabulary, vectors = word_vectors([post.words for item in train.items for post in item.posts], settings)
    torch.manual_seed(settings.seed)
    network = _BASELINES.get(settings.model, Eiam)(settings, vocabulary, vectors)
    if isinstance(network, Eiam):
        known = torch.tensor(np.stack(list(map(habits, train.items))))
        network.habit_range.copy_(known.nanquantile(torch.tensor([0, 0.5, 1]), 0).nan_to_num())
    network.to(chosen).learn(train, dev, settings, progress)
    return network


def restore(settings: Settings, arrays: Arrays, device: str | None) -> Reader:
    vocabulary, vectors = Vocabulary.from_array(arrays["words"]), arrays["words.vectors.weight"]
    network = _BASELINES.get(settings.model, Eiam)(settings, vocabulary, vectors)
    network.restore(arrays, choose_device(device))
    return network
