"""The rules that concern which herbs stand in a prescription. An ambiguous name is checked as each of its herbs."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import cast

from medkg.loaders.herbs.terms import NONE
from medkg.tasks.herbs.case import Case, Entry
from medkg.tasks.herbs.herb import CORE, SEVERE, SLIGHT, TOXIC, Herb
from medkg.tasks.herbs.results import Finding, Kind, Severity
from medkg.tasks.herbs.rulebook import Rulebook
from medkg.text.folding import fold
from medkg.text.herb_names import stems

TOXICITIES = {SLIGHT: "slightly toxic (有小毒)", TOXIC: "toxic (有毒)", SEVERE: "very toxic (有大毒)"}
_BY_TOXICITY: dict[int, Severity] = {SLIGHT: "low", TOXIC: "medium", SEVERE: "high"}
_VULNERABLE = ("pregnant", "lactating", "child", "liver", "kidney", "frail")
_WHEN = {
    "pregnant": "in pregnancy",
    "lactating": "while breastfeeding",
    "child": "in children",
    "liver": "with impaired liver function",
    "kidney": "with impaired kidney function",
    "bleeding": "with a tendency to bleed",
    "heart": "with heart disease",
    "prostate": "with an enlarged prostate",
    "frail": "in frail patients",
    "athlete": "in athletes",
}


def finding(
    kind: Kind, severity: Severity, entries: Sequence[Entry], basis: str, suggestions: Sequence[str] = ()
) -> Finding:
    labels, written = [entry.label for entry in entries], [entry.item.written for entry in entries]
    return Finding(kind, labels, severity, basis, written, list(suggestions))


def readings(case: Case) -> Iterator[tuple[Entry, Herb]]:
    return ((entry, herb) for entry in case.entries for herb in entry.herbs)


def names(case: Case, rulebook: Rulebook) -> Iterator[Finding]:
    for entry in case.entries:
        written = entry.item.written
        if not entry.herbs:
            case.lacks("the unknown herb {}", written)
            corrections = rulebook.spelling.corrections(entry.item.name)
            basis = f"{written} is not a known herb, so no rule was checked for it"
            yield finding("unknown", _if_it_were(corrections, case, rulebook), [entry], basis, corrections)
        elif len(entry.herbs) > 1:
            risky = any(herb.toxicity >= TOXIC or herb.listed("use") for herb in entry.herbs)
            basis = f"{written} may be {' or '.join(herb.name for herb in entry.herbs)}, and was checked as each"
            yield finding("ambiguous", "medium" if risky else "low", [entry], basis)
        if entry.guess:
            case.lacks(
                f"whether {written} is {' or '.join(herb.name for herb in entry.herbs)}, as it was read {entry.guess}"
            )
    for entry, herb in readings(case):
        case.overrides += herb.overrides
        for fault in herb.faults:
            case.lacks(fault)
        if not herb.in_core:
            case.lacks("any rule that the loaded tables lack for {}, which the core does not cover", entry.label)
    for text in case.prescription.unread:
        case.lacks("the unread text {}", text)
        within = rulebook.spelling.within(fold(text))
        basis = f"this text was not understood, and no herb in it was checked: {text}"
        yield Finding("unknown", [], _if_it_were(within, case, rulebook), basis, [text], within)
    for text in case.circumstances.unclear:
        case.lacks("the patient's condition or the form {}", text)
        yield Finding("unknown", [], "medium", f"this is no known condition or form: {text}", [text])


def incompatible(case: Case, rulebook: Rulebook) -> Iterator[Finding]:
    present = {name for _, herb in readings(case) for name in herb.lineage}
    suspects = [entry for entry in case.entries if any(rulebook.partners(herb) & present for herb in entry.herbs)]
    for pair in combinations(suspects, 2):
        against = []
        for one, other in product(pair[0].herbs, pair[1].herbs):
            if rule := rulebook.pair(one, other):
                if rule.override:
                    case.overrides.append(f"{one.name} with {other.name}, by {rule.source}: {rule.override}")
                against += [(rule, f"{one.name} with {other.name}")] if rule.severity != NONE else []
        if against:
            rule = min((rule for rule, _ in against), key=lambda rule: ("high", "medium", "low").index(rule.severity))
            basis = f"{', or '.join(text for _, text in against)}: {rule.basis or 'not to be given together'}"
            yield finding("incompatible", cast(Severity, rule.severity), pair, f"{basis} [{rule.source}]")


def hazards(case: Case, rulebook: Rulebook) -> Iterator[Finding]:
    for entry, herb in readings(case):
        notes = "".join(f"; {note}" for note in herb.notes)
        if use := next((use for use in ("banned", "restricted") if use in herb.listed("use")), None):
            basis = f"{herb.name} is {use}{notes} [{herb.sources[f'use:{use}']}]"
            yield finding("banned", "high" if use == "banned" else "medium", [entry], basis)
        if herb.toxicity and use != "banned":
            basis = f"{herb.name} is {TOXICITIES[herb.toxicity]}{notes} [{herb.sources['toxicity']}]"
            yield finding("toxic", _BY_TOXICITY[herb.toxicity], [entry], basis)


def patient(case: Case, rulebook: Rulebook) -> Iterator[Finding]:
    if case.circumstances.conditions is None:
        case.lacks("the patient's conditions, since none were given")
    for condition in case.circumstances.conditions or ():
        when = _WHEN.get(condition, f"with {condition}")
        for entry, herb in readings(case):
            if condition in herb.listed("avoid"):
                basis = f"{herb.name} must not be used {when} [{herb.sources[f'avoid:{condition}']}]"
                yield finding("patient", "high", [entry], basis)
            elif condition in _VULNERABLE and herb.toxicity == SEVERE:
                yield finding("patient", "high", [entry], f"{herb.name} is very toxic, and unsafe {when} [{CORE}]")
            elif condition in herb.listed("caution"):
                basis = f"{herb.name} needs caution {when} [{herb.sources[f'caution:{condition}']}]"
                yield finding("patient", "medium", [entry], basis)
            elif condition in _VULNERABLE and herb.toxicity:
                basis = f"{herb.name} is {TOXICITIES[herb.toxicity]}, and so needs caution {when} [{CORE}]"
                yield finding("patient", _BY_TOXICITY[herb.toxicity], [entry], basis)


def allergies(case: Case, rulebook: Rulebook) -> Iterator[Finding]:
    if case.circumstances.allergies is None:
        case.lacks("allergies, since none were given")
    for written, allergens in case.allergens.items():
        if not allergens:
            case.lacks("the allergy to {}, which is no known herb", written)
        origins = {name for allergen in allergens for name in allergen.lineage}
        for entry in case.entries:
            if entry.item.name == fold(written) or any(origins.intersection(herb.lineage) for herb in entry.herbs):
                yield finding("allergy", "high", [entry], f"the patient is allergic to {written}")


def duplicates(case: Case, rulebook: Rulebook) -> Iterator[Finding]:
    families: dict[str, dict[Entry, None]] = {}
    for entry, herb in readings(case):
        families.setdefault(herb.family, {})[entry] = None
    for entries in dict.fromkeys(tuple(group) for group in families.values() if len(group) > 1):
        written = " and ".join(entry.item.written for entry in entries)
        forms = [(entry.label, _process(entry.item.name)) for entry in entries]
        if any(len(entry.herbs) > 1 for entry in entries):
            yield finding("duplicate", "low", entries, f"{written} may be the same herb")
        elif len(set(forms)) < len(forms):
            yield finding("duplicate", "medium", entries, f"{written} are the same herb")
        else:
            toxic = any(entry.herbs[0].toxicity >= TOXIC for entry in entries)
            yield finding("duplicate", "medium" if toxic else "low", entries, f"{written} are forms of one herb")


def _if_it_were(guesses: Sequence[str], case: Case, rulebook: Rulebook) -> Severity:
    """What was not understood is urgent if it may be a poison, or a herb that clashes with one that is there."""
    present = {name for _, herb in readings(case) for name in herb.lineage}
    herbs = map(rulebook.herb, guesses)
    risky = any(herb.toxicity >= TOXIC or herb.listed("use") or rulebook.partners(herb) & present for herb in herbs)
    return "high" if risky else "medium"


def _process(name: str) -> str:
    """A herb with no processing named is the raw one."""
    return next((prefix for prefix, _ in stems(name) if prefix not in ("", "生")), "")
