"""Files of prescriptions in the layouts that people keep them in. Loading, training and review all read these."""

import re
from bisect import bisect
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson

from medkg.errors import InputError
from medkg.files.cells import is_remark, unpacked
from medkg.files.documents import Cell, DelimitedDocument, Document, Row, read_documents
from medkg.files.headers import check_fields, header_key
from medkg.files.tables import MAX_TITLE_ROWS, Entry, Table, find_table, table_under
from medkg.loaders.herbs.core import core
from medkg.text.doses import DOSE
from medkg.text.folding import fold
from medkg.text.herb_names import Known, first_name
from medkg.text.numbers import check_id, read_number
from medkg.text.prescriptions import Prescription, parse

_ABOUT = {
    "id": ["编号"],
    # Where a table has both, a plain id numbers its rows.
    "rx_id": [
        "prescription id",
        "prescription no",
        "rx no",
        "处方号",
        "处方编号",
        "处方id",
        "处方单号",
        "处方序号",
        "方号",
    ],
    "formula": ["方剂名称", "方剂名", "方名", "方剂"],
    "description": ["功用", "功效"],
    "book": ["方药来源", "出处"],
    "symptoms": ["symptom", "症状"],
    "patient": ["conditions", "特殊人群", "患者情况"],
    "age": ["年龄"],
    "allergy": ["allergies", "过敏", "过敏史", "过敏药物"],
    "form": ["剂型"],
}
_WHOLE = {
    "herbs": ["ingredients", "中药组成", "药物组成", "处方组成", "组成"],
    "text": ["prescription", "处方", "处方内容", "方药", "文本"],
}
_ONE = {
    "herb": [
        *("herb name", "drug", "药名", "药品名称", "饮片名称", "中药名称", "药物名称", "药材名称", "中药名"),
        *("饮片", "中药", "药材", "药物", "药品"),
    ],
    "dose": [
        *("grams", "dose g", "dosage", "amount", "单剂量", "单剂用量", "每剂用量", "剂量", "剂量g", "剂量克"),
        *("用量", "用量g", "用量克", "克数", "dose mg", "剂量mg", "用量mg", "剂量毫克", "用量毫克"),
    ],
    "unit": ["剂量单位", "用量单位", "单位"],
    "note": ["notes", "preparation", "脚注", "煎法", "特殊煎法", "用法", "备注"],
}
_NUMBERED = re.compile(r"(?:(中药|药物|药材|药名|药品|药味|饮片|药|herb|drug)(?:名|名称)?|(剂量|用量|dose))\d+")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
_PLAIN = re.compile(r"\d*\.?\d+")
_FIGURES = re.compile(r"([\d., '’]*\d(?:e[+-]?0?\d)?) ?([mk]?g|[毫千]?克|)")
# What a spreadsheet makes of a range such as 6-9.
_DATE = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d\d?\b|\d\d?[-/]\d\d?[-/]\d|\d+月|\d+-[a-z]{3}")
_DOSE_CELL = re.compile(rf"各?{DOSE}(?![\w.,])|各?{DOSE}[^\x00-\x7f]")
_SAMPLE = 30
MAX_HERBS = 150


@dataclass
class Written:
    """One prescription as a file gives it."""

    line: int
    herbs: str | list[str]
    """Free text, or a herb an entry."""
    about: Mapping[str, str] = field(default_factory=dict)
    """Its other fields, by the keys of `_ABOUT`."""
    doubt: str = ""
    """What a review must say was not checked, where the layout had to be guessed."""


def understand(herbs: str | Sequence[str], known: Known) -> Prescription:
    whole = parse(herbs, known) if isinstance(herbs, str) else Prescription()
    for entry in () if isinstance(herbs, str) else herbs[: MAX_HERBS + 1]:
        part = parse(entry, known, one=True)
        whole.items += part.items
        whole.directions += part.directions
        whole.unread += part.unread
    if len(whole.items) > MAX_HERBS or (not isinstance(herbs, str) and len(herbs) > MAX_HERBS):
        raise InputError(f"a prescription may have at most {MAX_HERBS} herbs")
    return whole


def entry_of(herb: str | Mapping[str, Any]) -> str:
    """An entry of a list, which may be an object such as {"name": "附子", "grams": 10, "note": "先煎"}."""
    if isinstance(herb, str):
        return herb
    name, dose, unit, note = (
        next((herb[key] for key in keys if herb.get(key) is not None), "")
        for keys in (("written", "name", "herb"), ("grams", "dose"), ("unit",), ("note", "notes"))
    )
    return _entry(
        str(name or herb), str(dose), str(unit), ",".join(map(str, note)) if isinstance(note, list) else str(note)
    )


def read_prescriptions(
    path: Path, columns: Mapping[str, str] | None = None, encoding: str | None = None
) -> list[Written]:
    check_fields(columns, _ABOUT | _WHOLE | _ONE)
    found = [rows for sheet in read_documents(path, encoding) if (rows := find_prescriptions(sheet, columns or {}))]
    if len(found) > 1:
        raise InputError(f"{path}: several sheets hold prescriptions; save the one that is meant on its own")
    if not found:
        raise InputError(
            f"{path}: no prescriptions found; a table needs rows under a column text or herbs, under id and herb, or "
            "under herb1, herb2...; name another column with --column"
        )
    return found[0]


