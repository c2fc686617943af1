"""Layers over padded sequences, whose result does not depend on the padding."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


class Dropout(nn.Dropout):
    """One mask for all the steps of a sequence (Gal and Ghahramani, 2016), which is also far cheaper to draw."""

    def forward(self, input: Tensor) -> Tensor:
        if input.dim() < 3 or not self.training:
            return super().forward(input)
        return input * super().forward(torch.ones_like(input[:, :1]))


class Convolutions(nn.Module):
    """Filters of several heights, with ReLU: [rows, length, width] to [rows, length, heights × filters]."""

    def __init__(self, width: int, filters: int, heights: Sequence[int]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Conv2d(width, filters, (1, high), padding=(0, high // 2)) for high in heights)
        self.width = filters * len(heights)

    def forward(self, sequence: Tensor, real: Tensor) -> Tensor:
        # As an image one row high, the width stays last in memory, which is several times faster on a CPU than Conv1d.
        image = (sequence * real[..., None]).transpose(1, 2)[:, :, None]
        found = [layer(image)[:, :, 0, : real.shape[1]].transpose(1, 2) for layer in self.layers]
        return torch.cat(found, -1).relu() * real[..., None]


def pool_runs(rows: Tensor, lengths: Tensor, how: str = "max") -> Tensor:
    """For sequences laid end to end, which need no padding: [all their steps, width] to [sequences, width]."""
    return torch.segment_reduce(rows.float(), how, lengths=lengths, unsafe=True)


class BiLSTM(nn.Module):
    """Two LSTMs, since packing a batch for torch's own is several times slower on a CPU."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.ahead, self.back = (nn.LSTM(width, hidden, batch_first=True) for _ in range(2))
        self.width = 2 * hidden

    def forward(self, sequence: Tensor, real: Tensor) -> Tensor:
        """[rows, length, 2 × hidden], with zeros for the padding."""
        places = torch.arange(real.shape[1], device=real.device)
        mirror = ((real.sum(1, keepdim=True) - 1 - places) % real.shape[1])[..., None]
        back = self.back(sequence.gather(1, mirror.expand_as(sequence)))[0]
        back = back.gather(1, mirror.expand_as(back))
        return torch.cat([self.ahead(sequence)[0], back], -1) * real[..., None]
