"""Reviews as a table for a spreadsheet, and one review as the paper's chart."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from medkg.errors import InputError
from medkg.files.atomic import replacing
from medkg.files.writing import TABLE_SUFFIXES, write_table
from medkg.tasks.herbs.results import Finding, Review, ReviewedHerb

CHART_SUFFIXES = (".png", ".svg", ".pdf")
_TEXTS = ("severity", "kind", "written", "herbs", "basis", "suggestions", "prescription", "verdict", "overrides")
_COLUMNS = pl.Schema(
    {"id": pl.String(), "line": pl.Int64(), **dict.fromkeys(_TEXTS, pl.String()), "score": pl.Float64()}
)


def check_suffix(path: Path, suffixes: tuple[str, ...] = TABLE_SUFFIXES) -> None:
    if path.suffix.lower() not in suffixes:
        raise InputError(f"cannot write {path.name}: end it in {', '.join(suffixes)}")


def write_reviews(reviews: Iterable[Review], path: Path) -> None:
    """A row a finding, so that a spreadsheet can filter them, and one for a prescription that has none."""
    check_suffix(path)
    rows = []
    for review in reviews:
        herbs = "，".join(f"{_both_names(herb)} {herb.dose or ''}".strip() for herb in review.herbs)
        whole = (herbs, review.verdict, "; ".join(review.overrides), review.score)
        findings = list(map(_cells, review.findings)) or [("",) * 6]
        rows += [(review.id, review.line, *cells, *whole) for cells in findings]
    write_table(pl.DataFrame(rows, _COLUMNS, orient="row"), path)


def draw(review: Review, path: Path) -> None:
    """Each herb's fit as a bar from the prescription's score."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    from medkg.learning.fonts import families_for

    check_suffix(path, CHART_SUFFIXES)
    if review.score is None or review.threshold is None:
        raise InputError(
            "there is no fit to draw: it needs a model (`medkg herbs train`) that knows three of the herbs"
        )
    names, score, threshold = list(map(_both_names, review.herbs)), review.score, review.threshold
    groups = {"at or above the mean": "#4477aa", "below the mean, as about half are": "#bbbbbb", "misfit": "#cc3311"}
    with rc_context({"font.family": families_for("".join(names)), "text.parse_math": False}):
        figure = Figure(figsize=(8, 1.9 + 0.32 * len(names)), dpi=130, layout="constrained")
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
        with replacing(path) as draft:
            figure.savefig(draft, format=path.suffix[1:].lower())


def _both_names(herb: ReviewedHerb) -> str:
    return (
        herb.written if herb.name == herb.written else f"{herb.written}→{herb.name or '/'.join(herb.candidates) or '?'}"
    )


def _cells(finding: Finding) -> tuple[str, ...]:
    written, herbs, suggestions = map("、".join, (finding.written, finding.herbs, finding.suggestions))
    return finding.severity, finding.kind, written, herbs, finding.basis, suggestions
