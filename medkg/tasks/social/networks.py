"""What the neural classifiers of posts and timelines share: how they are trained, run and saved."""

from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from medkg.learning.calibration import Floats, Labels
from medkg.learning.devices import to_arrays, to_tensors
from medkg.learning.saving import Arrays
from medkg.learning.training import Loop, length_batches
from medkg.progress import Progress
from medkg.tasks.social.labelled import Item, Labelled
from medkg.tasks.social.options import Options

Example = TypeVar("Example", bound=Sized)
_UNITS_A_BATCH = 2048


class Network(nn.Module, Generic[Item, Example]):
    """`forward` takes examples and gives a logit for each."""

    pretrained = False
    """A pretrained network is taken at its last epoch, which spares a slow validation."""

    def encode(self, items: Sequence[Item]) -> list[Example]:
        raise NotImplementedError

    def parameter_groups(self, rate: float) -> list[dict[str, Any]]:
        return [{"params": [weights for weights in self.parameters() if weights.requires_grad], "lr": rate}]

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def scores(self, items: Sequence[Item]) -> Floats:
        return self._scores(self.encode(items))

    def arrays(self) -> Arrays:
        return to_arrays(self.state_dict())

    def restore(self, arrays: Arrays, device: torch.device) -> None:
        self.to(device).eval().load_state_dict(to_tensors({name: arrays[name] for name in self.state_dict()}, device))

    def learn(self, train: Labelled[Item], dev: Labelled[Item], options: Options, progress: Progress) -> None:
        from sklearn.metrics import average_precision_score

        examples, dev_examples = self.encode(train.items), self.encode(dev.items)
        lengths, generator = np.array(list(map(len, examples))), np.random.default_rng(options.seed)
        epochs = _epochs(train.labels, options, generator)

        def batches() -> list[Labels]:
            rows = next(epochs)
            return [rows[batch] for batch in length_batches(lengths[rows], options.batch_size, generator)]

        def loss(rows: Labels) -> Tensor:
            logits, targets = self([examples[row] for row in rows]).float(), train.labels[rows].astype(np.float32)
            return nn.functional.binary_cross_entropy_with_logits(logits, sent(targets, self.device))

        def score() -> float:
            return float(average_precision_score(dev.labels, np.nan_to_num(self._scores(dev_examples))))

        groups, decay = self.parameter_groups(options.learning_rate), options.weight_decay
        optimiser = (
            torch.optim.AdamW(groups, weight_decay=decay, fused=True)
            if options.optimiser == "adamw"
            else torch.optim.Adadelta(groups, weight_decay=decay)
        )
        # A GPU gains nothing from bfloat16 on a small network.
        reduced = self.pretrained or self.device.type == "cpu"
        loop = Loop(self, optimiser, batches, loss, None if self.pretrained else score, reduced_precision=reduced)
        loop.run(options.epochs, progress, f"Training {options.model}")

    @torch.no_grad()
    def _scores(self, examples: Sequence[Example]) -> Floats:
        scores = np.empty(len(examples))
        for rows in even_batches(examples):
            scores[rows] = self([examples[row] for row in rows]).float().cpu().numpy()
        return scores


def even_batches(examples: Sequence[Sized]) -> Iterator[list[int]]:
    """Rows of like length, so many that every batch needs about the same memory."""
    batch: list[int] = []
    for row in sorted(range(len(examples)), key=lambda row: len(examples[row])):
        if batch and (len(batch) + 1) * len(examples[row]) > _UNITS_A_BATCH:
            yield batch
            batch = []
        batch.append(row)
    if batch:
        yield batch


def stacked(rows: Iterable[np.ndarray], device: torch.device) -> tuple[Tensor, Tensor]:
    """Arrays of unequal length as [rows, longest, ...] filled with zeros, and which places are real."""
    rows = list(rows)
    lengths = np.array(list(map(len, rows)))
    real = np.arange(max(lengths.max(), 1)) < lengths[:, None]
    grid = np.zeros((*real.shape, *rows[0].shape[1:]), rows[0].dtype)
    grid[real] = np.concatenate(rows)
    return sent(grid, device), sent(real, device)


def sent(array: np.ndarray, device: torch.device) -> Tensor:
    """Without waiting for the device, which for models this small would be most of the time."""
    return torch.from_numpy(array).to(device, non_blocking=device.type == "cuda")


def _epochs(labels: Labels, options: Options, generator: np.random.Generator) -> Iterator[Labels]:
    """Each epoch's rows."""
    positives, negatives = np.flatnonzero(labels), np.flatnonzero(labels == 0)
    count = min(len(negatives), round(options.negatives * len(positives)) or len(negatives))
    order = generator.permutation(negatives) if options.in_turn else negatives
    while True:
        drawn = order[:count] if options.in_turn else generator.choice(negatives, count, replace=False)
        yield np.concatenate([np.tile(positives, options.repeat), drawn])
        order = np.roll(order, -count)
