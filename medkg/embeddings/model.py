"""The multimodal model: node representations, relation vectors, and an interaction."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from medkg.embeddings.features import Block
from medkg.embeddings.index import TripleIndex
from medkg.embeddings.interactions import INTERACTIONS, Nodes, Relation
from medkg.embeddings.neighbours import NeighbourEncoder, Neighbourhoods
from medkg.embeddings.settings import Settings


@dataclass(frozen=True)
class Inputs:
    """What the model reads, on its device and in the type that it multiplies in."""

    index: TripleIndex
    neighbourhoods: Neighbourhoods | None
    features: dict[str, tuple[Tensor, Tensor]]
    dtype: torch.dtype


def inputs_for(settings: Settings, index: TripleIndex, blocks: Mapping[str, Block], dtype: torch.dtype) -> Inputs:
    neighbourhoods = Neighbourhoods(index) if settings.neighbours else None
    return Inputs(index, neighbourhoods, on_device(blocks, index.keys.device, dtype), dtype)


def on_device(
    blocks: Mapping[str, Block], device: torch.device, dtype: torch.dtype = torch.float32
) -> dict[str, tuple[Tensor, Tensor]]:
    return {
        name: (torch.from_numpy(nodes).to(device), torch.from_numpy(vectors).to(device, dtype))
        for name, (nodes, vectors) in blocks.items()
    }


class MultimodalModel(nn.Module):
    def __init__(self, settings: Settings, nodes: int, relations: int, widths: Mapping[str, int]) -> None:
        super().__init__()
        self.settings, self.interaction = settings, INTERACTIONS[settings.interaction]
        dimension, rows = settings.dimension, relations if settings.as_paper else 2 * relations
        self.own = nn.Parameter(torch.randn(nodes, dimension) * 0.05)
        # One dense layer over the concatenated features, cut into a matrix for each kind, since most nodes lack some.
        self.dense = nn.ParameterDict(
            {name: torch.randn(width, dimension) * (3 * sum(widths.values())) ** -0.5 for name, width in widths.items()}
        )
        self.encoder = NeighbourEncoder(relations, dimension) if settings.neighbours else None
        self.relation = nn.ParameterDict(
            {name: torch.randn(rows, dimension) * spread for name, spread in self.interaction.initial.items()}
        )
        self.log_scale = nn.Parameter(torch.zeros(2 * relations), requires_grad=not settings.as_paper)

    def nodes(self, inputs: Inputs, visible: Tensor | None = None) -> Nodes:
        """S and M, each [nodes, d] in the inputs' type. `visible` marks the directed edges that may be read."""
        own, multimodal = self.own.to(inputs.dtype), None
        if self.dense:
            multimodal = torch.zeros_like(own)
            for name in sorted(inputs.features.keys() & self.dense.keys()):
                rows, features = inputs.features[name]
                part = features @ self.dense[name].to(inputs.dtype)
                multimodal.index_add_(0, rows, part)
        if self.encoder is None or inputs.neighbourhoods is None:
            return Nodes(own, multimodal)
        if visible is None:
            visible = torch.ones(2 * inputs.index.size, device=own.device)
        with torch.autocast(own.device.type, torch.bfloat16, enabled=inputs.dtype == torch.bfloat16):
            x = self.dropout(own if multimodal is None else own + multimodal)
            structure = self.encoder(x, multimodal, inputs.neighbourhoods, visible)
        return Nodes(structure, multimodal)

    def relations(self) -> Relation:
        """Vectors for each relation and then for each inverse, each [2 * relations, d]."""
        if not self.settings.as_paper:
            return dict(self.relation.items())
        # Read backwards, a triple has the same energy under the opposite move.
        return {name: torch.cat([x, x if name == "normal" else -x]) for name, x in self.relation.items()}

    def dropout(self, x: Tensor) -> Tensor:
        """Dropout from random bytes, which the CPU draws several times faster than it does Bernoulli samples."""
        cut = round(256 * self.settings.dropout)
        if not self.training or not cut:
            return x
        words = torch.empty(-(-x.numel() // 8), dtype=torch.int64, device=x.device).random_(-(2**63), None)
        kept = words.view(torch.uint8)[: x.numel()].view(x.shape) >= cut
        return x * kept.to(x.dtype).mul_(256 / (256 - cut))
