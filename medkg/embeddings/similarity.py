"""The nodes whose vectors lie nearest to one node's."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from medkg.embeddings.trained import Trained
from medkg.graph.schema import NodeKey


@dataclass(frozen=True)
class Similar:
    label: str
    name: str
    similarity: float
    """The cosine. Nearness in the graph does not make two drugs or foods interchangeable."""


def most_similar(trained: Trained, key: NodeKey, among: Collection[NodeKey], count: int) -> list[Similar]:
    others = [other for other in among if other != key]
    vectors = trained.vectors[[trained.ids[node] for node in (key, *others)]]
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
    cosines = units[1:] @ units[0]
    return [
        Similar(others[at].label, others[at].name, round(float(cosines[at]), 4))
        for at in np.argsort(-cosines, kind="stable")[:count]
    ]
