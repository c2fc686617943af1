"""A PyKEEN model, trained by PyKEEN, and then evaluated, queried and exported like ours."""

import inspect
import time
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from pykeen.losses import CrossEntropyLoss, NSSALoss
from pykeen.models import ERModel, model_resolver
from pykeen.training import SLCWATrainingLoop, TrainingCallback
from torch import Tensor

from medkg.embeddings.index import TripleIndex
from medkg.embeddings.pykeen_data import triples_factory
from medkg.embeddings.ranking import metrics, ranks
from medkg.embeddings.settings import PYKEEN, Settings
from medkg.embeddings.split import Split
from medkg.embeddings.trained import Epoch, Trained
from medkg.errors import InputError
from medkg.graph.snapshot import Snapshot
from medkg.learning.devices import to_arrays, to_tensors
from medkg.progress import Progress

_BATCH = 512
_NUMBERS_AT_ONCE = 1 << 22


def build_model(settings: Settings, factory: Any, device: torch.device) -> Any:
    """The model, with a self-adversarial loss if there is a margin, and else with cross-entropy."""
    name = settings.model.removeprefix(PYKEEN)
    try:
        kind = model_resolver.lookup(name)
    except (KeyError, ValueError):
        raise InputError(
            f"PyKEEN has no model {name!r}; it has {', '.join(sorted(model_resolver.lookup_dict))}"
        ) from None
    loss = NSSALoss(settings.margin) if settings.margin else CrossEntropyLoss()
    sized = "embedding_dim" in inspect.signature(kind.__init__).parameters
    try:
        options: dict[str, Any] = {"embedding_dim": settings.dimension} if sized else {}
        model = kind(triples_factory=factory, loss=loss, random_seed=settings.seed, **options)
    except (TypeError, ValueError, AssertionError, AttributeError) as error:
        raise InputError(f"PyKEEN cannot build {name} from plain triples: {error}") from None
    if not isinstance(model, ERModel):
        raise InputError(f"PyKEEN's {name} learns no vectors for nodes")
    if kind.__name__ == "TransH":
        repair_transh(model)
    return model.to(device)


def repair_transh(model: Any) -> None:
    """PyKEEN 1.11 hands TransH's translation to its interaction as the normal, and its regularisers stall training."""
    model.relation_representations = model.relation_representations[::-1]
    model.weight_regularizers = torch.nn.ModuleList()


def run_loop(model: Any, factory: Any, settings: Settings, callback: TrainingCallback, batch: int = _BATCH) -> None:
    loop = SLCWATrainingLoop(
        model=model,
        triples_factory=factory,
        optimizer=torch.optim.Adam(model.get_grad_params(), lr=settings.learning_rate, fused=True),
        negative_sampler_kwargs={"num_negs_per_pos": settings.negatives},
        automatic_memory_optimization=False,
    )
    size = min(batch, factory.num_triples)
    loop.train(factory, settings.epochs, size, use_tqdm=False, callbacks=callback, pin_memory=False)


def fit_pykeen(
    snapshot: Snapshot, split: Split, settings: Settings, device: torch.device, progress: Progress
) -> Trained:
    factory = triples_factory(split.train, snapshot.keys, snapshot.relations)
    model, history = build_model(settings, factory, device), list[Epoch]()

    class Recorder(TrainingCallback):
        started = time.monotonic()

        def post_epoch(self, epoch: int, epoch_loss: float, **kwargs: Any) -> None:
            history.append(Epoch(epoch, epoch_loss, None, time.monotonic() - self.started))
            self.started = time.monotonic()
            progress("Training", epoch, settings.epochs)

    progress("Training", 0, settings.epochs)
    run_loop(model, factory, settings, Recorder())  # type: ignore[no-untyped-call]
    if len(split.valid):
        shape = len(snapshot.keys), len(snapshot.relations), device
        known = TripleIndex(np.vstack([split.train, split.valid, split.test]), *shape)
        mrr = metrics(ranks(PykeenScorer(model), TripleIndex(split.valid, *shape), known))["mrr"]
        history[-1] = Epoch(history[-1].epoch, history[-1].loss, mrr, history[-1].seconds)
    with torch.no_grad():
        nodes = {"structure": torch.cat([_rows(part) for part in model.eval().entity_representations], dim=1)}
        relation = {f"vector_{at}": _rows(part) for at, part in enumerate(model.relation_representations)}
    weights = to_arrays({name: _real(value) for name, value in model.state_dict().items()})
    return Trained(
        settings,
        snapshot.keys,
        snapshot.relations,
        split,
        history,
        to_arrays(nodes),
        to_arrays(relation),
        [],
        weights,
        {},
    )


def _real(tensor: Tensor) -> Tensor:
    return torch.view_as_real(tensor) if tensor.is_complex() else tensor


def _rows(representation: Any) -> Tensor:
    """One flat row an item; a complex number takes two neighbouring columns."""
    return _real(representation(indices=None)).reshape(representation.max_id, -1)


@dataclass
class PykeenScorer:
    model: Any

    @classmethod
    def restore(cls, trained: Trained, device: torch.device) -> Self:
        model = build_model(
            trained.settings, triples_factory(trained.split.train, trained.keys, trained.relations), device
        )
        saved = to_tensors(trained.weights, device)
        wanted = model.state_dict().items()
        model.load_state_dict({k: torch.view_as_complex(saved[k]) if v.is_complex() else saved[k] for k, v in wanted})
        return cls(model)

    def candidates(self, relation: int) -> Tensor:
        return torch.arange(self.model.num_entities, device=self.model.device)

    def scores(self, heads: Tensor, relation: int) -> Tensor:
        inverse, forward = divmod(relation, self.model.num_real_relations)
        pairs = torch.stack([heads, torch.full_like(heads, forward)], dim=1)
        predict, pairs = (self.model.predict_h, pairs.flip(1)) if inverse else (self.model.predict_t, pairs)
        # PyKEEN makes a queries × nodes × dimension tensor.
        rows = max(_NUMBERS_AT_ONCE // (150 * self.model.num_entities), 1)
        return torch.cat([predict(part) for part in pairs.split(rows)])
