"""A document's rows under a header, with columns found by their usual spellings."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from medkg.errors import InputError
from medkg.files.documents import Cell, Document, Row, read_documents

MAX_TITLE_ROWS = 20

Spellings = Mapping[str, Sequence[str]]
"""For each field, the headers that mean it, best first. A field's own name always does."""


class Entry(NamedTuple):
    line: int
    fields: dict[str, Cell]
    """The recognised columns, by field; a column that the row does not reach is absent."""
    others: dict[str, Cell]
    """The other non-empty cells, by header."""
    overflows: bool
    """Whether a cell stands under no header, the usual sign of a separator inside an unquoted cell."""

    def text(self, field: str) -> str:
        cell = self.fields.get(field, "")
        return cell if isinstance(cell, str) else " ".join(cell)


@dataclass(frozen=True)
class Table:
    document: Document
    rows: Sequence[Row]
    fields: Mapping[str, int]
    others: Mapping[str, int]

    def entries(self, *, strict: bool = True) -> Iterator[Entry]:
        """The data rows. Unless `strict` is off, a row that overflows is an error."""
        fields, others = self.fields.items(), self.others.items()
        width = max([*self.fields.values(), *self.others.values()]) + 1
        for line, cells in self.rows:
            count = len(cells)
            overflows = count > width and any(cells[width:])
            if overflows and strict:
                raise self.document.error(line, f"{count} cells where the table has {width} columns")
            yield Entry(
                line,
                {name: cells[at] for name, at in fields if at < count},
                {name: cells[at] for name, at in others if at < count and cells[at]} if others else {},
                overflows,
            )


def header_key(header: Cell) -> str:
    """A header without what people vary: case, width, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", str(header)).casefold())


def match_header(header: Sequence[Cell], spellings: Spellings, columns: Mapping[str, str] | None) -> dict[str, int]:
    """The position of each field that a row names. `columns` overrides spellings."""
    keys, fields = list(map(header_key, header)), dict[str, int]()
    for field, usual in spellings.items():
        names = map(header_key, [columns[field]] if columns and field in columns else [field, *usual])
        free = (keys.index(name) for name in names if name in keys and keys.index(name) not in fields.values())
        if (position := next(free, None)) is not None:
            fields[field] = position
    return fields


def check_header(document: Document, line: int, header: Sequence[Cell]) -> None:
    named = [str(cell).casefold() for cell in header if cell]
    if repeated := next((name for name in named if named.count(name) > 1), None):
        raise document.error(line, f"two columns are called {repeated!r}")


def find_table(
    document: Document, spellings: Spellings, required: Sequence[str], columns: Mapping[str, str] | None = None
) -> Table | None:
    """The table under the first row that names every required field, if any."""
    for at, (line, header) in enumerate(document.rows[:MAX_TITLE_ROWS]):
        fields = match_header(header, spellings, columns)
        if not all(field in fields for field in required):
            continue
        check_header(document, line, header)
        others = {str(cell): i for i, cell in enumerate(header) if cell and i not in fields.values()}
        # Files that were joined end to end repeat their header.
        rows = [row for row in document.rows[at + 1 :] if row.cells != header or sum(map(bool, header)) == 1]
        return Table(document, rows, fields, others)
    return None


def read_table(
    path: Path,
    spellings: Spellings,
    required: Sequence[str],
    columns: Mapping[str, str] | None = None,
    *,
    blanks: bool = False,
) -> Table:
    """The one table of a file that has the required columns."""
    sheets = read_documents(path, blanks=blanks)
    tables = [table for sheet in sheets if (table := find_table(sheet, spellings, required, columns))]
    names = ", ".join((columns or {}).get(field, field) for field in required)
    if not tables:
        raise InputError(f"{path}: no header row names the column {names}; name another with --column")
    if len(tables) > 1:
        raise InputError(f"{path}: several sheets have the column {names}; save the one that is meant on its own")
    if not tables[0].rows:
        raise InputError(f"{path}: no usable rows")
    return tables[0]
