"""The capsule network of Zhu, Lin and Zeng: five features a token, a BiLSTM, and capsules found by routing."""

from collections.abc import Callable, Sequence

import numpy as np
import orjson
import torch
from torch import Tensor, nn

from medkg.learning.devices import choose_device
from medkg.learning.saving import Arrays
from medkg.learning.vector_cache import Vectors
from medkg.progress import Progress
from medkg.tasks.adr.settings import Settings
from medkg.tasks.adr.tokens import Tokens, parts_of_speech, words_of
from medkg.tasks.social.labelled import Labelled
from medkg.tasks.social.layers import BiLSTM, Convolutions, Dropout, pool_runs
from medkg.tasks.social.networks import Network, sent, stacked
from medkg.tasks.social.posts import Post
from medkg.tasks.social.sentiment import Polarities, polarities
from medkg.tasks.social.vocabulary import Vocabulary, WordTable, json_array, word_vectors

CAPSULES, CAPSULE_WIDTH, ROUNDS = 10, 16, 3
_ALPHABET, _LETTERS_A_WORD, _LETTER_FILTERS, _TAG_WIDTH = 87, 16, 32, 16
# Between two words, it keeps a filter from reading both.
_GAP = bytes(2)
# Most posts are negative. A network that has to learn this through its capsules saturates them, and learns no more.
_LEANING = (0.7, -0.7)
_LISTS = ("words", "tags", "alphabet")


class Capsule(Network[Post, Tokens]):
    def __init__(self, settings: Settings, lists: Sequence[Vocabulary], vectors: Vectors, feelings: Polarities) -> None:
        super().__init__()
        self.features, self.lists, self.feelings = settings.features, lists, feelings
        words, tags, alphabet = lists
        self.words = WordTable(words, vectors, settings.word_dropout, tuned=not settings.pretrained_words)
        self.tags = nn.Embedding(len(tags), _TAG_WIDTH)
        self.letters = Convolutions(len(alphabet), _LETTER_FILTERS, (2, 3, 4))
        widths = {
            "words": self.words.width,
            "characters": self.letters.width,
            "pos": _TAG_WIDTH,
            "drug": 1,
            "sentiment": 2,
        }
        self.lstm = BiLSTM(sum(widths[name] for name in self.features), settings.hidden)
        self.votes = nn.Linear(self.lstm.width, CAPSULES * CAPSULE_WIDTH, bias=False)
        self.classes = nn.Linear(CAPSULES * CAPSULE_WIDTH, 2)
        self.classes.bias.data = torch.tensor(_LEANING)
        self.dropout = Dropout(settings.dropout)

    def encode(self, items: Sequence[Post]) -> list[Tokens]:
        return list(map(self._encode, items))

    def forward(self, examples: Sequence[Tokens]) -> Tensor:
        ids, real = stacked((example.ids[:, :2] for example in examples), self.device)
        values, _ = stacked((example.values for example in examples), self.device)
        parts: dict[str, Callable[[], Tensor]] = {
            "words": lambda: self.dropout(self.words(ids[..., 0])),
            "characters": lambda: self.dropout(self._spelling(examples)),
            "pos": lambda: 0.3 * self.tags(ids[..., 1]),
            "drug": lambda: 2 * values[..., :1],
            "sentiment": lambda: 4 * values[..., 1:],
        }
        states = self.lstm(torch.cat([parts[name]() for name in self.features], -1), real)
        capsules = route(self.votes(self.dropout(states)).unflatten(-1, (CAPSULES, CAPSULE_WIDTH)))
        no, yes = self.classes(self.dropout(capsules.flatten(1))).unbind(-1)
        return yes - no  # type: ignore[no-any-return]  # A softmax over two classes is the sigmoid of this.

    def arrays(self) -> Arrays:
        lists = {name: vocabulary.array() for name, vocabulary in zip(_LISTS, self.lists, strict=True)}
        return super().arrays() | lists | {"feelings": json_array(self.feelings)}

    def _spelling(self, examples: Sequence[Tokens]) -> Tensor:
        """The character CNN. Id 0, which is padding or a character outside the alphabet, is a vector of zeros."""
        letters = stacked((example.ids[:, 2:].astype(np.uint8) for example in examples), torch.device("cpu"))[0].numpy()
        # Most of a batch's words are repeats, so each spelling is read once.
        spellings, where = np.unique(letters.view(f"S{_LETTERS_A_WORD}")[..., 0], return_inverse=True)
        ids = sent(np.frombuffer(_GAP.join([*spellings, b""]), np.uint8).astype(np.int64), self.device)[None]
        found = self.letters(3.0 * nn.functional.one_hot(ids, len(self.lists[2])), ids > 0)[0]
        lengths = sent(np.strings.str_len(spellings) + len(_GAP), self.device)
        return nn.functional.embedding(sent(where, self.device), pool_runs(found, lengths))

    def _encode(self, post: Post) -> Tokens:
        (words, drugs), (vocabulary, tags, alphabet) = words_of(post, blind="drug" in self.features), self.lists
        ids = np.zeros((len(words), 2 + _LETTERS_A_WORD), np.int64)
        ids[:, 0], ids[:, 1] = vocabulary.ids(words), tags.ids(parts_of_speech(words))
        for row, word in zip(ids, words, strict=True):
            row[2 : 2 + len(word)] = alphabet.ids(word[:_LETTERS_A_WORD], unknown=0)
        values = [(drug, *self.feelings.get(word, (0, 0))) for drug, word in zip(drugs, words, strict=True)]
        return Tokens(ids, np.array(values, np.float32).reshape(-1, 3))


def route(votes: Tensor) -> Tensor:
    """Dynamic routing: [posts, tokens, capsules, width] to [posts, capsules, width]. Padding votes with zeros."""
    votes = votes.float().transpose(1, 2).contiguous()
    agreement = votes.new_zeros(votes.shape[:3])

    def capsules() -> Tensor:
        return squash((agreement.softmax(1)[..., None] * votes).sum(2))

    # Only the last round is learned through, which makes training steadier.
    with torch.no_grad():
        for _ in range(ROUNDS - 1):
            agreement += (votes * capsules()[:, :, None]).sum(-1)
    return capsules()


def squash(vectors: Tensor) -> Tensor:
    """s · ‖s‖ / (1 + ‖s‖²): the same direction, and a length below 1."""
    squared = vectors.square().sum(-1, keepdim=True)
    return vectors * (squared + 1e-9).sqrt() / (1 + squared)


def fit(
    settings: Settings, train: Labelled[Post], dev: Labelled[Post], device: str | None, progress: Progress
) -> Capsule:
    chosen, feelings = choose_device(device), polarities(settings.sentiment)
    sentences = [words_of(post, blind="drug" in settings.features)[0] for post in train.items]
    words, vectors = word_vectors(sentences, settings, settings.pretrained_words)
    tags = Vocabulary.commonest(tag for sentence in sentences for tag in parts_of_speech(sentence))
    alphabet = Vocabulary.commonest((letter for sentence in sentences for letter in "".join(sentence)), _ALPHABET)
    torch.manual_seed(settings.seed)
    network = Capsule(settings, (words, tags, alphabet), vectors, feelings).to(chosen)
    network.learn(train, dev, settings, progress)
    return network


def restore(settings: Settings, arrays: Arrays, device: str | None) -> Capsule:
    lists = [Vocabulary.from_array(arrays[name]) for name in _LISTS]
    network = Capsule(settings, lists, arrays["words.vectors.weight"], orjson.loads(arrays["feelings"].tobytes()))
    network.restore(arrays, choose_device(device))
    return network
