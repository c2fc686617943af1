"""Signals as a table and as a chart."""

from pathlib import Path

import polars as pl

from medkg.files.writing import write_table
from medkg.learning.charts import chart
from medkg.learning.metrics import Estimate
from medkg.tasks.adr.signals import GROUPS, NOTICE, Signal, Signals

_PAIRS_A_GROUP = 15
_RATIOS = [f"{ratio}{part}" for ratio in ("prr", "ror") for part in ("", "_low", "_high")]
_COLUMNS = {
    **dict.fromkeys(("drug", "effect", "status"), pl.String),
    **dict.fromkeys(("indication", "signal"), pl.Boolean),
    **dict.fromkeys(("cases", "drug_only", "effect_only", "neither"), pl.Int64),
    **dict.fromkeys(_RATIOS, pl.Float64),
    "corrected": pl.Boolean,
    **dict.fromkeys(("example_lines", "example"), pl.String),
}


def write(signals: Signals, path: Path) -> None:
    rows = [
        (s.drug, s.effect, s.status, s.indication, s.signal, *s.table, *_cells(s.prr), *_cells(s.ror), s.corrected,
         " ".join(str(example.line) for example in s.examples), s.examples[0].text)
        for s in signals.pairs
    ]  # fmt: skip
    write_table(pl.DataFrame(rows, _COLUMNS, orient="row"), path)


def plot(signals: Signals, path: Path) -> None:
    """A forest plot of PRR, with a panel for each group."""
    groups = {name: [s for s in signals.pairs if s.group == name] for name in GROUPS}
    groups = {name: group for name, group in groups.items() if group} or {"": []}
    heights = [min(len(group), _PAIRS_A_GROUP) + 2 for group in groups.values()]
    with chart(path, (10, 1.5 + 0.27 * sum(heights)), "".join(map(_name, signals.pairs))) as figure:
        panels = figure.subplots(len(groups), sharex=True, height_ratios=heights, squeeze=False)[:, 0]
        for axes, (name, group) in zip(panels, groups.items(), strict=True):
            shown = group[:_PAIRS_A_GROUP]
            for at, signal in enumerate(shown):
                colour = "tab:gray" if not signal.signal else "tab:red" if name == "not listed" else "tab:blue"
                if prr := signal.prr:
                    axes.errorbar(
                        prr.value, at, xerr=[[prr.value - prr.low], [prr.high - prr.value]], fmt="o", color=colour
                    )
                else:
                    axes.text(1.05, at, "no other drug to compare with", va="center", color=colour)
            title = f"{GROUPS[name]} ({len(shown)} of {len(group)})" if name else "No pair has enough cases"
            axes.set(title=title, xscale="log", ylim=(len(shown) - 0.3, -0.7))
            axes.xaxis.set(major_formatter="{x:g}", minor_formatter="")  # The usual labels are mathematics.
            axes.set_yticks(range(len(shown)), list(map(_name, shown)))
            axes.axvline(1, color="black", linewidth=0.8)
        panels[-1].set_xlabel("PRR with its 95% interval; in colour where it is at least 2 and the interval is above 1")
        figure.supxlabel(NOTICE, fontsize=9)


def _name(signal: Signal) -> str:
    return f"{signal.drug[:30]}: {signal.effect[:30]} ({signal.cases})"


def _cells(ratio: Estimate | None) -> tuple[float | None, ...]:
    return (ratio.value, ratio.low, ratio.high) if ratio else (None,) * 3
