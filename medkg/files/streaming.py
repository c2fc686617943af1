"""A table of any length, a row at a time. Values stay as they are in the file, so offsets into them are the user's."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from medkg.errors import InputError
from medkg.files import documents
from medkg.files.delimited import SAMPLE_CHARACTERS, RowError, choose_separator, split_lines
from medkg.files.documents import Document, to_cell
from medkg.files.tables import MAX_TITLE_ROWS, Spellings, check_header, find_table, match_header

MAX_LINE_CHARACTERS = 64 << 20
_BLOCK_BYTES = 1 << 18
_PARQUET_ROWS = 5000

Grid = Iterator[tuple[int, Sequence[Any]]]


class Record(NamedTuple):
    line: int
    fields: dict[str, Any]
    """The recognised columns that the row has."""

    def text(self, field: str) -> str:
        value = self.fields.get(field)
        cell = value if isinstance(value, str) else to_cell(value)
        return cell if isinstance(cell, str) else " ".join(cell)


class NoHeaderError(InputError):
    """No row names the required columns."""


class Rows:
    """Can be read more than once. Only a workbook, a JSON array or a pipe is held in memory."""

    def __init__(
        self,
        path: Path,
        spellings: Spellings,
        required: Sequence[str],
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
    ) -> None:
        if unknown := set(columns or ()) - set(spellings):
            raise InputError(f"--column takes the fields {', '.join(spellings)}, and not {min(unknown)!r}")
        self.path, self._spellings, self._columns, self._given_encoding = path, spellings, columns or {}, encoding
        self._required = list(dict.fromkeys([*required, *self._columns]))
        self._document = Document(str(path))
        self._piped = None if path.is_file() else documents.read_bytes(path)
        with self._opened() as file:
            self._head = file.read(_BLOCK_BYTES)

    def __iter__(self) -> Iterator[Record]:
        try:
            records = self._records()
            if (first := next(records, None)) is None:
                raise InputError(f"{self.path}: no usable rows")
            yield from chain([first], records)
        except RowError as error:
            raise self.error(error.line, error.cause) from None

    def error(self, line: int, cause: str) -> InputError:
        return self._document.error(line, cause)

    @property
    def is_text(self) -> bool:
        return not self._head.startswith((documents.PARQUET_MAGIC, *documents.WORKBOOK_MAGIC))

    def lines(self) -> Iterator[str]:
        with self._opened() as file:
            # Bad bytes are let through and then caught by line, since the decoder works ahead of the reader.
            text = io.TextIOWrapper(file, self._encoding, errors="surrogateescape", newline="")
            number = 0
            try:
                for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARACTERS + 1), "")):
                    if len(line) > MAX_LINE_CHARACTERS:
                        raise self.error(number + 1, f"longer than the limit of {MAX_LINE_CHARACTERS:,} characters")
                    line.encode()
                    yield line if number else line.removeprefix("\ufeff")
            except UnicodeError:
                raise documents.undecodable(self.path, number + 1, self._encoding) from None

    @contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        try:
            with self.path.open("rb") if self._piped is None else io.BytesIO(self._piped) as file:
                packed = file.read(2) == documents.GZIP_MAGIC
                file.seek(0)
                yield gzip.GzipFile(fileobj=file) if packed else file  # type: ignore[misc]
        except (OSError, EOFError, zlib.error) as error:
            raise documents.unreadable(self.path, error) from None

    @cached_property
    def _encoding(self) -> str:
        if self._given_encoding:
            try:
                return codecs.lookup(self._given_encoding).name
            except LookupError:
                raise InputError(f"unknown encoding {self._given_encoding!r}") from None
        with self._opened() as file:
            # Plain ASCII says nothing about the rest of the file.
            blocks = iter(lambda: file.read(_BLOCK_BYTES), b"")
            telling = next((block for block in blocks if not block.isascii() or b"\0" in block), None)
            if telling is None:
                return "utf-8"
            sample = telling + file.read(_BLOCK_BYTES)
            return documents.detect_encoding(sample, whole=not file.read(1))

    def _records(self) -> Iterator[Record]:
        if self._head.startswith(documents.PARQUET_MAGIC):
            self._document.unit = "row"
            return self._under_header(self._parquet())
        if not self.is_text:
            return self._under_header(iter(self._sheet().rows))
        sample = self._head.decode(self._encoding, "ignore").removeprefix("\ufeff")[:SAMPLE_CHARACTERS]
        if documents.is_json(self.path, sample):
            return self._json()
        # Under a header of one cell, commas are part of the text.
        alone = any(self._fields([line]) for line in islice(filter(str.strip, self.lines()), 1))
        separator = choose_separator(sample)
        if alone and not any(len(cells) > 1 and self._fields(cells) for cells in _split(sample, separator)):
            separator = "\t"
        return self._under_header(split_lines(self.lines, separator))

    def _fields(self, header: Sequence[Any]) -> dict[str, int]:
        fields = match_header(header, self._spellings, self._columns)
        return fields if all(field in fields for field in self._required) else {}

    def _under_header(self, grid: Grid) -> Iterator[Record]:
        rows = (row for row in grid if any(map(_is_filled, row[1])))
        top = list(islice(rows, MAX_TITLE_ROWS))
        found = [(at, fields) for at, (_, cells) in enumerate(top) if (fields := self._fields(cells))]
        if not found:
            raise self._no_header()
        # A title may itself be a word such as "Posts"; the header names more.
        at, fields = max(found, key=lambda candidate: sum(map(_is_filled, top[candidate[0]][1])) > 1)
        header = top[at][1]
        check_header(self._document, *top[at])
        width = max(position for position, cell in enumerate(header, 1) if _is_filled(cell))
        for line, cells in chain(top[at + 1 :], rows):
            if any(map(_is_filled, cells[width:])):
                raise RowError(line, f"{len(cells)} cells where the table has {width} columns")
            if width == 1 or cells != header:  # Files that were joined end to end repeat their header.
                yield Record(line, {field: cells[at] for field, at in fields.items() if at < len(cells)})

    def _json(self) -> Iterator[Record]:
        lines = ((number, line) for number, line in enumerate(self.lines(), 1) if line.strip())
        first = list(islice(lines, 2))
        values: Iterable[tuple[int, Any]]
        if all(line.startswith("{") for _, line in first) and documents.is_one_value_a_line([t for _, t in first]):
            values = ((number, documents.json_value(line, number)) for number, line in chain(first, lines))
        else:
            [self._document] = self._whole()
            values = self._document.values
            if values and all(isinstance(value, list) for _, value in values):
                yield from self._under_header(iter(values))
                return

        @lru_cache(1000)
        def keys_of(keys: tuple[str, ...]) -> dict[str, str]:
            return {field: keys[at] for field, at in match_header(keys, self._spellings, self._columns).items()}

        def records() -> Iterator[Record]:
            for line, value in values:
                if not isinstance(value, dict):
                    raise RowError(line, "expected a JSON object")
                yield Record(line, {field: value[key] for field, key in keys_of(tuple(value)).items()})

        rest = records()
        top = list(islice(rest, MAX_TITLE_ROWS))
        if top and not all(any(field in record.fields for record in top) for field in self._required):
            raise self._no_header()
        yield from chain(top, rest)

    def _parquet(self) -> Grid:
        import polars as pl

        try:
            unpacked = self._piped is None and self.path.suffix.lower() != ".gz"
            table = pl.scan_parquet(self.path if unpacked else self._content(), glob=False, low_memory=True)
            yield 0, table.collect_schema().names()
            for start in range(0, table.select(pl.len()).collect().item(), _PARQUET_ROWS):
                yield from enumerate(table.slice(start, _PARQUET_ROWS).collect().iter_rows(), start + 1)
        except pl.exceptions.PolarsError as error:
            raise InputError(f"{self.path}: not a readable Parquet file: {error}") from None

    def _sheet(self) -> Document:
        sheets = [s for s in self._whole() if find_table(s, self._spellings, self._required, self._columns)]
        if len(sheets) > 1:
            raise InputError(f"{self.path}: several sheets have these columns; save the one that is meant on its own")
        if not sheets:
            raise self._no_header()
        self._document = sheets[0]
        return self._document

    def _whole(self) -> list[Document]:
        return documents.parse_documents(self.path, self._content(), self._given_encoding)

    def _content(self) -> bytes:
        return documents.read_bytes(self.path) if self._piped is None else self._piped

    def _no_header(self) -> NoHeaderError:
        names = ", ".join(self._columns.get(field, field) for field in self._required)
        return NoHeaderError(f"{self.path}: no header row names the column {names}; name another with --column")


def _is_filled(cell: Any) -> bool:
    return bool(cell.strip()) if isinstance(cell, str) else cell is not None


def _split(sample: str, separator: str) -> Iterator[list[str]]:
    return (line.split(separator) for line in sample.splitlines()[:MAX_TITLE_ROWS])