def find_prescriptions(document: Document, columns: Mapping[str, str], *, lines: bool = True) -> list[Written] | None:
    """The prescriptions of a document, or None if it has none of the layouts.

    `lines` allows plain lines of text, which look too much like other files for a load to assume them.
    """
    spellings = _ABOUT | _WHOLE | _ONE
    columns = {"rx_id" if field == "id" else field: header for field, header in columns.items()}
    named = [field for field in ("herbs", "text", "herb") if field in columns]
    if not named and (spread := _spread(document, columns)):
        return spread
    for required in named or ("herb", "herbs", "text"):
        if table := find_table(document, spellings, [required, *columns], columns, prose=True):
            one_a_row = required == "herb" and (named or "dose" in table.fields or not _WHOLE.keys() & table.fields)
            return _noted(table, _grouped(table) if one_a_row else [_whole(table, e, named) for e in table.entries()])
    return None if columns else _headless(document, lines)


def _noted(table: Table, rows: list[Written]) -> list[Written]:
    """A note in a row of its own may add a herb or a warning, so the review above it says that it was not read."""
    for line, cells in table.remarks.values():
        if rows and _may_matter(cells):
            above = rows[max(bisect(rows, line, key=lambda row: row.line) - 1, 0)]
            above.doubt = "; ".join(filter(None, (above.doubt, f"the note in {table.document.unit} {line}")))
    return rows


def _may_matter(cells: Sequence[Cell]) -> bool:
    return re.search("[注註#]|说明|note", str(cells), re.IGNORECASE) is not None


def _about(entry: Entry) -> dict[str, str]:
    about = {
        key: "|".join(cell) if isinstance(cell, list) else cell for key in _ABOUT if (cell := entry.fields.get(key))
    }
    name = about.pop("rx_id", about.get("id"))
    return about | {"id": name.removesuffix(".0")} if name else about


def _entry(name: str, dose: str, unit: str = "", note: str = "") -> str:
    """Cells as text. A dose cell that holds no dose is marked as a title, which the parser reports as unread."""
    if not dose.isdecimal() and (found := _FIGURES.fullmatch(folded := fold(dose))):
        number = read_number(found[1])
        if number is None or _DATE.match(folded):
            return _entry(name, f"《{dose}》", "", note)
        if not _PLAIN.fullmatch(found[1]):
            dose = format(number, "f").rstrip("0").rstrip(".") + found[2]
    if _NUMBER.fullmatch(fold(dose)):
        dose += unit or "g"
    elif dose and not dose.endswith(unit):
        dose += unit
    if dose and (not _DOSE_CELL.match(folded := fold(dose)) or _DATE.match(folded)):
        dose = f"《{dose.strip('《》')}》"
    return f"{name} {dose}".strip() + (f"({re.sub('[()（）]', ' ', note)})" if note else "")


def _whole(table: Table, entry: Entry, named: Sequence[str]) -> Written:
    cell = unpacked(next((cell for field in named or _WHOLE if (cell := entry.fields.get(field))), ""))
    try:
        herbs = cell if isinstance(cell, str) else [entry_of(orjson.loads(e) if e[0] == "{" else e) for e in cell]
    except orjson.JSONDecodeError:
        raise table.error(entry.line, "a herb is neither a name nor a JSON object") from None
    return Written(entry.line, herbs, _about(entry))


def _grouped(table: Table) -> list[Written]:
    """A herb a row. A row with no id continues the one above, as merged cells do."""
    entries = list(table.entries())
    if "dose" not in table.fields and _are_prescriptions(entry.text("herb") for entry in entries):
        return [_whole(table, entry, ["herb"]) for entry in entries]
    # A column of the formula's name, or one called "prescription", groups rows as well as an id does.
    key = next((field for field in ("rx_id", "id", "formula", "text") if field in table.fields), "")
    if not key and (others := [header for header in table.others if header_key(header) not in ("序号", "no")]):
        cause = f"nothing tells the prescriptions apart; name the column that does, as in --column id={others[0]}"
        raise table.error(entries[0].line if entries else 1, cause)
    groups: dict[str, list[Entry]] = {}
    current = ""
    for entry in entries:
        groups.setdefault(current := entry.text(key).removesuffix(".0") or current, []).append(entry)
    for name, rows in groups.items():
        try:
            check_id(name)
        except InputError as error:
            raise table.error(rows[0].line, str(error)) from None
    if len(groups) == len(entries) > 2:
        cause = (
            "every row has another id, so no two herbs would be compared; name the right column with --column id=..."
        )
        raise table.error(entries[0].line, cause)
    over_doses = header_key(table.header.cells[table.fields["dose"]]) if table.header and "dose" in table.fields else ""
    unit = "mg" if over_doses.endswith(("mg", "毫克")) else ""
    return [
        Written(
            rows[0].line,
            [
                _entry(herb, dose, own_unit or (unit if dose[-1:].isdigit() else ""), note)
                for herb, dose, own_unit, note in (map(row.text, _ONE) for row in rows)
                if (herb or dose) and not (is_remark([herb, dose]) and not _may_matter([herb]))
            ],
            {field: value for row in rows for field, value in _about(row).items()} | ({"id": name} if name else {}),
        )
        for name, rows in groups.items()
    ]


