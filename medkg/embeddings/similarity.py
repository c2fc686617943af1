"""The nodes whose vectors lie nearest to one node's."""

from collections.abc import Collection

import numpy as np

from medkg.embeddings.results import Similar
from medkg.embeddings.trained import Trained
from medkg.graph.schema import NodeKey


def most_similar(trained: Trained, key: NodeKey, among: Collection[NodeKey], count: int) -> list[Similar]:
    others = [other for other in among if other != key]
    vectors = trained.vectors[[trained.ids[node] for node in (key, *others)]]
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
    cosines = units[1:] @ units[0]
    return [
        Similar(others[at].label, others[at].name, round(float(cosines[at]), 4))
        for at in np.argsort(-cosines, kind="stable")[:count]
    ]
