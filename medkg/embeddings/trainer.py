"""The training loop: early stopping, checkpoints, and several ranks."""

import contextlib
import hashlib
import math
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from medkg.embeddings.features import Block
from medkg.embeddings.index import TripleIndex
from medkg.embeddings.losses import Objective
from medkg.embeddings.model import MultimodalModel, inputs_for, on_device
from medkg.embeddings.ranking import metrics, ranks
from medkg.embeddings.scoring import EnergyScorer
from medkg.embeddings.settings import Settings
from medkg.embeddings.split import Split
from medkg.embeddings.trained import Epoch
from medkg.errors import InputError
from medkg.graph.snapshot import Ids
from medkg.learning.devices import Ranks, fast_dtype, to_arrays, to_tensors
from medkg.learning.saving import load_arrays, prefixed, save_arrays, under
from medkg.progress import Progress, silent

_VALIDATIONS = 12
_CHECKPOINT_SECONDS = 20
_WARMUP_STEPS = 20


@dataclass
class Trainer:
    settings: Settings
    split: Split
    labels: Ids
    """Each node's label, as a number."""
    relations: int
    blocks: Mapping[str, Block]
    device: torch.device
    team: Ranks = field(default_factory=Ranks)

    def __post_init__(self) -> None:
        settings, split, device = self.settings, self.split, self.device
        self.history: list[Epoch] = []
        self._best: dict[str, Tensor] = {}
        self._labels = torch.tensor(self.labels, device=device)
        self._index = self._indexed(split.train)
        self._valid, self._known = (
            self._indexed(split.valid),
            self._indexed(np.vstack([split.train, split.valid, split.test])),
        )
        self.allowed = self._index.labels_reached(self._labels)
        self.allowed |= ~self.allowed.any(1, keepdim=True) | settings.as_paper

        torch.manual_seed(settings.seed)
        widths = {name: block.vectors.shape[1] for name, block in self.blocks.items()}
        self.model = MultimodalModel(settings, len(self.labels), self.relations, widths).to(device)
        self._inputs = inputs_for(settings, self._index, self.blocks, fast_dtype(device))
        self._objective = Objective(self.model, self._inputs, self.allowed, self._labels)
        self._optimiser = torch.optim.AdamW(self._groups(), betas=(0.9, 0.98), fused=True)

    def run(self, checkpoint: Path | None = None, progress: Progress = silent) -> None:
        """Train to the end, from the checkpoint if it is of this very run, and keep the best weights."""
        epochs = self.settings.epochs
        if checkpoint:
            self._resume(checkpoint)
        saved = time.monotonic()
        while len(self.history) < epochs and not self._stalled():
            progress("Training", len(self.history), epochs)
            started, epoch = time.monotonic(), len(self.history) + 1
            loss = self.train_epoch(epoch)
            seconds = time.monotonic() - started
            due = self._valid.size and (epoch % math.ceil(epochs / _VALIDATIONS) == 0 or epoch == epochs)
            self.history.append(Epoch(epoch, loss, self._validate() if due else None, seconds))
            if checkpoint and self.team.rank == 0 and time.monotonic() - saved > _CHECKPOINT_SECONDS:
                self._save(checkpoint)
                saved = time.monotonic()
        progress("Training", epochs, epochs)
        if self._best:
            self.model.load_state_dict(self._best)

    def train_epoch(self, epoch: int) -> float:
        """Predict every edge once in each direction. Returns the mean loss."""
        settings, team = self.settings, self.team
        # Ranks split each step's batch, so their number changes neither the batch nor the number of updates.
        steps = max(min(settings.steps, self._index.size // team.size), 1)
        # Randomness depends on the seed and the epoch alone, so a resumed run repeats an unbroken one.
        seeds = np.random.SeedSequence([settings.seed, epoch]).generate_state(1 + team.size).tolist()
        torch.manual_seed(seeds[0])
        shares = min(max(steps * team.size, 2), self._index.size)
        batch_of = torch.randperm(self._index.size, device=self.device) % shares
        torch.manual_seed(seeds[1 + team.rank])
        total = torch.zeros((), device=self.device)
        self.model.train()
        for step in range(steps):
            done = (epoch - 1) * steps + step
            factor = min((done + 1) / _WARMUP_STEPS, 1) * (1 - done / (settings.epochs * steps))
            for group in self._optimiser.param_groups:
                group["lr"] = group["peak"] * factor
            self._optimiser.zero_grad()
            loss = self._objective(batch_of == (step * team.size + team.rank) % shares)
            loss.backward()
            team.average_gradients(p for p in self.model.parameters() if p.requires_grad)
            self._optimiser.step()
            total += loss.detach()
        if not math.isfinite(mean := total.item() / steps):
            raise InputError("training diverged; lower --learning-rate")
        return mean

    @torch.no_grad()
    def scorer(self) -> EnergyScorer:
        model = self.model.eval()
        nodes = model.nodes(replace(self._inputs, features=on_device(self.blocks, self.device), dtype=torch.float32))
        return EnergyScorer(
            model.interaction, nodes, model.relations(), model.log_scale.exp(), self.allowed, self._labels
        )

    def _indexed(self, triples: Ids) -> TripleIndex:
        return TripleIndex(triples, len(self.labels), self.relations, self.device)

    def _groups(self) -> list[dict[str, object]]:
        """Shared matrices see every edge, and so learn more slowly; what belongs to one relation is not decayed."""
        rate, decay = self.settings.learning_rate, self.settings.weight_decay
        groups: list[dict[str, object]] = []
        for name, parameter in self.model.named_parameters():
            per_relation = name.startswith(("relation.", "log_scale", "encoder.counts"))
            peak = rate if per_relation or name == "own" else rate / 3
            groups.append({"params": [parameter], "peak": peak, "weight_decay": 0.0 if per_relation else decay})
        return groups

    def _scores(self) -> list[float]:
        return [epoch.valid_mrr for epoch in self.history if epoch.valid_mrr is not None]

    def _validate(self) -> float:
        mrr = self.team.agree(metrics(ranks(self.scorer(), self._valid, self._known))["mrr"], self.device)
        if mrr > max(self._scores(), default=-1):
            self._best = {name: value.clone() for name, value in self.model.state_dict().items()}
        return mrr

    def _stalled(self) -> bool:
        scores = self._scores()
        return bool(scores) and len(scores) - 1 - int(np.argmax(scores)) >= self.settings.patience

    def _fingerprint(self) -> str:
        digest = hashlib.sha256(repr((self.settings, self.relations, self.team.size)).encode())
        for array in (self.labels, *vars(self.split).values(), *(part for b in self.blocks.values() for part in b)):
            digest.update(array.tobytes())
        return digest.hexdigest()

    def _save(self, path: Path) -> None:
        tensors = prefixed("model", self.model.state_dict()) | prefixed("best", self._best)
        for number, state in self._optimiser.state_dict()["state"].items():
            tensors |= prefixed(f"optimiser.{number}", state)
        card = {"run": self._fingerprint(), "history": list(map(asdict, self.history))}
        save_arrays(path, to_arrays(tensors), card)

    def _resume(self, path: Path) -> None:
        with contextlib.suppress(InputError):  # No checkpoint, or a damaged one: begin afresh.
            arrays, card = load_arrays(path, "")
            if card["run"] == self._fingerprint():
                tensors = to_tensors(arrays, self.device)
                self.model.load_state_dict(under("model", tensors))
                states = {n: under(f"optimiser.{n}", tensors) for n in range(len(self._optimiser.param_groups))}
                state = {number: state for number, state in states.items() if state}
                self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": state})
                self._best, self.history = under("best", tensors), [Epoch(**epoch) for epoch in card["history"]]
        if self.team.agree(len(self.history), self.device) != len(self.history):
            raise InputError(f"the ranks found different checkpoints; share one workspace, or delete {path} on each")
