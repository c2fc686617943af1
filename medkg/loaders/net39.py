"""The 39.net disease table: one disease a row, with lists that are split by spaces and end in `[详细]`."""

import re
from collections.abc import Iterator

from medkg.files.documents import Document
from medkg.files.tables import Entry, Table, find_table
from medkg.loaders.columns import left_out
from medkg.loaders.records import Hints, Record, Skip
from medkg.loaders.scraped import disease_records

_TEXTS = {
    "susceptible": "age",
    "transmission": "infection",
    "insurance": "insurance",
    "duration": "period",
    "cure_rate": "rate",
    "cost": "money",
}
_LINKS = {
    "AFFECTS": "part",
    "IN_DEPARTMENT": "department",
    "NEEDS_CHECK": "checklist",
    "HAS_SYMPTOM": "symptom",
    "HAS_COMPLICATION": "complication",
    "TREATED_BY": "treatment",
    "TREATED_WITH": "drug",
}
_COLUMNS = dict.fromkeys(["name", "alias", *_TEXTS.values(), *_LINKS.values()], ())


def read(document: Document, hints: Hints) -> Iterator[Record] | None:
    table = find_table(document, _COLUMNS, ["name", "checklist", "symptom"], hints.columns)
    return _records(table) if table else None


def _records(table: Table) -> Iterator[Record]:
    for entry in table.entries(strict=False):
        if entry.overflows:
            yield Skip(entry.line, "row", "its cells are out of their columns", entry.text("name"))
            continue
        texts = {key: entry.text(column) for key, column in _TEXTS.items()}
        links = [(relation, _items(entry, column)) for relation, column in _LINKS.items()]
        # 、 is left alone, since it also stands inside names such as 胃、十二指肠溃疡.
        aliases = [alias for part in re.split("[,，;；]", entry.text("alias")) if (alias := part.strip())]
        yield from disease_records(entry.line, entry.text("name"), texts, links, aliases)
    yield from left_out(table)


def _items(entry: Entry, column: str) -> list[str]:
    text = entry.text(column).replace("[详细]", " ")
    if column == "treatment":
        # Here ... after a whole name only says that the list goes on.
        text = re.sub(r"(?<=治疗|疗法)(\.\.\.|[、，,；;。])", " ", text)
    return text.split()
