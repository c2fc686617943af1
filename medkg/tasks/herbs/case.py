"""A prescription made ready for checking: its herbs resolved, its form known, and the patient beside it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from medkg.errors import InputError
from medkg.graph.linker import check_text
from medkg.loaders.herbs.layouts import understand
from medkg.loaders.herbs.terms import CONDITIONS, listed, term
from medkg.tasks.herbs.fit.vocabulary import Spellings
from medkg.tasks.herbs.herb import Herb
from medkg.tasks.herbs.rulebook import Rulebook
from medkg.text.doses import CONVENTIONS
from medkg.text.folding import fold
from medkg.text.prescriptions import MAX_CHARACTERS, Item, Prescription

FORMS = {
    "decoction": "汤 汤剂 煎剂 饮片 水煎剂",
    "granules": "颗粒 颗粒剂 配方颗粒",
    "pill": "pills 丸 丸剂 蜜丸 水丸",
    "powder": "散 散剂",
    "paste": "膏 膏方 膏滋",
    "wine": "酒 酒剂",
    "external": "外用 外洗",
}
BATCHES = ("pill", "powder", "paste", "wine")
"""Forms whose weights make a batch that lasts many days."""
_EXTERNAL = re.compile("(?<![不勿])(?:外[用敷洗搽擦涂]|熏洗|坐浴|泡脚|足浴|湿敷)")
# The first that the directions name; wherever they leave doubt, the form is the one that is checked most.
_SIGNS = {"decoction": "水煎|煎服|[日天][一1]剂", "pill": "丸", "paste": "膏", "wine": "酒", "powder": "共[研为]|为散"}
_ONLY_SOME = re.compile("[前后].{1,2}味|另|渣|配合|兼")
_PROCESS = re.compile("(?P<raw>^生用?$|^生去|[不未][经用]?[炮制炙])|^[蜜酒醋盐姜]?[炙炮制煅熟]")
_ADULT, _OLDEST = 18, 130
_AGE = re.compile(r"[<≤]? ?(\d+(?:[.,]\d+)?) ?(?:(?:周?岁|y).*|(个?月.*|m[a-z]*)|([天日周].*|[dw][a-z]*))?")


@dataclass(frozen=True)
class Circumstances:
    """What is known beside the herbs. None is "not said", which differs from "none"."""

    conditions: tuple[str, ...] | None = None
    allergies: tuple[str, ...] | None = None
    form: str | None = None
    convention: str | None = None
    daily_grams: float | None = None
    unclear: tuple[str, ...] = ()
    """What a file says of the patient, the age or the form in words that were not understood."""

    @classmethod
    def given(
        cls,
        patient: str | Sequence[str] | None = None,
        allergy: str | Sequence[str] | None = None,
        form: str | None = None,
        convention: str | None = None,
        daily_grams: float | None = None,
    ) -> Self:
        if daily_grams is not None and not 0 < daily_grams < 10_000:
            raise InputError("the grams taken a day must be above 0 and below 10,000")
        conditions, allergies = _entries(patient), _entries(allergy)
        check_text("".join(allergies or ()), MAX_CHARACTERS)
        return cls(
            conditions and tuple(term(entry, CONDITIONS, "a patient's condition") for entry in conditions),
            allergies,
            term(form, FORMS, "the form") if form else None,
            term(convention, dict.fromkeys(CONVENTIONS, ""), "the convention") if convention else None,
            daily_grams,
        )

    def joined(self, about: Mapping[str, str]) -> Self:
        """With what a file's row says. One odd cell must not stop a batch, so it is reported in its review."""
        unclear: list[str] = []

        def understood(written: Sequence[str], terms: Mapping[str, str]) -> Iterator[str]:
            for entry in written:
                try:
                    yield term(entry, terms, "")
                except InputError:
                    unclear.append(entry)

        conditions, allergies = _entries(about.get("patient")), _entries(about.get("allergy"))
        conditions = conditions and tuple(understood(conditions, CONDITIONS))
        if age := about.get("age"):
            if (years := _years(age)) is None:
                unclear.append(age)
            elif years < _ADULT:
                conditions = (*(conditions or ()), "child")
        form = next(understood(listed(about.get("form"))[:1], FORMS), self.form)
        return replace(
            self,
            conditions=_both(self.conditions, conditions),
            allergies=_both(self.allergies, allergies),
            form=form,
            unclear=tuple(unclear),
        )


