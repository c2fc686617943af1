"""A trained ranker.

A text is encoded three ways: as TF-IDF grams, as learned gram vectors, and by a tuned encoder. The last two are dense
*views*. A *head* weighs the similarities, how *crowded* the answer is in each view (how near it lies to questions in
general), and the paths. `mkan` has no views: its head only shortlists and vets answers, and its network scores them.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from scipy import sparse

from medkg.graph.paths import Paths
from medkg.graph.snapshot import Ids
from medkg.learning.saving import Arrays, load_arrays, prefixed, save_arrays, under
from medkg.learning.vector_cache import Vectors
from medkg.progress import Progress, silent
from medkg.qa.evidence import Connections
from medkg.qa.rankers.encoder import Encoder
from medkg.qa.rankers.judge import Judge
from medkg.qa.rankers.lexical import GramVectors, Lexical
from medkg.qa.rankers.settings import Settings

if TYPE_CHECKING:
    from medkg.qa.rankers.mkan import Mkan

SHORTLIST = 20
"""How many of a bank's answers are scored with paths."""

_SHARPNESS = 12
_ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class Encoded:
    texts: Sequence[str]
    lexical: sparse.csr_array
    views: list[Vectors]


@dataclass(frozen=True)
class Head:
    lexical: float
    views: list[float]
    crowding: list[float]
    paths: list[float]
    bias: float
    """Makes a score the log of the odds that an answer is the right one rather than a random one."""
    threshold: float
    """The least score at which an answer is given."""
    strict_threshold: float
    """The same for a question that names nothing medical, and so may be about anything."""

    def rough(self, lexical: Vectors, dense: Vectors | float, crowding: Vectors) -> Vectors:
        """Scores without paths, [questions, answers]. `dense` is the views' weighted similarity."""
        crowded = crowding[:, : len(self.views)] @ np.array(self.crowding, np.float32)
        return np.asarray(self.lexical * np.sqrt(lexical) + dense + crowded, np.float32)

    def weigh(self, signals: Vectors) -> Vectors:
        return np.asarray(signals @ [self.lexical, *self.views, *self.crowding, *self.paths] + self.bias, np.float32)


class Signals(NamedTuple):
    alike: Vectors
    """[pairs, 1 + views]: the lexical similarity, and then each view's."""
    crowding: Vectors
    strongest: Vectors
    """[pairs, lengths]: the greatest log lift among the paths of each length."""
    paths: Paths
    log_lifts: Vectors

    def of_views(self, count: int) -> Vectors:
        """[pairs, signals], as the head that reads so many views weighs them."""
        return np.hstack([self.alike[:, : 1 + count], self.crowding[:, :count], self.strongest])


class Scored(NamedTuple):
    scores: Vectors
    vetting: Vectors
    """The head's scores, which its thresholds apply to."""
    paths: Paths
    log_lifts: Vectors
    weights: Vectors
    """Each path's share among those of its pair."""


