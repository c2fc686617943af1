"""PyKEEN's side: its models under its own training loop, with TransH unswapped and its regularisers off."""

import contextlib
import logging
import math
import time
from dataclasses import dataclass

import torch
from pykeen.training import TrainingCallback

from medkg.embeddings.index import TripleIndex
from medkg.embeddings.interactions import INTERACTIONS, Nodes
from medkg.embeddings.pykeen_data import triples_factory
from medkg.embeddings.pykeen_models import build_model, run_loop
from medkg.embeddings.ranking import metrics, ranks
from medkg.embeddings.scoring import EnergyScorer
from medkg.embeddings.settings import settings_for
from medkg.embeddings.split import distinct

logging.getLogger("pykeen").setLevel(logging.ERROR)


class Clock(TrainingCallback):
    """Counts triples after the first batch, which pays for warming up, and stops training when time is up."""

    def __init__(self, limit, batch, decay):
        super().__init__()
        self.decay = decay
        self.limit, self.batch, self.started, self.triples, self.elapsed = limit, batch, None, 0, 0

    def post_batch(self, epoch, batch, **kwargs):
        if self.started is None:
            self.started = time.perf_counter()
            return
        self.triples, self.elapsed = self.triples + self.batch, time.perf_counter() - self.started
        if self.elapsed > self.limit:
            raise TimeoutError
        for group in self.optimizer.param_groups if self.decay else ():
            group["lr"] = self.optimizer.defaults["lr"] * (1 - self.elapsed / self.limit)


@dataclass
class Peer:
    graph: object
    split: object
    device: torch.device

    def train(self, name, limit, batch, decay=False, **options):
        """The model after `limit` seconds, and its triples a second."""
        settings = settings_for(f"pykeen:{name}", epochs=10**6, **options)
        factory = triples_factory(self.split.train, self.graph.keys, self.graph.relations)
        model, clock = build_model(settings, factory, self.device), Clock(limit, batch, decay)
        with contextlib.suppress(TimeoutError):
            run_loop(model, factory, settings, clock, batch)
        return model.eval(), clock.triples / clock.elapsed

    @torch.no_grad()
    def evaluate(self, model, triples):
        """PyKEEN's weights under medkg's ranking, which `training_speed evaluation` holds to PyKEEN's own."""
        entities, relations = model.entity_representations[0](), [part() for part in model.relation_representations]
        if entities.is_complex():
            phase = torch.nn.functional.pad(relations[0].angle() / math.pi, (0, entities.shape[1]))
            name, vectors = "rotate", {"phase": torch.cat([phase, -phase])}
            entities = torch.cat([entities.real, entities.imag], 1)
        else:
            normal, translation = relations
            name, vectors = (
                "transh",
                {"normal": normal.repeat(2, 1), "translation": torch.cat([translation, -translation])},
            )
        count, nodes = 2 * len(self.graph.relations), len(entities)
        allowed, labels = entities.new_ones(count, 1).bool(), entities.new_zeros(nodes).long()
        scorer = EnergyScorer(
            INTERACTIONS[name], Nodes(entities, None), vectors, entities.new_ones(count), allowed, labels
        )
        shape = nodes, len(self.graph.relations), self.device
        known = TripleIndex(distinct(*vars(self.split).values()), *shape)
        return metrics(ranks(scorer, TripleIndex(triples, *shape), known))
