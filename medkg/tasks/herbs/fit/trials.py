"""The two trials by which a model is calibrated and judged: a herb hidden, and herbs swapped in."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from medkg.tasks.herbs.fit.vocabulary import FIRST, Row


def masked(rows: Sequence[Row]) -> tuple[list[Row], list[int]]:
    """Each prescription without each of its herbs in turn, and that herb."""
    return [row[:at] + row[at + 1 :] for row in rows for at in range(len(row))], [herb for row in rows for herb in row]


def swapped(
    rows: Sequence[Row], uses: NDArray[np.float32], count: int, generator: np.random.Generator
) -> tuple[list[Row], list[list[int]]]:
    """Each prescription with `count` herbs replaced by others, and the places of those.

    They are drawn by frequency. Drawn uniformly most would be rare, and "pick the rarest" would find them.
    """
    changed, places = [], []
    for row in rows:
        shares = uses.astype(np.float64) + 1e-9
        shares[[*range(FIRST), *row]] = 0
        chosen = generator.choice(len(row), count, replace=False).tolist()
        new = dict(
            zip(chosen, generator.choice(len(shares), count, False, shares / shares.sum()).tolist(), strict=True)
        )
        changed.append([new.get(at, herb) for at, herb in enumerate(row)])
        places.append(chosen)
    return changed, places
