"""One review as the paper's chart."""

from pathlib import Path

from medkg.errors import InputError, NotTrainedError
from medkg.learning.charts import chart
from medkg.tasks.herbs.report import both_names
from medkg.tasks.herbs.results import Review


def draw(review: Review, path: Path) -> None:
    """Each herb's fit as a bar from the prescription's score."""
    if review.threshold is None:
        raise NotTrainedError("there is no fit to draw without a model; run `medkg herbs train FILE`")
    if review.score is None:
        raise InputError("there is no fit to draw: the model knows fewer than three of the herbs")
    names, score, threshold = list(map(both_names, review.herbs)), review.score, review.threshold
    groups = {"at or above the mean": "#4477aa", "below the mean, as about half are": "#bbbbbb", "misfit": "#cc3311"}
    with chart(path, (8, 1.9 + 0.32 * len(names)), "".join(names)) as figure:
        axes = figure.subplots()
        fits = {at: herb.fit for at, herb in enumerate(review.herbs) if herb.fit is not None}
        for level, (label, colour) in enumerate(groups.items()):
            if places := [at for at, fit in fits.items() if (2 if fit < threshold else fit < score) == level]:
                axes.barh(places, [fits[at] - score for at in places], 0.6, score, color=colour, label=label)
        for at in set(range(len(names))) - fits.keys():
            axes.text(score, at, "  not scored", va="center", color="#666666")
        axes.axvline(score, color="black", linewidth=1, label=f"the prescription's score, {score:.2f}")
        axes.axvline(threshold, color=groups["misfit"], linestyle="--", linewidth=1, label="misfit threshold")
        axes.use_sticky_edges = False
        axes.set_yticks(range(len(names)), names)
        axes.set(xlabel="fit (lower is worse)", ylim=(len(names) - 0.5, -0.5), title="How each herb fits the others")
        figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize=9)
