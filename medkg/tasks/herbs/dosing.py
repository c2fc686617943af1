"""The rules that concern how much of a herb is taken, and how it is prepared."""

import re
from collections.abc import Iterator

from medkg.loaders.herbs.terms import PREPARATIONS
from medkg.tasks.herbs.case import BATCHES, Case, Entry
from medkg.tasks.herbs.checks import TOXICITIES, finding, readings
from medkg.tasks.herbs.herb import SEVERE, SLIGHT, TOXIC, Herb
from medkg.tasks.herbs.results import Finding, Severity
from medkg.tasks.herbs.rulebook import Rulebook
from medkg.text.doses import DOSE, read_dose

_GRADES = {0: (3.0, 10.0), SLIGHT: (1.5, 3.0), TOXIC: (1.0, 1.5), SEVERE: (1.0, 1.0)}
"""By toxicity, the multiples of the limit above which an excess is of medium and of high severity."""
_UNBOILED = "[冲吞兑烊研]|胶囊"
_MET_BY = {name: "|".join([name, *others.split()]) for name, others in PREPARATIONS.items()} | {
    **dict.fromkeys(("烊化", "冲服", "入丸散", "不入煎剂"), _UNBOILED),
    "先煎": "先煎|久煎|先煮|先下|另煎|单煎",
    "包煎": "包|绵裹",
}
_NEEDS = {
    "先煎": "must be boiled first (先煎)",
    "后下": "should be added late (后下)",
    "包煎": "should be boiled in a bag (包煎)",
    "另煎": "should be boiled apart (另煎)",
    "烊化": "should be melted into the strained decoction (烊化)",
    "冲服": "should be stirred into the strained decoction (冲服)",
    "入丸散": "is meant for pills and powders (入丸散)",
    "不入煎剂": "must not be boiled (不入煎剂)",
}
_AT_A_TIME = re.compile(rf"(?:每次|每服|一次)\s?({DOSE})")
_TIMES_A_DAY = re.compile(r"[日天]([\d\-~至一二三四五六两]+)次")
_NEGATED = re.compile("(?:[不勿未]|无需|不必|不用)(?!入煎).*")
_COUNT = r"[\d.\-~至到一二三四五六七八九十两半]+"
_PACKS_A_DAY = re.compile(r"[日天]((?:[12一二两][-~至])?[2-4二两三四])\s?[剂付帖贴副]")
_BOILED_FOR = re.compile(rf"[煎煮下]\s?约?({_COUNT})\s?个?(半?)(分|min|刻|小时|h)")
_MINUTES = {"分": 1, "min": 1, "刻": 15, "小时": 60, "h": 60}
_LEAST_MINUTES = 30


def doses(case: Case, rulebook: Rulebook) -> Iterator[Finding]:
    if case.form == "external":
        case.lacks("doses, since the prescription is for external use")
        return
    share = _daily_share(case)
    if "child" in (case.circumstances.conditions or ()):
        case.lacks("doses for a child, since the limits are an adult's")
    totals: dict[str, list[tuple[Entry, Herb]]] = {}
    for entry, herb in readings(case):
        if entry.is_external:
            case.lacks("the dose of {}, which is for external use", entry.label)
        elif use := next((use for use in ("external", "raw") if use in herb.listed("use")), None):
            why = (
                "for external use only" if use == "external" else "a raw poison, which has no oral dose until processed"
            )
            basis = f"{herb.name} is {why}, and this prescription is taken by mouth [{herb.sources[f'use:{use}']}]"
            yield finding("dose" if entry.item.dose else "preparation", "high", [entry], basis)
        elif share is None:
            continue
        elif gap := _gap(entry, herb):
            case.lacks(gap, entry.label)
        else:
            totals.setdefault(herb.family, []).append((entry, herb))
    for group in totals.values():
        yield from _excess(group, share or 0)


