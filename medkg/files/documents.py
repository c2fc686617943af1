"""The one reader: a file of any supported kind, as numbered rows or JSON values."""

import datetime
import gzip
import io
import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import chardet
import orjson

from medkg.errors import InputError
from medkg.files.delimited import RowError, split_rows

MAX_FILE_BYTES = 1 << 30
GZIP_MAGIC, PARQUET_MAGIC, WORKBOOK_MAGIC = b"\x1f\x8b", b"PAR1\x15", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "big5hkscs", "cp1252")
_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*[\[{\]"])')

Cell = str | list[str]


class Row(NamedTuple):
    line: int
    cells: list[Cell]


@dataclass
class Document:
    """A file, or one sheet of a workbook. Empty rows are left out, and every scalar cell is stripped text."""

    name: str
    unit: str = "line"
    text: str = ""
    grid: list[Row] = field(default_factory=list)
    values: list[tuple[int, Any]] = field(default_factory=list)
    """For JSON: each line's value, or each item of a top-level array, with its number."""
    blanks: bool = False
    """Whether a list keeps its empty items, as it must where positions matter."""

    @cached_property
    def rows(self) -> list[Row]:
        """The document as a grid. JSON objects come under a header made of their keys."""
        if not self.values:
            return self.grid
        if all(isinstance(value, list) for _, value in self.values):
            return _grid(self.values, self.blanks)
        for line, value in self.values:
            if not isinstance(value, dict):
                raise self.error(line, "expected a JSON object")
        keys = list(dict.fromkeys(key for _, value in self.values for key in value))
        return _grid(
            [(0, keys), *((line, [value.get(key) for key in keys]) for line, value in self.values)], self.blanks
        )

    def members(self, value: dict[str, Any]) -> Iterator[tuple[int, Any]]:
        """The values of a top-level JSON object, each with the line on which its key stands."""
        line, position = 1, 0
        for key, member in value.items():
            found = max(self.text.find(f'"{key}":', position), position)
            line, position = line + self.text.count("\n", position, found), found
            yield line, member

    def place(self, line: int) -> str:
        return f"{self.name}, {self.unit} {line}"

    def error(self, line: int, cause: str) -> InputError:
        return InputError(f"{self.place(line)}: {cause}")


def read_documents(path: Path, encoding: str | None = None, *, blanks: bool = False) -> list[Document]:
    """Read delimited text, JSON, JSON Lines, Parquet or a workbook, gzipped or not, telling the kind by content."""
    return parse_documents(path, read_bytes(path), encoding, blanks=blanks)


def parse_documents(path: Path, content: bytes, encoding: str | None, *, blanks: bool = False) -> list[Document]:
    if content.startswith(PARQUET_MAGIC):
        return [_parquet(path, content, blanks)]
    if content.startswith(WORKBOOK_MAGIC):
        return _sheets(path, content)
    document = Document(str(path), text=_decode(path, content, encoding), blanks=blanks)
    try:
        if is_json(path, document.text):
            _parse_json(document)
        else:
            rows = ((line, list(map(str.strip, cells))) for line, cells in split_rows(_tidy(document.text)))
            document.grid = [Row(line, cells) for line, cells in rows if any(cells)]  # type: ignore[arg-type]
    except RowError as error:
        raise document.error(error.line, error.cause) from None
    return [document]


def is_json(path: Path, text: str) -> bool:
    return bool(_JSON_START.match(text) or {".json", ".jsonl"} & set(map(str.lower, path.suffixes)))


def is_one_value_a_line(first_lines: list[str]) -> bool:
    starts = all(line.startswith(("{", "[")) for line in first_lines)
    return starts and any(line.rstrip().endswith(("}", "]")) for line in first_lines)


def json_value(text: str, line: int) -> Any:
    try:
        return orjson.loads(text.rstrip())
    except orjson.JSONDecodeError as error:
        raise RowError(line + error.lineno - 1, f"not valid JSON at column {error.colno}: {error.msg}") from None


def detect_encoding(content: bytes, *, whole: bool = True) -> str:
    """Unless `content` is the whole file, it may end inside a character."""
    if b"\0" not in content:
        # Many lines of ASCII would drown the few that tell.
        content = b"".join(line for line in io.BytesIO(content) if not line.isascii() or not line.endswith(b"\n"))
    limit = max(len(content), 2) + (1 if whole else -1)
    found = chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=limit, no_match_encoding=None)
    return found["encoding"] or "utf-8"


def unreadable(path: Path, error: Exception) -> InputError:
    return InputError(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}")


def undecodable(path: Path, line: int, encoding: str) -> InputError:
    return InputError(f"{path}, line {line}: not valid {encoding}; save as UTF-8, or pass --encoding")


def to_cell(value: Any, blanks: bool = False) -> Cell:
    """A typed value as the text that a CSV of the same table would hold."""
    return [text for item in value if (text := _scalar(item)) or blanks] if isinstance(value, list) else _scalar(value)


def _tidy(text: str) -> str:
    """Text without the invisible differences that would make two names of one."""
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ").replace("\u200b", "").replace("\0", "")


def _scalar(value: Any) -> str:
    match value:
        case str():
            return _tidy(value).strip()
        case None:
            return ""
        case float() if value != value:
            return ""
        case float() if value.is_integer():
            return str(int(value))
        case datetime.datetime() if value.time() == datetime.time():
            return value.date().isoformat()
        case bool() | dict() | list():
            return orjson.dumps(value, default=str).decode()
    return str(value).strip()


def _grid(rows: Iterable[tuple[int, Iterable[Any]]], blanks: bool = False) -> list[Row]:
    return [Row(line, cells) for line, values in rows if any(cells := [to_cell(value, blanks) for value in values])]


def read_bytes(path: Path) -> bytes:
    too_large = InputError(f"{path}: larger than the limit of {MAX_FILE_BYTES >> 20} MB a file; split it")
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise too_large
        content = path.read_bytes()
        if content.startswith(GZIP_MAGIC):
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise unreadable(path, error) from None
    if len(content) > MAX_FILE_BYTES:
        raise too_large
    return content


def _decode(path: Path, content: bytes, encoding: str | None) -> str:
    encoding = encoding or detect_encoding(content)
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        raise undecodable(path, content.count(b"\n", 0, error.start) + 1, encoding) from None
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}") from None


def _parse_json(document: Document) -> None:
    lines = [(n, line) for n, line in enumerate(io.StringIO(document.text, newline=None), 1) if not line.isspace()]
    if lines and not is_one_value_a_line([line for _, line in lines[:2]]):
        lines = [(1, document.text)]
    document.values = [(number, json_value(text, number)) for number, text in lines]
    match document.values:
        case [(_, list(items))] if not any(isinstance(item, str) for item in items):
            document.values, document.unit = list(enumerate(items, 1)), "item"


def _parquet(path: Path, content: bytes, blanks: bool) -> Document:
    import polars as pl

    try:
        frame = pl.read_parquet(io.BytesIO(content))
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{path}: not a readable Parquet file: {error}") from None
    return Document(str(path), "row", grid=_grid([(0, frame.columns), *enumerate(frame.iter_rows(), 1)], blanks))


def _sheets(path: Path, content: bytes) -> list[Document]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        grids = {
            name: _grid(
                enumerate(book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False), 1)
            )
            for name in book.sheet_names
        }
    except CalamineError as error:
        raise InputError(f"{path}: not a readable workbook: {error}") from None
    sheets = [Document(f"{path}, sheet {name}", "row", grid=grid) for name, grid in grids.items() if grid]
    return sheets or [Document(str(path))]
