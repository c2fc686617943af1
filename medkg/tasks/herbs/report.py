"""Reviews as a table for a spreadsheet."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from medkg.files.writing import TABLE_SUFFIXES, write_table
from medkg.learning.charts import check_suffix
from medkg.tasks.herbs.results import Finding, Review, ReviewedHerb

_TEXTS = ("severity", "kind", "written", "herbs", "basis", "suggestions", "prescription", "verdict", "overrides")
_COLUMNS = pl.Schema(
    {"id": pl.String(), "line": pl.Int64(), **dict.fromkeys(_TEXTS, pl.String()), "score": pl.Float64()}
)


def write_reviews(reviews: Iterable[Review], path: Path) -> None:
    """A row a finding, so that a spreadsheet can filter them, and one for a prescription that has none."""
    check_suffix(path, TABLE_SUFFIXES)
    rows = []
    for review in reviews:
        herbs = "，".join(f"{both_names(herb)} {herb.dose or ''}".strip() for herb in review.herbs)
        whole = (herbs, review.verdict, "; ".join(review.overrides), review.score)
        findings = list(map(_cells, review.findings)) or [("",) * 6]
        rows += [(review.id, review.line, *cells, *whole) for cells in findings]
    write_table(pl.DataFrame(rows, _COLUMNS, orient="row"), path)


def both_names(herb: ReviewedHerb) -> str:
    return (
        herb.written if herb.name == herb.written else f"{herb.written}→{herb.name or '/'.join(herb.candidates) or '?'}"
    )


def _cells(finding: Finding) -> tuple[str, ...]:
    written, herbs, suggestions = map("、".join, (finding.written, finding.herbs, finding.suggestions))
    return finding.severity, finding.kind, written, herbs, finding.basis, suggestions
