"""Every option of a training run. A trained model records them all."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from medkg.errors import InputError
from medkg.learning.settings import defaults_of, names_in, overridden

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
    """Of the paper's loss, or of a PyKEEN model's self-adversarial one. Without it the loss is cross-entropy."""
    patience: int = 4
    """Validations without a better MRR after which training stops."""
    seed: int = 0

    @property
    def interaction(self) -> str:
        return "transh" if self.as_paper else self.model

    @property
    def as_paper(self) -> bool:
        """The paper's training: a margin loss, corruption by any node, and no separate inverse relations."""
        return self.model == "paper"


MODELS = {
    "transh": Settings("transh"),
    "transe": Settings("transe"),
    "rotate": Settings("rotate"),
    "paper": Settings("paper", neighbours=False, margin=4.0, negatives=64, dropout=0.0, weight_decay=0.1),
}
_PYKEEN_DEFAULTS = Settings(PYKEEN, ("structure",), epochs=30, negatives=64, learning_rate=0.003, neighbours=False)
_NOT_FOR_PYKEEN = ("neighbours", "steps", "dropout", "weight_decay", "patience", "text_encoder", "image_encoder")
_POSITIVE = ("dimension", "epochs", "negatives", "learning_rate", "patience", "margin")


def settings_for(model: str, **options: Any) -> Settings:
    """A model's own defaults, overridden by the options that are not None."""
    pykeen = model.startswith(PYKEEN)
    base = replace(_PYKEEN_DEFAULTS, model=model) if pykeen else defaults_of(MODELS, model, f"{PYKEEN}NAME")
    settings = overridden(base, options, _POSITIVE)
    modalities = names_in(settings.modalities)
    if "structure" not in modalities or not modalities <= set(base.modalities):
        raise InputError(f"the modalities of {model} must include structure, and be among {','.join(base.modalities)}")
    if settings.steps < 2 or not settings.weight_decay >= 0 or not 0 <= settings.dropout <= 0.99:
        raise InputError("steps must be at least 2, weight decay at least 0, and dropout from 0 to 0.99")
    for name in _NOT_FOR_PYKEEN if pykeen else () if settings.as_paper else ("margin",):
        if getattr(settings, name) != getattr(base, name):
            raise InputError(f"{model} has no option {name!r}")
    if model == "rotate" and settings.dimension % 2:
        raise InputError("rotate turns pairs of coordinates, so its dimension must be even")
    return replace(
        settings,
        modalities=tuple(name for name in MODALITIES if name in modalities),
        text_encoder=settings.text_encoder if settings.text_encoder == LEXICAL else _anchored(settings.text_encoder),
        image_encoder=_anchored(settings.image_encoder),
    )


def _anchored(encoder: str) -> str:
    """Later nodes need the encoder again, perhaps from another working folder."""
    return str(Path(encoder).absolute()) if Path(encoder).is_dir() else encoder