def _spread(document: Document, columns: Mapping[str, str]) -> list[Written] | None:
    """A herb a column: under 中药1, 中药2 and so on, or as doses under the herbs' own names."""
    for at, (_, header) in enumerate(document.top[:MAX_TITLE_ROWS]):
        numbered = {str(cell): found for cell in header if (found := _NUMBERED.fullmatch(header_key(cell)))}
        below = [cell for row in document.top[at + 1 : at + 2] for cell in row.cells if cell]
        figures = len(header) > 3 and 2 * sum(bool(_NUMBER.match(str(cell))) for cell in below) > len(below)
        by_name = figures and 2 * sum(core().knows(fold(str(cell))) for cell in header) > len(header)
        if len(numbered) > 1 or by_name:
            entries = list((table := table_under(document, at, _ABOUT, (), columns)).entries())
            if by_name:
                return _noted(table, _under_names(entries))
            cells = (cell for entry in entries[:_SAMPLE] for cell in entry.others.items() if cell[0] not in numbered)
            unread = "、".join(dict.fromkeys(name for name, cell in cells if _has_herb([cell])))
            doubt = unread and f"the herbs named in the column {unread}"
            return _noted(table, [Written(e.line, _under_numbers(e, numbered), _about(e), doubt) for e in entries])
    return None


def _under_numbers(entry: Entry, numbered: Mapping[str, re.Match[str]]) -> list[str]:
    slots: dict[str, list[str]] = {}
    for header, found in numbered.items():
        number = re.sub(r"\D", "", found[0])
        slots.setdefault(number, ["", ""])[bool(found[2])] = str(entry.others.get(header, ""))
    return [_entry(*slot) for slot in slots.values() if any(slot)]


def _under_names(entries: list[Entry]) -> list[Written]:
    def is_dose(header: str, cell: str) -> bool:
        return not re.fullmatch("[0.]+", cell) and bool(core().knows(fold(header)) or _NUMBER.fullmatch(cell))

    rows = [{name: str(cell) for name, cell in entry.others.items() if is_dose(name, str(cell))} for entry in entries]
    only_marks = all(cell in ("1", "1.0") for row in rows for name, cell in row.items() if core().knows(fold(name)))
    return [
        Written(entry.line, [_entry(name, "" if only_marks else cell) for name, cell in row.items()], _about(entry))
        for entry, row in zip(entries, rows, strict=True)
    ]


def _headless(document: Document, lines: bool) -> list[Written] | None:
    """A prescription a line, perhaps after its symptoms and a tab; or one prescription, a herb a line."""
    if document.objects() is not None:
        return None
    rows = [row for row in document.rows if not is_remark(row.cells) or _may_matter(row.cells)]
    tabbed = isinstance(document, DelimitedDocument) and document.separator == "\t"
    if tabbed and all(len(row.cells) <= 2 for row in rows) and _after_symptoms(rows[:_SAMPLE]):
        return [_tabbed(line, str(first), "".join(map(str, herbs))) for line, (first, *herbs) in rows]
    if not (lines and rows and any(_has_herb(row.cells) for row in rows[: 1 if len(rows[0].cells) > 1 else 2])):
        return None
    texts = [",".join(map(str, cells)) for _, cells in rows]
    if _are_prescriptions(texts):
        doubt = "herbs on other lines, since each line was read as a prescription" if len(rows) > 1 else ""
        return [Written(row.line, text, doubt=doubt) for row, text in zip(rows, texts, strict=True)]
    return [Written(rows[0].line, "\n".join(texts))]


def _tabbed(line: int, first: str, herbs: str) -> Written:
    about = {"id": first} if first.isascii() else {"symptoms": "|".join(first.split())}
    return Written(
        line, herbs.split() if re.fullmatch(r"[^\W\d]+(?: +[^\W\d]+)*", herbs) else herbs, about if first else {}
    )


def _after_symptoms(rows: Sequence[Row]) -> bool:
    return 4 * sum(_has_herb(row.cells[:1]) for row in rows) < sum(_has_herb(row.cells[1:]) for row in rows)


def _has_herb(cells: Sequence[Cell]) -> bool:
    return any(first_name(fold(str(cell)[:200]), core().knows) is not None for cell in cells)


def _are_prescriptions(texts: Iterable[str]) -> bool:
    """Whether these hold several herbs each, rather than one."""
    counts = [len(parse(text[:200], core().knows).items) for text, _ in zip(texts, range(_SAMPLE), strict=False)]
    return 2 * sum(count > 1 for count in counts) > len(counts)
