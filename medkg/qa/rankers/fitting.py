"""Training a ranker, part by part."""

import hashlib
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import orjson
import torch
from scipy import sparse

from medkg.embeddings.trained import Trained
from medkg.errors import InputError
from medkg.learning.saving import load_arrays, save_arrays
from medkg.learning.vector_cache import encoder_identity
from medkg.progress import Progress
from medkg.qa.evidence import Connections
from medkg.qa.pairs import Pair, both_sides, random_lists
from medkg.qa.rankers.encoder import Encoder
from medkg.qa.rankers.heads import fit_head
from medkg.qa.rankers.judge import Judge
from medkg.qa.rankers.lexical import GramVectors, Lexical, bags_of, text_counts
from medkg.qa.rankers.mkan_training import train_mkan
from medkg.qa.rankers.ranker import Ranker
from medkg.qa.rankers.settings import NO_ENCODER, Settings
from medkg.qa.rankers.tuning import latent_vectors, tune_encoder, tune_table
from medkg.text.grams import count_grams

ENCODER_FILES = "qa-encoder-*.safetensors"
_GRAM_DIMENSION, _MOST_GRAMS, _LEAST_TEXTS = 256, 150_000, 3
_REFERENCES, _MOST_JUDGED, _CANDIDATES = 2000, 20_000, 50


@dataclass(frozen=True)
class Fitting:
    settings: Settings
    connections: Connections
    device: torch.device
    models: Path
    cache: Path
    progress: Progress

    def run(self, train: Sequence[Pair], dev: Sequence[Pair], embeddings: Trained | None) -> Ranker:
        settings = self.settings
        drawn = [train[row] for row in np.random.default_rng(settings.seed).permutation(len(train))]
        encoder = None if settings.encoder == NO_ENCODER else self._encoder(train)
        self.progress("Judging paths", 0, 1)
        judge = Judge.fit(self.connections, drawn[:_MOST_JUDGED], settings.hops, settings.seed)
        self.progress("Judging paths", 1, 1)
        counts = count_grams(both_sides(train))
        lexical, grams, network = Lexical.fit(counts), None, {}
        if embeddings:
            network = train_mkan(
                train, dev, self.connections, embeddings, settings, self.device, self.progress
            ).arrays()
        else:
            grams = self._grams(train, lexical.weigh(counts))
        ranker = Ranker(uuid.uuid4().hex, settings, lexical, judge, grams, encoder, [], [], network, str(self.device))
        ranker.references = ranker.encode([pair.question for pair in drawn[:_REFERENCES]], cache=self.cache).views

        questions, answers = (
            ranker.encode(side, cache=self.cache, progress=self.progress) for side in zip(*dev, strict=True)
        )
        lists, crowding = random_lists(dev, _CANDIDATES, settings.seed), ranker.crowding(answers)
        left = np.repeat(np.arange(len(dev)), lists.shape[1])
        signals = ranker.signals(self.connections, questions, answers, crowding, left, lists.ravel())
        for views in range(len(questions.views) + 1):
            ranker.heads.append(fit_head(signals.of_views(views).reshape(*lists.shape, -1), views))
        return ranker

    def _encoder(self, train: Sequence[Pair]) -> Encoder:
        """Tuning is most of the work, and reads nothing of the graph, so one of the same pairs is used again."""
        settings = self.settings
        pretrained = encoder_identity(settings.encoder)
        given = [pretrained, settings.epochs, settings.learning_rate, settings.batch, settings.seed]
        digest = hashlib.blake2b(orjson.dumps([given, both_sides(train)]), digest_size=8).hexdigest()
        path = self.models / ENCODER_FILES.replace("*", digest)
        try:
            card = load_arrays(path, "")[1]
        except InputError:
            card = {"identity": uuid.uuid4().hex}
            save_arrays(path, tune_encoder(train, settings, self.device, self.progress).arrays(), card)
        return Encoder(path, card["identity"], str(self.device))

    def _grams(self, train: Sequence[Pair], lexical: sparse.csr_array) -> GramVectors:
        counts = text_counts(lexical)
        common = np.flatnonzero(counts >= min(_LEAST_TEXTS, counts.max()))
        grams = np.sort(common[np.argsort(-counts[common], kind="stable")[:_MOST_GRAMS]])
        bags = bags_of(lexical, grams)
        table = latent_vectors(bags, _GRAM_DIMENSION, self.settings.seed)
        table = tune_table(train, bags, table, self.settings.seed, self.device, self.progress)
        return GramVectors(grams, table.astype(np.float16))
