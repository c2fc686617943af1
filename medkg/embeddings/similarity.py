"""The nodes whose vectors lie nearest to one node's."""

from collections.abc import Sequence

import numpy as np

from medkg.embeddings.placed import Placed
from medkg.embeddings.results import Similar


def most_similar(placed: Placed, node: int, among: Sequence[range], count: int) -> list[Similar]:
    unit, found = placed.vectors[node] / placed.lengths[node], []
    for span in among:
        cosines = placed.vectors[span.start : span.stop] @ unit / placed.lengths[span.start : span.stop]
        # One more than is wanted, since the node itself may be among them.
        least = np.partition(cosines, -count - 1)[-count - 1] if 0 <= count < len(span) else -np.inf
        found += [(-float(cosines[at]), span[at]) for at in np.flatnonzero(cosines >= least) if span[at] != node]
    nearest = ((placed.graph.keys[other], -far) for far, other in sorted(found)[:count])
    return [Similar(key.label, key.name, round(cosine, 4)) for key, cosine in nearest]
