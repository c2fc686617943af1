"""What training leaves: vectors for nodes named by label and name, and all that is needed to use them later.

Nothing here needs torch, so looking up and exporting vectors starts quickly.
"""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from medkg.embeddings.settings import Settings
from medkg.embeddings.split import Split
from medkg.graph.schema import NodeKey
from medkg.graph.snapshot import Ids
from medkg.learning.saving import Arrays, load_arrays, prefixed, save_arrays, under
from medkg.learning.vector_cache import Vectors

_GROUPS = ("nodes", "relation", "weights", "bases")


@dataclass(frozen=True)
class Epoch:
    epoch: int
    loss: float
    valid_mrr: float | None
    seconds: float


@dataclass(frozen=True, eq=False)
class Trained:
    settings: Settings
    keys: list[NodeKey]
    relations: list[str]
    split: Split
    history: list[Epoch]
    nodes: Arrays
    """`structure` and, with text or images, `multimodal`; each [nodes, d]."""
    relation: Arrays
    """Each relation's parameters and then each inverse's, with `scale`, and `allowed` [2 * relations, labels]."""
    labels: list[str]
    """The columns of `allowed`."""
    weights: Arrays
    """The network, with which later nodes get their vectors."""
    bases: Arrays

    @cached_property
    def ids(self) -> dict[NodeKey, int]:
        return {key: node for node, key in enumerate(self.keys)}

    @cached_property
    def vectors(self) -> Vectors:
        """C = S + M."""
        return np.sum(list(self.nodes.values()), axis=0, dtype=np.float32)  # type: ignore[no-any-return]

    @cached_property
    def label_ids(self) -> Ids:
        """A label that training never saw gets the number after the last."""
        numbers = {label: at for at, label in enumerate(self.labels)}
        return np.array([numbers.get(key.label, len(numbers)) for key in self.keys])

    def save(self, path: Path) -> None:
        arrays = prefixed("split", vars(self.split))
        for group in _GROUPS:
            arrays |= prefixed(group, getattr(self, group))
        card: dict[str, Any] = {"settings": asdict(self.settings), "history": self.history}
        save_arrays(
            path,
            arrays,
            card | {"keys": list(map(list, self.keys)), "relations": self.relations, "labels": self.labels},
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays, card = load_arrays(path, "run `medkg embed train` again")
        return cls(
            settings=Settings(**card["settings"] | {"modalities": tuple(card["settings"]["modalities"])}),
            keys=[NodeKey(*key) for key in card["keys"]],
            relations=card["relations"],
            split=Split(**under("split", arrays)),
            history=[Epoch(**epoch) for epoch in card["history"]],
            labels=card["labels"],
            **{group: under(group, arrays) for group in _GROUPS},
        )
