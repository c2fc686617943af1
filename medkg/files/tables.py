"""The one table reader: a document's rows under its header, held in memory or streamed."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from medkg.errors import InputError
from medkg.files.cells import Row, is_filled, is_remark, to_cell
from medkg.files.documents import DelimitedDocument, Document, open_documents
from medkg.files.headers import Columns, Spellings, check_fields, header_key, match_header
from medkg.files.source import Source

__all__ = ["Entry", "Table", "find_table", "header_key", "read_table", "table_under"]

MAX_TITLE_ROWS = 20


class Entry(NamedTuple):
    line: int
    fields: Mapping[str, Any]
    """The recognised columns, by field; a column that the row does not reach is absent."""
    others: Mapping[str, Any] = {}
    """The other non-empty cells, by header."""
    overflows: bool = False
    """Whether a cell stands under no header, the usual sign of a separator inside an unquoted cell."""

    def text(self, field: str) -> str:
        value = self.fields.get(field, "")
        if isinstance(value, str):
            return value
        return cell if isinstance(cell := to_cell(value), str) else " ".join(cell)


@dataclass(frozen=True)
class Table:
    document: Document
    start: int
    """The position of its first row among the document's."""
    fields: Mapping[str, int]
    others: Mapping[str, int] = field(default_factory=dict)
    header: Row | None = None
    required: Sequence[str] = ()
    prose: bool = False
    """Whether its cells are free text, where a row that reads like a note may well be data."""
    spellings: Spellings = field(default_factory=dict)
    columns: Columns | None = None
    remarks: dict[int, Row] = field(default_factory=dict)
    """The first of the totals, notes and rules that `entries` has passed over, by line."""

    def entries(self, *, strict: bool = True) -> Iterator[Entry]:
        """The data rows, from the start. Unless `strict` is off, a row that overflows is an error."""
        objects = self.document.objects()
        return self._of_rows(strict) if objects is None else self._of_objects(objects)

    def error(self, line: int, cause: str) -> InputError:
        return self.document.error(line, cause)

    def text(self, entry: Entry, field: str) -> str:
        """For a field that holds one text. Several would else be run together, as JSON that is saved by column is."""
        value = entry.fields.get(field)
        items = value if isinstance(value, list) else [value]
        if len(items) > 1 or any(isinstance(item, dict | list) for item in items):
            raise self.error(entry.line, f"expected one {field} here, and found several; give each a row of its own")
        return entry.text(field)

    def _of_rows(self, strict: bool) -> Iterator[Entry]:
        fields, others = list(self.fields.items()), list(self.others.items())
        width = max(at for _, at in (*fields, *others)) + 1
        room = self._room(width)
        header = self.header.cells if self.header and len(fields) + len(others) > 1 else None
        for row in islice(self.document.scan(), self.start, None):
            line, cells = row
            # Files that were joined end to end repeat their header.
            if cells == header or (is_remark(cells) and self._passes_over(row)):
                continue
            count = len(cells)
            overflows = count > width and (count > room or any(map(is_filled, cells[width:])))
            if overflows and strict:
                raise self.error(line, f"{count} cells where the table has {width} columns")
            yield Entry(
                line,
                {name: cells[at] for name, at in fields if at < count},
                {name: cells[at] for name, at in others if at < count and cells[at]} if others else {},
                overflows,
            )

    def _room(self, width: int) -> float:
        """The most cells that a row may have. Where the last column may be empty, an empty one over is a shift too."""
        if self.header is None or any(self.fields[name] == width - 1 for name in self.required):
            return float("inf")
        usual = Counter(len(row.cells) for row in self.document.top[self.start :]).most_common(1)
        return max([len(self.header.cells), *(length for length, _ in usual)])

    def _passes_over(self, row: Row) -> bool:
        needed = [self.fields[name] for name in self.required]
        complete = all(at < len(row.cells) and is_filled(row.cells[at]) for at in needed)
        if self.prose and complete and sum(map(is_filled, row.cells)) == 1:
            return False
        if len(self.remarks) < 1000:
            self.remarks[row.line] = row
        return True

    def _of_objects(self, objects: Iterator[tuple[int, dict[str, Any]]]) -> Iterator[Entry]:
        """Each object is matched by its own keys, which need not be spelled alike throughout a file."""

        @lru_cache(1000)
        def layout(keys: tuple[str, ...]) -> tuple[dict[str, int], dict[str, int]]:
            return _layout(keys, self.spellings, self.columns)

        empty = dict.fromkeys(self.required, "")
        for line, value in objects:
            (fields, others), cells = layout(tuple(value)), self.document.cells(value.values())
            yield Entry(
                line,
                empty | {name: cells[at] for name, at in fields.items()},
                {name: cells[at] for name, at in others.items() if cells[at]},
            )


