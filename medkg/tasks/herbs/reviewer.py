"""Reviewing prescriptions, by the rules and by the model if there is one, and completing partial ones."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, get_args

from medkg.errors import InputError
from medkg.loaders.herbs.layouts import Written
from medkg.tasks.herbs import checks, dosing
from medkg.tasks.herbs.case import Case, Circumstances, Entry, entries_of, make_case
from medkg.tasks.herbs.fit.vocabulary import FIRST, LEAST_HERBS, RARE, Row
from medkg.tasks.herbs.results import Completion, Finding, Kind, Review, ReviewedHerb, Severity, Suggestion
from medkg.tasks.herbs.rulebook import Rulebook
from medkg.text.prescriptions import Item, Prescription

if TYPE_CHECKING:
    from medkg.tasks.herbs.fit.model import FitModel, Floats

_OF_HERBS = (checks.hazards, checks.incompatible, checks.patient, checks.allergies, checks.duplicates)
_CHECKS = (checks.names, dosing.doses, dosing.preparation, *_OF_HERBS)
_ORDER = {name: at for names in (get_args(Severity), get_args(Kind)) for at, name in enumerate(names)}
_A_BATCH = 2000
_REPLACEMENTS = 3


class Reviewer:
    def __init__(self, rulebook: Rulebook, model: FitModel | None) -> None:
        self._rulebook, self._model = rulebook, model

    def review(self, rows: Sequence[Written], circumstances: Circumstances) -> Iterator[Review]:
        """A review for each row, in order. The model sees many prescriptions at once."""
        for start in range(0, len(rows), _A_BATCH):
            batch = rows[start : start + _A_BATCH]
            cases = [self._case(row, circumstances) for row in batch]
            fits = self._fits(cases)
            for row, case, fit, misfits in zip(batch, cases, fits, self._misfits(cases, fits), strict=True):
                yield self._review(row, case, fit, misfits)

    def suggest(self, herbs: str | Sequence[str], circumstances: Circumstances, top: int) -> Completion:
        assert self._model
        case = make_case(herbs, self._rulebook, circumstances)
        if not (row := [token for token in self._row(case.entries) if token != RARE]):
            raise InputError("the model knows none of these herbs; name at least one that it was trained on")
        for check in (checks.names, checks.patient, checks.allergies):
            list(check(case, self._rulebook))
        case.lacks("doses and agreement with the diagnosis")
        return Completion(list(islice(self._lawful(case, self._model.chances([row])[0]), top)), case.not_checked)

    def _case(self, row: Written, circumstances: Circumstances) -> Case:
        circumstances = circumstances.joined(row.about) if row.about.keys() - {"id"} else circumstances
        try:
            return make_case(row.herbs, self._rulebook, circumstances)
        except InputError as error:
            case = Case(Prescription(), [], "decoction", circumstances, {})
            case.lacks(f"anything, since {error}")
            return case

    def _row(self, entries: Sequence[Entry]) -> Row:
        assert self._model
        return self._model.vocabulary.row(entry.spellings for entry in entries)

    def _fits(self, cases: list[Case]) -> list[list[float | None]]:
        """For each case, the fit of each entry."""
        fits: list[list[float | None]] = [[None] * len(case.entries) for case in cases]
        if not self._model:
            return fits
        tokens = [[self._model.vocabulary.token(entry.spellings) for entry in case.entries] for case in cases]
        rows = {at: list(dict.fromkeys(row)) for at, row in enumerate(tokens) if len({*row} - {RARE}) >= LEAST_HERBS}
        for (at, row), found in zip(rows.items(), self._model.fits(list(rows.values())), strict=True):
            known = {token: round(fit, 3) for token, fit in zip(row, found.tolist(), strict=True) if token != RARE}
            fits[at] = list(map(known.get, tokens[at]))
        return fits

    def _misfits(self, cases: list[Case], fits: list[list[float | None]]) -> list[list[Finding]]:
        found: list[list[Finding]] = [[] for _ in cases]
        if not (model := self._model):
            return found
        suspects = [
            (at, entry, fit, replace(case, entries=[other for other in case.entries if other is not entry], gaps={}))
            for at, case in enumerate(cases)
            for entry, fit in zip(case.entries, fits[at], strict=True)
            if fit is not None and fit < model.threshold
        ]
        for (at, entry, fit, rest), chances in zip(
            suspects, model.chances([self._row(rest.entries) for *_, rest in suspects]), strict=True
        ):
            own = {herb.name for herb in entry.herbs}
            safe = (s for s in self._lawful(rest, chances) if not s.cautions and not own.intersection(s.standard))
            basis = (
                f"{entry.label} is unusual beside these herbs: its fit {fit:.2f} is below {model.threshold:.2f} [model]"
            )
            replacements = [suggestion.standard[0] for suggestion in islice(safe, _REPLACEMENTS)]
            found[at].append(checks.finding("misfit", "medium", [entry], basis, replacements))
        return found

    def _lawful(self, case: Case, chances: Floats) -> Iterator[Suggestion]:
        """The likeliest herbs that bring no finding with them, but for toxicity and ambiguity, which are cautions."""
        assert self._model
        offered: set[str] = set()
        for token in (chances[FIRST:].argsort(kind="stable")[::-1] + FIRST).tolist():
            name = self._model.vocabulary.names[token]
            added, *others = entries_of(Item(name, name), self._rulebook)
            if others or added.guess or not chances[token] or not added.herbs:
                continue
            if any(herb.name in offered or not herb.rules or herb.listed("use") for herb in added.herbs):
                continue
            trial = replace(case, entries=[*case.entries, added], gaps={}, overrides=[])
            brought = [found for check in _OF_HERBS for found in check(trial, self._rulebook) if name in found.written]
            if all(found.kind == "toxic" for found in brought):
                standard = [herb.name for herb in added.herbs]
                offered.update(standard)
                unclear = [f"{name} may be {' or '.join(standard)}"] if len(standard) > 1 else []
                yield Suggestion(name, standard, round(float(chances[token]), 4), [f.basis for f in brought] + unclear)

    def _review(self, row: Written, case: Case, fits: list[float | None], misfits: list[Finding]) -> Review:
        if not case.entries and not case.gaps:
            case.lacks("anything, since no herb was found")
        findings = [found for check in _CHECKS for found in check(case, self._rulebook)] + misfits
        if not case.entries:
            findings.append(Finding("unknown", [], "high", f"not reviewed: could not check {case.not_checked[0]}", []))
        findings.sort(key=lambda found: (_ORDER[found.severity], _ORDER[found.kind]))
        known = [fit for fit in fits if fit is not None]
        if not self._model:
            case.lacks("how the herbs fit together, since no model is trained")
        elif not known:
            case.lacks(f"how the herbs fit together, since the model knows fewer than {LEAST_HERBS} of them")
        elif unscored := [entry.label for entry, fit in zip(case.entries, fits, strict=True) if fit is None]:
            case.lacks("the fit of {}, which the model does not know", *unscored)
        if row.doubt:
            case.lacks(row.doubt)
        case.lacks("agreement with the diagnosis")
        not_checked = case.not_checked
        return Review(
            id=row.about.get("id") or row.about.get("formula"),
            line=row.line or None,
            herbs=list(map(_reviewed, case.entries, fits)),
            findings=findings,
            verdict=_verdict(findings, not_checked),
            severity=findings[0].severity if findings else None,
            not_checked=not_checked,
            unread=case.prescription.unread,
            overrides=list(dict.fromkeys(case.overrides)),
            form=case.form,
            score=round(math.fsum(known) / len(known), 3) if known else None,
            threshold=round(self._model.threshold, 3) if self._model else None,
        )


def _reviewed(entry: Entry, fit: float | None) -> ReviewedHerb:
    item, names = entry.item, [herb.name for herb in entry.herbs]
    name, candidates = (names[0], []) if len(names) == 1 else (None, names)
    dose = item.dose.written if item.dose else None
    return ReviewedHerb(item.written, name, entry.grams, fit, dose, item.notes, candidates)


def _verdict(findings: list[Finding], not_checked: list[str]) -> str:
    """The diagnosis is never checked, so no verdict calls a prescription safe."""
    counts = ", ".join(f"{count} {severity}" for severity, count in Counter(f.severity for f in findings).items())
    opening = f"To look at: {counts}" if findings else "Checked in part only, and no rule was broken there"
    return f"{opening}. Not checked: {'; '.join(not_checked)}."