@dataclass(eq=False, slots=True)
class Entry:
    item: Item
    herbs: tuple[Herb, ...]
    """Every herb that the name may mean."""
    guess: str
    grams: float | None
    spellings: Spellings

    @property
    def label(self) -> str:
        return self.herbs[0].name if len(self.herbs) == 1 else self.item.written

    @property
    def is_external(self) -> bool:
        return bool(self.item.notes) and _is_external(" ".join(self.item.notes))


@dataclass
class Case:
    prescription: Prescription
    entries: list[Entry]
    form: str
    circumstances: Circumstances
    allergens: dict[str, tuple[Herb, ...]]
    gaps: dict[str, list[str]] = field(default_factory=dict)
    """What could not be checked, with the names that it concerns."""
    overrides: list[str] = field(default_factory=list)

    def lacks(self, what: str, *names: str) -> None:
        self.gaps.setdefault(what, []).extend(names)

    @property
    def not_checked(self) -> list[str]:
        return [what.replace("{}", "、".join(dict.fromkeys(names))) for what, names in self.gaps.items()]


def make_case(herbs: str | Sequence[str], rulebook: Rulebook, circumstances: Circumstances) -> Case:
    prescription = understand(herbs, rulebook.knows)
    entries = [entry for item in prescription.items for entry in entries_of(item, rulebook, circumstances.convention)]
    allergens = {written: _allergens(fold(written), rulebook) for written in circumstances.allergies or ()}
    case = Case(prescription, entries, circumstances.form or _form(prescription), circumstances, allergens)
    if rulebook.snapshot and rulebook.snapshot.unfinished:
        case.lacks("any rules of {}, whose load or unload is unfinished", *rulebook.snapshot.unfinished)
    return case


def entries_of(item: Item, rulebook: Rulebook, convention: str | None = None) -> list[Entry]:
    """One entry, or several for an abbreviation."""
    processes = ["生" if found["raw"] else found[0] for note in item.notes if (found := _PROCESS.search(note))]
    herbs, guess = rulebook.read(item.name, "生" if "生" in processes else "".join(processes[:1]))
    grams = item.dose.grams(convention) if item.dose else None
    if len(herbs) != 1:
        return [Entry(item, herbs, guess, grams, (item.name,))]
    parts = rulebook.parts(herbs[0])
    # How 六一散12g divides among its herbs is not written.
    grams = grams if len(parts) == 1 or item.each else None
    written = () if processes or len(parts) > 1 else (item.name,)
    return [Entry(item, (part,), guess, grams, (*(written or (part.name,)), *part.lineage)) for part in parts]


def _allergens(folded: str, rulebook: Rulebook) -> tuple[Herb, ...]:
    herbs = rulebook.read(folded).herbs or map(rulebook.herb, rulebook.spelling.within(folded))
    return tuple(part for herb in herbs for part in rulebook.parts(herb))


def _is_external(said: str) -> bool:
    return _EXTERNAL.search(said) is not None and "服" not in said


def _form(prescription: Prescription) -> str:
    said, unread = " ".join(prescription.directions), " ".join(prescription.unread)
    if not said or _ONLY_SOME.search(" ".join([unread, *(item.name for item in prescription.items)])):
        return "decoction"
    if _is_external(said) and "服" not in unread:
        return "external"
    return next((form for form, sign in _SIGNS.items() if re.search(sign, said)), "decoction")


def _years(age: str) -> float | None:
    """None for what is no age, such as a date of birth."""
    if (found := _AGE.fullmatch(fold(age).strip())) is None:
        return None
    years = float(found[1].replace(",", ".")) / (12 if found[2] else 52 if found[3] else 1)
    return years - found[0].startswith("<") if years < _OLDEST else None


def _entries(written: str | Sequence[str] | None) -> tuple[str, ...] | None:
    return tuple(listed(written if isinstance(written, str) else list(written))) if written else None


def _both(one: tuple[str, ...] | None, other: tuple[str, ...] | None) -> tuple[str, ...] | None:
    return None if one is other is None else tuple(dict.fromkeys((*(one or ()), *(other or ()))))