def table_under(
    document: Document,
    at: int,
    spellings: Spellings,
    required: Sequence[str] = (),
    columns: Columns | None = None,
    *,
    prose: bool = False,
) -> Table:
    """The table whose header is the document's row at that position."""
    header = document.top[at]
    named = Counter(str(cell).strip().casefold() for cell in header.cells if is_filled(cell))
    if document.objects() is None and (repeated := [name for name, count in named.items() if count > 1]):
        raise document.error(header.line, f"two columns are called {repeated[0]!r}")
    fields, others = _layout(header.cells, spellings, columns)
    # A header may stand twice, in two languages.
    below = [match_header(cells, spellings, None) for _, cells in document.top[at + 1 : at + 2]]
    twice = len(fields) > 1 and below == [fields]
    return Table(document, at + 1 + twice, fields, others, header, required, prose, spellings, columns)


def find_table(
    document: Document,
    spellings: Spellings,
    required: Sequence[str],
    columns: Columns | None = None,
    *,
    prose: bool = False,
) -> Table | None:
    """The table under the row that names every required field, if any."""

    def headers(rows: Sequence[Row]) -> dict[int, tuple[bool, int]]:
        return {
            at: (sum(map(is_filled, cells)) > 1, len(fields))
            for at, (_, cells) in enumerate(rows)
            if (fields := match_header(cells, spellings, columns)).keys() >= set(required)
        }

    if prose and isinstance(document, DelimitedDocument) and document.separator != "\t":
        # Under a header of one cell, commas are part of the text.
        found = {}
        with suppress(InputError):
            found = headers(document.top[:MAX_TITLE_ROWS])
        if not any(wide for wide, _ in found.values()):
            lines = document.source.sample.splitlines()[:MAX_TITLE_ROWS]
            if headers([Row(0, [line]) for line in lines if document.separator not in line]):
                document = document.undivided()
    found = headers(document.top[: MAX_TITLE_ROWS if document.objects() is None else 1])
    # A title may itself be a word such as "Posts"; the header names more.
    at = max(found, key=found.__getitem__, default=None)
    return None if at is None else table_under(document, at, spellings, required, columns, prose=prose)


def read_table(
    file: Path | Source,
    spellings: Spellings,
    required: Sequence[str],
    columns: Columns | None = None,
    *,
    any_size: bool = False,
) -> Table:
    """The one table of a file that has the required columns and those that the user names, streamed and verbatim.

    `any_size` lifts the limits on a file, for a caller that keeps no rows.
    """
    check_fields(columns, spellings)
    source, named = file if isinstance(file, Source) else Source(file), columns or {}
    sheets = open_documents(source, verbatim=True, any_size=any_size)
    found = (find_table(sheet, spellings, required, columns, prose=True) for sheet in sheets)
    needed = dict.fromkeys([*required, *(field for field, header in named.items() if header)])
    tables = [table for table in found if table and table.fields.keys() >= needed.keys()]
    names = ", ".join(named.get(field, field) for field in needed)
    if not tables:
        raise InputError(f"{source.path}: no header row names the column {names}; name another with --column")
    # A workbook made from a template has sheets with nothing but the header.
    match [table for table in tables if next(table.entries(), None)]:
        case []:
            raise InputError(f"{source.path}: no usable rows")
        case [table]:
            return table
    raise InputError(f"{source.path}: several sheets have the column {names}; save the one that is meant on its own")


def _layout(
    header: Sequence[Any], spellings: Spellings, columns: Columns | None
) -> tuple[dict[str, int], dict[str, int]]:
    fields = match_header(header, spellings, columns)
    return fields, {str(cell): at for at, cell in enumerate(header) if is_filled(cell) and at not in fields.values()}
