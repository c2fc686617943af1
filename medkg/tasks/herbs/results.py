"""What review and suggestion return. The command line and HTTP print these as they are."""

from dataclasses import dataclass, field
from typing import Literal

Kind = Literal[
    "banned", "incompatible", "allergy", "patient", "dose", "toxic", "preparation", "duplicate", "unknown", "ambiguous",
    "misfit",
]  # fmt: skip
"""Findings of one severity come in this order."""
Severity = Literal["high", "medium", "low"]


@dataclass(frozen=True)
class ReviewedHerb:
    written: str
    name: str | None
    """Null for an unknown or ambiguous name."""
    grams: float | None
    fit: float | None
    """Lower is worse. Null without a model, or for a herb that the model does not know."""
    dose: str | None
    """As written."""
    notes: list[str]
    candidates: list[str]
    """The herbs that an ambiguous name may mean."""


@dataclass(frozen=True)
class Finding:
    kind: Kind
    herbs: list[str]
    """By their standard names; as written, where there is none."""
    severity: Severity
    basis: str
    written: list[str]
    suggestions: list[str] = field(default_factory=list)
    """Corrections for an unknown name, or replacements for a misfit."""


@dataclass(frozen=True)
class Review:
    id: str | None
    line: int | None
    """Where the prescription begins in its file."""
    herbs: list[ReviewedHerb]
    findings: list[Finding]
    """The most severe first."""
    verdict: str
    severity: Severity | None
    not_checked: list[str]
    unread: list[str]
    """Text that was not understood."""
    overrides: list[str]
    """The loaded overrides that bore on these herbs."""
    form: str
    score: float | None
    """The mean fit."""
    threshold: float | None
    """The fit below which a herb is a misfit."""


@dataclass(frozen=True)
class Suggestion:
    name: str
    """As the training prescriptions write it."""
    standard: list[str]
    """Its standard name, or several if it is ambiguous."""
    probability: float
    cautions: list[str]


@dataclass(frozen=True)
class Completion:
    suggestions: list[Suggestion]
    not_checked: list[str]
