"""The training curve, and a map of the vectors."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox
from sklearn.manifold import TSNE

from medkg.embeddings.trained import Trained
from medkg.graph.schema import NodeKey
from medkg.learning.charts import chart

_MAX_POINTS, _MAX_NAMES = 2000, 150


def plot(trained: Trained, keys: Sequence[NodeKey], path: Path) -> None:
    """`keys` are the nodes to map, the most important first; they are named as far as there is room."""
    keys = keys[:_MAX_POINTS]
    with chart(path, (12, 13), "".join(part for key in keys for part in key)) as figure:
        curve, points = figure.subplots(2, height_ratios=[1, 4])
        _curve(curve, trained)
        _map(figure, points, trained, keys)


def _curve(axes: Axes, trained: Trained) -> None:
    epochs = trained.history
    axes.plot([e.epoch for e in epochs], [e.loss for e in epochs], color="tab:gray", marker=".")
    axes.set(xlabel="epoch", ylabel="loss (grey)", title=f"Training of {trained.settings.model}")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if validated := [(e.epoch, e.valid_mrr) for e in epochs if e.valid_mrr is not None]:
        right = axes.twinx()
        right.plot(*zip(*validated, strict=True), color="tab:blue", marker="o")
        right.set_ylabel("validation MRR (blue)")


def _map(figure: Figure, axes: Axes, trained: Trained, keys: Sequence[NodeKey]) -> None:
    points = trained.vectors[[trained.ids[key] for key in keys]]
    if len(keys) > 3:
        points = TSNE(perplexity=min(30, (len(keys) - 1) / 3), metric="cosine", random_state=0).fit_transform(points)
    labels = np.array([key.label for key in keys])
    for label in np.unique(labels):
        axes.scatter(points[labels == label, 0], points[labels == label, 1], s=9, alpha=0.7, label=label)
    axes.set(xticks=[], yticks=[], title=f"The {len(keys):,} best-connected nodes (t-SNE)")
    axes.margins(0.08)
    legend = axes.legend(loc="upper right", markerscale=2)
    figure.draw_without_rendering()
    taken: list[Bbox] = [legend.get_window_extent()]
    for key, point in zip(keys, points, strict=True):
        name = axes.text(point[0], point[1], key.name[:14], fontsize=9, ha="center", va="bottom", in_layout=False)
        if (box := name.get_window_extent().padded(3)).count_overlaps(taken):
            name.remove()
        else:
            taken.append(box)
        if len(taken) > _MAX_NAMES:
            break