def preparation(case: Case, rulebook: Rulebook) -> Iterator[Finding]:
    for entry, herb in readings(case) if case.form == "decoction" else ():
        for need in () if entry.is_external else herb.listed("preparation"):
            notes = " ".join(_NEGATED.sub("", note) for note in entry.item.notes)
            toxic = herb.toxicity >= TOXIC
            # A harmless herb that is taken as a powder is not boiled at all; an aconite so taken is the more toxic.
            spared = not toxic and (re.search(_UNBOILED, notes) or entry.item.name.endswith("颗粒"))
            brief = toxic and need == "先煎" and _boiled_briefly(notes)
            if brief or not (spared or re.search(_MET_BY[need], notes)):
                severity: Severity = "low" if not toxic else "medium" if need == "入丸散" else "high"
                but = "for half an hour at least" if brief else "and no note says so"
                basis = f"{herb.name} {_NEEDS[need]}, {but} [{herb.sources[f'preparation:{need}']}]"
                yield finding("preparation", severity, [entry], basis)


def _daily_share(case: Case) -> float | None:
    """How many times the written weights are taken in a day, if that can be told."""
    if case.form not in BATCHES:
        said = [*case.prescription.directions, *(note for entry in case.entries for note in entry.item.notes)]
        return max(map(_count, _PACKS_A_DAY.findall(" ".join(said))), default=1.0)
    weights, daily = [entry.grams for entry in case.entries], case.circumstances.daily_grams or _directed(case)
    if daily and weights and all(weights):
        return min(daily / sum(filter(None, weights)), 1.0)
    unknown = "some herb has no weight in grams" if daily else "the grams taken a day were not given"
    case.lacks(f"doses, since the weights make a batch of {case.form} and {unknown}")
    return None


def _directed(case: Case) -> float | None:
    """The grams a day by directions such as 每次6g，每日2次."""
    said = " ".join(case.prescription.directions)
    once, times = _AT_A_TIME.search(said), _TIMES_A_DAY.search(said)
    if not (once and (grams := read_dose(once[1], once[1]).grams(case.circumstances.convention))):
        return None
    if not times:
        case.lacks("more than one dose a day, since the directions do not say how many are taken")
    return grams * (_count(times[1]) if times else 1)


def _boiled_briefly(notes: str) -> bool:
    time = _BOILED_FOR.search(notes)
    return time is not None and (_count(time[1]) + len(time[2]) / 2) * _MINUTES[time[3]] < _LEAST_MINUTES


def _count(written: str) -> float:
    """Of a range, the upper end."""
    return next((number for number, _ in read_dose(written, written).amounts), 0.0)


def _gap(entry: Entry, herb: Herb) -> str:
    dose = entry.item.dose
    if not dose or entry.grams == 0:
        return "the dose of {}, since none is written"
    if entry.grams is None and dose.grams():
        return "the dose of {}, since the weight is that of a mixture"
    if entry.grams is None:
        why = "no convention that has its unit is named" if dose.is_weight else "it is no weight"
        return f"the dose of {{}}, since {why}"
    return "" if "max_g" in herb.rules else "the dose of {}, for which there is no dose range"


def _excess(group: list[tuple[Entry, Herb]], share: float) -> Iterator[Finding]:
    """One herb under several names is held to its limit by their sum."""
    entries = list(dict.fromkeys(entry for entry, _ in group))
    grams = round(sum(entry.grams or 0 for entry in entries) * share, 4)
    herb = min((herb for _, herb in group), key=lambda herb: (-herb.toxicity, herb.rules["max_g"]))
    limit = herb.rules["max_g"]
    if grams > limit:
        medium, high = _GRADES[herb.toxicity]
        severity: Severity = "high" if grams > limit * high else "medium" if grams > limit * medium else "low"
        amount = f"{grams:g} g{' a day' if share != 1 else ''}{' in all' if len(entries) > 1 else ''}"
        toxic = f", which is {TOXICITIES[herb.toxicity]}" if herb.toxicity else ""
        basis = f"{amount} is {grams / limit:.3g} times the daily limit of {limit:g} g for {herb.name}{toxic}"
        yield finding("dose", severity, entries, f"{basis} [{herb.sources['max_g']}]")