@dataclass
class Ranker:
    identity: str
    settings: Settings
    lexical: Lexical
    judge: Judge
    grams: GramVectors | None
    encoder: Encoder | None
    references: list[Vectors]
    """For each view, some training questions, against which crowding is measured."""
    heads: list[Head]
    """The head at position n reads the first n views."""
    network: Arrays
    device: str | None = None

    def encode(
        self, texts: Sequence[str], *, quick: bool = False, cache: Path | None = None, progress: Progress = silent
    ) -> Encoded:
        """`quick` leaves out the encoder's view, and so needs no torch."""
        lexical = self.lexical(texts)
        views = [self.grams(lexical)] if self.grams else []
        if self.encoder and not quick:
            views.append(self.encoder.cached(texts, cache, progress) if cache else self.encoder(texts, progress))
        return Encoded(texts, lexical, views)

    def crowding(self, answers: Encoded) -> Vectors:
        """[answers, views]: a soft maximum of each answer's similarity to the reference questions."""
        crowding = np.empty((len(answers.texts), len(answers.views)), np.float32)
        for at, (view, reference) in enumerate(zip(answers.views, self.references, strict=False)):
            for rows in _slices(len(view)):
                crowding[rows, at] = np.log(np.exp(_SHARPNESS * view[rows] @ reference.T).mean(1)) / _SHARPNESS
        return crowding

    def signals(
        self, connections: Connections, questions: Encoded, answers: Encoded, crowding: Vectors, left: Ids, right: Ids
    ) -> Signals:
        """For the question in row `left[i]` with the answer in row `right[i]`."""
        count, hops = len(questions.views), self.settings.hops
        alike = np.empty((len(left), 1 + count), np.float32)
        for rows in _slices(len(left)):
            alike[rows, 0] = np.sqrt((questions.lexical[left[rows]] * answers.lexical[right[rows]]).sum(1))
            for at in range(count):
                alike[rows, 1 + at] = np.vecdot(questions.views[at][left[rows]], answers.views[at][right[rows]])
        paths = connections.paths(questions.texts, answers.texts, left, right, hops)
        log_lifts = self.judge.log_lifts(connections.graph, paths)
        strongest = np.zeros((len(left), hops + 1), np.float32)
        np.maximum.at(strongest, (paths.owners, paths.lengths), log_lifts * self.settings.paths)
        return Signals(alike, crowding[right], strongest, paths, log_lifts)

    def score(
        self, connections: Connections, questions: Encoded, answers: Encoded, crowding: Vectors, left: Ids, right: Ids
    ) -> Scored:
        signals, views = self.signals(connections, questions, answers, crowding, left, right), len(questions.views)
        paths, log_lifts = signals.paths, signals.log_lifts
        scores = vetting = self.heads[views].weigh(signals.of_views(views))
        lifts = np.exp(log_lifts)
        weights = np.asarray(lifts / np.bincount(paths.owners, lifts)[paths.owners], np.float32)
        if self.network:
            read = paths if self.settings.paths else paths.take(left[:0])
            scores, attention = self._mkan.score(connections.graph, questions.texts, answers.texts, left, right, read)
            weights = attention if self.settings.paths else weights
        return Scored(scores, vetting, paths, log_lifts, weights)

    @cached_property
    def _mkan(self) -> "Mkan":
        from medkg.learning.devices import choose_device
        from medkg.qa.rankers.mkan import Mkan

        return Mkan.from_arrays(self.network, choose_device(self.device))

    def save(self, path: Path) -> None:
        arrays = vars(self.lexical) | prefixed("grams", vars(self.grams) if self.grams else {})
        arrays |= {f"references.{at}": vectors.astype(np.float16) for at, vectors in enumerate(self.references)}
        encoder = self.encoder and (self.encoder.path.name, self.encoder.identity)
        card = {"identity": self.identity, "settings": self.settings, "judge": self.judge.card()}
        card |= {"heads": list(map(asdict, self.heads)), "encoder": encoder}
        save_arrays(path, arrays | prefixed("network", self.network), card)

    @classmethod
    def load(cls, path: Path, device: str | None = None) -> Self:
        arrays, card = load_arrays(path, "run `medkg qa train` again")
        grams, references = under("grams", arrays), under("references", arrays)
        return cls(
            identity=card["identity"],
            settings=Settings(**card["settings"]),
            lexical=Lexical(arrays["idf"]),
            judge=Judge.from_card(card["judge"]),
            grams=GramVectors(**grams) if grams else None,
            encoder=Encoder(path.with_name(encoder[0]), encoder[1], device) if (encoder := card["encoder"]) else None,
            references=[references[at].astype(np.float32) for at in sorted(references)],
            heads=[Head(**head) for head in card["heads"]],
            network=under("network", arrays),
            device=device,
        )


def _slices(count: int) -> list[slice]:
    return [slice(start, start + _ROWS_AT_ONCE) for start in range(0, count, _ROWS_AT_ONCE)]
