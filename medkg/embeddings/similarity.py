"""The nodes whose vectors lie nearest to one node's."""

from collections.abc import Sequence

import numpy as np

from medkg.embeddings.placed import Placed
from medkg.embeddings.results import Similar


def most_similar(placed: Placed, node: int, among: Sequence[range], count: int) -> list[Similar]:
    others = np.concatenate([np.arange(span.start, span.stop) for span in among])
    cosines = np.concatenate([placed.units[span.start : span.stop] @ placed.units[node] for span in among])
    others, cosines = others[others != node], cosines[others != node]
    if 0 < count < len(others):
        near = cosines >= np.partition(cosines, -count)[-count]
        others, cosines = others[near], cosines[near]
    return [
        Similar(*placed.graph.keys[others[at]], round(float(cosines[at]), 4))
        for at in np.argsort(-cosines, kind="stable")[:count]
    ]
