"""Emotion over time."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from medkg.learning.charts import chart
from medkg.tasks.depression.prediction import Risk
from medkg.tasks.depression.timelines import NOTICE

_SMOOTHING = 7


def plot(risks: Sequence[Risk], path: Path, title: str = "Emotion over time") -> None:
    with chart(path, (10, 1.2 + 2.4 * len(risks)), "".join(risk.user for risk in risks)) as figure:
        for axes, risk in zip(figure.subplots(len(risks), squeeze=False)[:, 0], risks, strict=True):
            verdict = risk.reason or f"risk {risk.risk:.2f}"
            axes.set(title=f"{risk.user[:40] or 'User'}: {verdict}", ylim=(-1.25, 1.25), ylabel="emotion")
            if risk.timeline:
                _draw(axes, risk)
        drawn = [axes.get_legend_handles_labels() for axes in figure.axes]
        if marks := {label: handle for handles, labels in drawn for handle, label in zip(handles, labels, strict=True)}:
            figure.legend(marks.values(), marks, loc="outside right upper", fontsize=8)
        figure.suptitle(title)
        figure.supxlabel(NOTICE, fontsize=9)


def _draw(axes: Any, risk: Risk) -> None:
    from matplotlib.dates import ConciseDateFormatter

    moods, heavy = risk.timeline, {evidence.post for evidence in risk.evidence}
    times, scores = np.array([mood.time or mood.post for mood in moods]), np.array([mood.emotion for mood in moods])
    reach = _SMOOTHING // 2
    axes.axhline(0, color="black", linewidth=0.6)
    axes.scatter(times, scores, s=9, color="tab:gray", label="post")
    axes.plot(
        times, [scores[max(at - reach, 0) : at + reach + 1].mean() for at in range(len(moods))], label="running mean"
    )
    edge = np.full(len(moods), 1.12)
    for label, chosen, heights, style in (
        ("weighed most", [mood.post in heavy for mood in moods], scores, {"c": "none", "edgecolors": "tab:red"}),
        ("antidepressant", [bool(mood.antidepressants) for mood in moods], edge, {"marker": "v", "c": "tab:green"}),
        ("symptom", [bool(mood.symptoms) for mood in moods], -edge, {"marker": "^", "c": "tab:orange"}),
    ):
        if any(chosen):
            axes.scatter(times[chosen], heights[chosen], label=label, **style)
    if moods[0].time:
        axes.xaxis.set_major_formatter(ConciseDateFormatter(axes.xaxis.get_major_locator()))  # type: ignore[no-untyped-call]
    else:
        axes.set_xlabel("post")
