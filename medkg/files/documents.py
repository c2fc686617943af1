"""A file of any supported kind, told by its content, as numbered rows or JSON values."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any

from medkg.errors import InputError
from medkg.files import limits
from medkg.files.cells import Cell, Row, is_filled, to_cell
from medkg.files.delimited import Delimited
from medkg.files.json_text import JsonText, is_json
from medkg.files.source import Source

__all__ = ["Cell", "DelimitedDocument", "Document", "Row", "is_text", "open_documents", "read_documents", "to_cell"]

_TOP_ROWS = 100
# A key that is written with escapes is never found, and the search for each must not run to the end of the text.
_MEMBER_CHARACTERS = 200_000
_PARQUET, _WORKBOOK = b"PAR1\x15", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_MARKUP = re.compile(r"\s*<(\?xml|!doctype|html|table|meta)\b", re.IGNORECASE)


class Document:
    """A file, or one sheet of a workbook. Empty rows are left out.

    Every cell is stripped text or a list of such, unless the document is `verbatim`: then values stay as they are in
    the file, so that offsets into them are the user's.
    """

    def __init__(
        self,
        name: str,
        unit: str,
        read: Callable[[], Iterable[Row]] = tuple,
        *,
        values: Iterable[tuple[int, Any]] = (),
        verbatim: bool = False,
    ) -> None:
        self.name, self.unit, self.verbatim, self._read = name, unit, verbatim, read
        self.values = list(values)
        """For JSON that is held: each line's value, or each item of a top-level array, with its number."""
        self._held: list[Row] | None = None

    def hold(self) -> None:
        """Read it all now, which finds every fault and makes later passes quick."""
        self._held = self.rows

    def scan(self) -> Iterator[Row]:
        """The rows from the start, in flat memory."""
        return self._scan() if self._held is None else iter(self._held)

    @cached_property
    def rows(self) -> list[Row]:
        return list(self.scan())

    @cached_property
    def top(self) -> list[Row]:
        """Enough rows to tell a layout by."""
        return list(islice(self.scan(), _TOP_ROWS))

    def objects(self) -> Iterator[tuple[int, dict[str, Any]]] | None:
        """For JSON whose values are objects, those values."""
        return None

    def members(self, value: dict[str, Any]) -> Iterator[tuple[int, Any]]:
        """The values of a top-level JSON object, each with the line on which its key stands."""
        return ((1, member) for member in value.values())

    def cells(self, values: Iterable[Any]) -> list[Any]:
        return list(values if self.verbatim else map(to_cell, values))

    def place(self, line: int) -> str:
        return f"{self.name}, {self.unit} {line}"

    def error(self, line: int, cause: str) -> InputError:
        return InputError(f"{self.place(line)}: {cause}")

    def _scan(self) -> Iterator[Row]:
        rows = (Row(line, self.cells(values)) for line, values in self._read())
        return (row for row in rows if any(map(is_filled if self.verbatim else bool, row.cells)))


class DelimitedDocument(Document):
    def __init__(self, source: Source, separator: str | None = None, *, verbatim: bool = False) -> None:
        text = Delimited(source, separator)
        super().__init__(str(source.path), "line", partial(text.rows, verbatim=verbatim), verbatim=verbatim)
        self.source, self.separator = source, text.separator

    def undivided(self) -> Document:
        """The same text with its commas as part of it."""
        return DelimitedDocument(self.source, "\t", verbatim=self.verbatim)

    def _scan(self) -> Iterator[Row]:
        return iter(self._read())


class JsonDocument(Document):
    """As rows, objects come under a header made of their keys."""

    def __init__(self, source: Source, *, verbatim: bool = False) -> None:
        self._json = JsonText(source)
        super().__init__(str(source.path), self._json.unit, self._grid, verbatim=verbatim)

    def hold(self) -> None:
        self.values = list(self._json.values())

    def objects(self) -> Iterator[tuple[int, dict[str, Any]]] | None:
        return None if isinstance(next(self._each(), (0, []))[1], list) else self._checked(dict, "object")

    def members(self, value: dict[str, Any]) -> Iterator[tuple[int, Any]]:
        text, line, position = self._json.text, 1, 0
        for key, member in value.items():
            found = max(text.find(f'"{key}":', position, position + _MEMBER_CHARACTERS), position)
            line, position = line + text.count("\n", position, found), found
            yield line, member

    def _each(self) -> Iterator[tuple[int, Any]]:
        return iter(self.values or self._json.values())

    def _checked(self, kind: type, name: str) -> Iterator[tuple[int, Any]]:
        for line, value in self._each():
            if not isinstance(value, kind):
                raise self.error(line, f"expected a JSON {name}")
            yield line, value

    def _grid(self) -> Iterator[Row]:
        if (objects := self.objects()) is None:
            yield from (Row(*row) for row in self._checked(list, "array"))
            return
        keys: dict[str, None] = {}
        for _, value in objects:
            if len(keys) < limits.MAX_COLUMNS and not value.keys() <= keys.keys():
                keys |= dict.fromkeys(islice(value, limits.MAX_COLUMNS))
        yield Row(0, list(keys))
        yield from (Row(line, list(map(value.get, keys))) for line, value in self._checked(dict, "object"))


def read_documents(path: Path, encoding: str | None = None) -> list[Document]:
    """All that a file holds, in memory."""
    documents = open_documents(Source(path, encoding))
    for document in documents:
        document.hold()
    return documents


def open_documents(source: Source, *, verbatim: bool = False, any_size: bool = False) -> list[Document]:
    """Delimited text, JSON, JSON Lines, Parquet or a workbook. `any_size` is for a caller that keeps no rows."""
    name = str(source.path)
    if source.head.startswith(_WORKBOOK):
        from medkg.files.workbooks import read_sheets

        sheets = {f"{name}, sheet {title}": rows for title, rows in read_sheets(source).items()} or {name: []}
        return [Document(place, "row", rows.__iter__, verbatim=verbatim) for place, rows in sheets.items()]
    if source.head.startswith(_PARQUET):
        from medkg.files.parquet import Parquet

        table = Parquet(source)
        if not any_size:
            table.check_size()
        return [Document(name, "row", table.rows, verbatim=verbatim)]
    if not any_size:
        source.check_size()
    if _MARKUP.match(source.sample):
        raise InputError(f"{name}: a web page or XML, whatever its name; open it in a spreadsheet and save it as xlsx")
    return [(JsonDocument if is_json(source) else DelimitedDocument)(source, verbatim=verbatim)]


def is_text(source: Source) -> bool:
    return not source.head.startswith((_PARQUET, *_WORKBOOK))
