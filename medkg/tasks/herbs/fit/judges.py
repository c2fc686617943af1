"""A small network that weighs the Transformer against the precedents, on prescriptions that neither has seen."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from medkg.learning.training import Loop

_WIDTH, _BATCH, _STEPS = 16, 256, 1000


class Judge(nn.Module):
    """Corrects a score from the evidence for it. Until it is fitted, it changes nothing."""

    centre: Tensor
    spread: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.hidden, self.output = nn.Linear(features, _WIDTH), nn.Linear(_WIDTH + features, 1)
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("spread", torch.ones(features))

    def forward(self, evidence: Tensor) -> Tensor:
        """[..., features] to [...]. The first feature is the score to correct."""
        scaled = (evidence - self.centre) / self.spread
        correction: Tensor = self.output(torch.cat([functional.silu(self.hidden(scaled)), scaled], -1))
        return evidence[..., 0] + correction[..., 0]

    def fit(self, evidence: Tensor, valid: Tensor, right: Tensor, *, may_abstain: bool) -> None:
        """Learn to pick `right` [lists] among the `valid` of `evidence` [lists, choices, features].

        With `may_abstain` there is a further choice, the last, whose score is 0.
        """
        self.centre, self.spread = evidence[valid].mean(0), evidence[valid].std(0).clamp(min=0.1)

        def loss(rows: Tensor) -> Tensor:
            scores = torch.full(valid[rows].shape, -1e4).masked_scatter(valid[rows], self(evidence[rows][valid[rows]]))
            return functional.cross_entropy(functional.pad(scores, (0, may_abstain)), right[rows])

        # Few lists get few steps, and so stay near the uncorrected score.
        steps = min(_STEPS, len(right) // 10)
        optimiser = torch.optim.AdamW(self.parameters(), 0.01, weight_decay=0.05, fused=True)
        batches = list(torch.randint(len(right), (steps, _BATCH)))
        Loop(self, optimiser, lambda: batches, loss, reduced_precision=False).run(1)
