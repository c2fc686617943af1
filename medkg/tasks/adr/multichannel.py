"""The multichannel network of Zhao, Li, Wu and Fang: a CNN for each feature over word vectors, then a BiLSTM."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from medkg.learning.devices import choose_device
from medkg.learning.saving import Arrays
from medkg.learning.vector_cache import Vectors
from medkg.progress import Progress
from medkg.tasks.adr.settings import Settings
from medkg.tasks.adr.tokens import Tokens, parts_of_speech, words_of
from medkg.tasks.social.labelled import Labelled
from medkg.tasks.social.layers import BiLSTM, Convolutions, Dropout
from medkg.tasks.social.networks import Network, stacked
from medkg.tasks.social.posts import Post
from medkg.tasks.social.sentiment import valences
from medkg.tasks.social.vocabulary import Vocabulary, WordTable, word_vectors

FILTERS, HEIGHTS, POOL, NEGATIVE_WORDS = 128, (3, 4, 5), 5, 117
_TAG_WIDTH = 16
_CLEARLY_NEGATIVE = -1.5


class Multichannel(Network[Post, Tokens]):
    def __init__(self, settings: Settings, words: Vocabulary, tags: Vocabulary, vectors: Vectors) -> None:
        super().__init__()
        self.tag_names = tags
        self.words = WordTable(words, vectors, settings.word_dropout, tuned=not settings.pretrained_words)
        self.tags = nn.Embedding(len(tags), _TAG_WIDTH)
        self.negativity = nn.Buffer(torch.tensor(negativity(words, vectors)))
        widths = {name: self.words.width + (_TAG_WIDTH if name == "pos" else 1) for name in settings.features}
        self.channels = nn.ModuleDict({name: Convolutions(width, FILTERS, HEIGHTS) for name, width in widths.items()})
        self.lstm = BiLSTM(len(widths) * len(HEIGHTS) * FILTERS, settings.hidden)
        self.classes = nn.Linear(self.lstm.width, 2)
        self.dropout = Dropout(settings.dropout)

    def encode(self, items: Sequence[Post]) -> list[Tokens]:
        return list(map(self._encode, items))

    def forward(self, examples: Sequence[Tokens]) -> Tensor:
        ids, real = stacked((example.ids for example in examples), self.device)
        position, _ = stacked((example.values for example in examples), self.device)
        words = self.words(ids[..., 0])
        features = {
            "pos": 0.3 * self.tags(ids[..., 1]),
            "sentiment": 3 * self.negativity[ids[..., :1]],
            "position": 3 * position,
        }
        found = [cnn(torch.cat([self.dropout(words), features[name]], -1), real) for name, cnn in self.channels.items()]
        pooled = nn.functional.max_pool1d(torch.cat(found, -1).transpose(1, 2), POOL, ceil_mode=True).transpose(1, 2)
        ahead, back = self.lstm(self.dropout(pooled), real[:, ::POOL]).chunk(2, -1)
        last = (real[:, ::POOL].sum(1) - 1).clamp(min=0)[:, None, None]
        ends = torch.cat([ahead.take_along_dim(last, 1)[:, 0], back[:, 0]], -1)
        no, yes = self.classes(self.dropout(ends)).unbind(-1)
        return yes - no  # type: ignore[no-any-return]

    def arrays(self) -> Arrays:
        return super().arrays() | {"words": self.words.vocabulary.array(), "tags": self.tag_names.array()}

    def _encode(self, post: Post) -> Tokens:
        words = [word for word, _ in _bare(post)]
        ids = np.column_stack([self.words.vocabulary.ids(words), self.tag_names.ids(parts_of_speech(words))])
        return Tokens(ids, positions(post)[:, None])


def positions(post: Post) -> Vectors:
    """(index − the first drug's index) / length, for each word. With no drug, zeros."""
    drugs = [drug for _, drug in _bare(post)]
    if True not in drugs:
        return np.zeros(len(drugs), np.float32)
    return ((np.arange(len(drugs)) - drugs.index(True)) / len(drugs)).astype(np.float32)


def negativity(words: Vocabulary, vectors: Vectors) -> Vectors:
    """Each word's highest cosine to a negative word. These are the commonest that VADER finds clearly negative."""
    negative = [word for word in words.entries if valences().get(word, 0) <= _CLEARLY_NEGATIVE][:NEGATIVE_WORDS]
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
    return (units @ units[words.ids(negative)].T).max(1, initial=0)  # type: ignore[no-any-return]


def _bare(post: Post) -> list[tuple[str, bool]]:
    """Without handles and punctuation."""
    return [(word, drug) for word, drug in zip(*words_of(post, blind=True), strict=True) if word[:1].isalnum()]


def fit(
    settings: Settings, train: Labelled[Post], dev: Labelled[Post], device: str | None, progress: Progress
) -> Multichannel:
    chosen, sentences = choose_device(device), [[word for word, _ in _bare(post)] for post in train.items]
    words, vectors = word_vectors(sentences, settings, settings.pretrained_words)
    tags = Vocabulary.commonest(tag for sentence in sentences for tag in parts_of_speech(sentence))
    torch.manual_seed(settings.seed)
    network = Multichannel(settings, words, tags, vectors).to(chosen)
    network.learn(train, dev, settings, progress)
    return network


def restore(settings: Settings, arrays: Arrays, device: str | None) -> Multichannel:
    words, tags = Vocabulary.from_array(arrays["words"]), Vocabulary.from_array(arrays["tags"])
    network = Multichannel(settings, words, tags, arrays["words.vectors.weight"])
    network.restore(arrays, choose_device(device))
    return network
