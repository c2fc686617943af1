"""The loop that the tasks' models train in, and the batching that they share."""

import copy
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn

from medkg.errors import MedkgError
from medkg.learning.devices import fast_dtype
from medkg.progress import Progress, silent

Batch = TypeVar("Batch")
_BATCHES_A_POOL = 20


@dataclass(frozen=True)
class Epoch:
    epoch: int
    loss: float
    score: float | None
    seconds: float


@dataclass
class Loop(Generic[Batch]):
    model: nn.Module
    optimiser: torch.optim.Optimizer
    batches: Callable[[], Sequence[Batch]]
    """Called once an epoch, so it may shuffle and sample."""
    loss: Callable[[Batch], Tensor]
    score: Callable[[], float] | None = None
    """On development data, higher being better. The model ends with the weights of its best epoch."""
    patience: int | None = None
    warm_up: float | None = 0.06
    """The share of steps over which the rate rises, before it falls to nothing. None keeps the rate constant."""
    clip: float | None = 1.0
    reduced_precision: bool = True

    def run(self, epochs: int, progress: Progress = silent, stage: str = "Training") -> list[Epoch]:
        rates = [group["lr"] for group in self.optimiser.param_groups]
        history: list[Epoch] = []
        best: tuple[float, int, dict[str, Any]] | None = None
        for epoch in range(epochs):
            started, batches, losses = time.monotonic(), self.batches(), []
            self.model.train()
            for step, batch in enumerate(batches, epoch * len(batches)):
                for group, rate in zip(self.optimiser.param_groups, rates, strict=True):
                    group["lr"] = rate * self._share_of_rate((step + 0.5) / (epochs * len(batches)))
                losses.append(self._step(batch))
                progress(stage, step + 1, epochs * len(batches))
            loss = torch.stack(losses).mean()
            if not loss.isfinite():
                raise MedkgError("training diverged, and nothing was saved; try a lower learning rate")
            self.model.eval()
            with torch.no_grad():
                score = self.score() if self.score else None
            history.append(Epoch(epoch + 1, loss.item(), score, round(time.monotonic() - started, 2)))
            if score is not None and (best is None or score >= best[0]):
                best = score, epoch, copy.deepcopy(self.model.state_dict())
            if best and self.patience is not None and epoch - best[1] >= self.patience:
                break
        if best:
            self.model.load_state_dict(best[2])
        return history

    def _step(self, batch: Batch) -> Tensor:
        with fast_products(next(self.model.parameters()).device, self.reduced_precision):
            loss = self.loss(batch)
        loss.backward()
        if self.clip:
            nn.utils.clip_grad_norm_(self.model.parameters(), self.clip)
        self.optimiser.step()
        self.optimiser.zero_grad()
        return loss.detach().float()

    def _share_of_rate(self, done: float) -> float:
        if self.warm_up is None:
            return 1.0
        return done / self.warm_up if done < self.warm_up else (1 - done) / (1 - self.warm_up)


def fast_products(device: torch.device, wanted: bool = True) -> torch.autocast:
    """Multiply in bfloat16 where the hardware does so natively."""
    return torch.autocast(device.type, torch.bfloat16, wanted and fast_dtype(device) == torch.bfloat16)


def length_batches(
    lengths: ArrayLike, size: int, generator: np.random.Generator | None = None
) -> list[NDArray[np.int64]]:
    """Row numbers in batches of like length, which waste little padding. With a generator, each call differs."""
    lengths = np.asarray(lengths)
    order = np.arange(len(lengths)) if generator is None else generator.permutation(len(lengths))
    pool = max(len(order), 1) if generator is None else size * _BATCHES_A_POOL
    pools = (order[start : start + pool] for start in range(0, len(order), pool))
    pools = (rows[np.argsort(lengths[rows], kind="stable")] for rows in pools)
    batches = [rows[start : start + size] for rows in pools for start in range(0, len(rows), size)]
    return batches if generator is None else [batches[at] for at in generator.permutation(len(batches))]


def padded(rows: Sequence[Sequence[int]], device: torch.device, fill: int = 0, least: int = 1) -> Tensor:
    """[rows, longest], at least `least` wide."""
    grid = np.full((len(rows), max([least, *map(len, rows)])), fill, np.int64)
    for line, row in zip(grid, rows, strict=True):
        line[: len(row)] = row
    return torch.from_numpy(grid).to(device)
