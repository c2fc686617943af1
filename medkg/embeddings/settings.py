"""Every option of a training run. A trained model records them all."""

from dataclasses import dataclass, replace
from typing import Any

from medkg.errors import InputError

LEXICAL = "lexical"
PYKEEN = "pykeen:"
MODALITIES = ("structure", "text", "image")


@dataclass(frozen=True)
class Settings:
    model: str = "transh"
    modalities: tuple[str, ...] = MODALITIES
    text_encoder: str = LEXICAL
    """`lexical` needs no download; a pretrained encoder is used beside it."""
    image_encoder: str = "timm/resnet18.a1_in1k"
    dimension: int = 150
    epochs: int = 50
    steps: int = 8
    """Updates an epoch. A batch is a share of the edges, so an epoch's time grows only as the graph does."""
    negatives: int = 256
    learning_rate: float = 0.01
    weight_decay: float = 0.3
    dropout: float = 0.2
    neighbours: bool = True
    """Whether a node's structure vector is built from its neighbours, rather than learned on its own."""
    margin: float | None = None
    """If set, the paper's training: a margin loss, corruption by any node, and no separate inverse relations.

    For a PyKEEN model, the margin of a self-adversarial loss. Unset, the loss is cross-entropy.
    """
    patience: int = 4
    """Validations without a better MRR after which training stops."""
    seed: int = 0

    @property
    def interaction(self) -> str:
        return "transh" if self.model == "paper" else self.model


MODELS = {
    "transh": Settings("transh"),
    "transe": Settings("transe"),
    "rotate": Settings("rotate"),
    "paper": Settings("paper", neighbours=False, margin=4.0, negatives=64, dropout=0.0, weight_decay=0.1),
}


def settings_for(model: str, **options: Any) -> Settings:
    """A model's own defaults, overridden by the options that are not None."""
    if model not in MODELS and not model.startswith(PYKEEN):
        raise InputError(f"unknown model {model!r}; choose from {', '.join(MODELS)}, or {PYKEEN}NAME")
    base = MODELS.get(model) or Settings(
        model, ("structure",), epochs=30, negatives=64, learning_rate=0.003, neighbours=False
    )
    if isinstance(options.get("modalities"), str):
        options["modalities"] = options["modalities"].replace(",", " ").lower().split()
    settings = replace(base, **{key: value for key, value in options.items() if value is not None})
    if "structure" not in settings.modalities or not set(settings.modalities) <= set(base.modalities):
        raise InputError(f"the modalities of {model} must include structure, and be among {','.join(base.modalities)}")
    for name in ("dimension", "epochs", "negatives", "learning_rate", "patience"):
        if not getattr(settings, name) > 0:
            raise InputError(f"{name} must be above 0")
    if settings.steps < 2 or min(settings.seed, settings.weight_decay) < 0 or not 0 <= settings.dropout <= 0.99:
        raise InputError("steps must be at least 2, the seed and weight decay at least 0, and dropout from 0 to 0.99")
    if settings.neighbours and model.startswith(PYKEEN):
        raise InputError("PyKEEN's models have no neighbour encoder")
    if model == "rotate" and settings.dimension % 2:
        raise InputError("rotate turns pairs of coordinates, so its dimension must be even")
    return replace(settings, modalities=tuple(name for name in MODALITIES if name in settings.modalities))
