"""Delimited text as rows: which separator it uses, and whether its quotes are syntax or text."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from itertools import islice

MAX_CELL_CHARACTERS = 1_000_000
_SEPARATORS = "\t,;|，"
_SAMPLE_CHARACTERS = 200_000
_SAMPLE_ROWS = 100

csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))


class RowError(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")
        self.line, self.cause = line, cause


def split_rows(text: str) -> Iterator[tuple[int, list[str]]]:
    """Each row with the line on which it starts."""
    separator = max(_SEPARATORS, key=lambda candidate: _regularity(text[:_SAMPLE_CHARACTERS], candidate))
    return _rows(text, separator, quoted=separator != "\t" or _quotes_are_syntax(text))


def _rows(text: str, separator: str, *, quoted: bool) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        cause = "a quoted cell is not closed where it should be"
        raise RowError(line, f"a cell is too long ({error})" if "limit" in str(error) else cause) from None


def _regularity(sample: str, separator: str) -> int:
    """How many of the first rows this separator splits into one and the same number of cells."""
    reader = csv.reader(io.StringIO(sample, newline=""), delimiter=separator, skipinitialspace=True)
    widths = Counter(len(cells) for cells in islice(reader, _SAMPLE_ROWS) if len(cells) > 1)
    if separator in "|，" and 2 * widths.total() <= len(sample.strip().splitlines()[:_SAMPLE_ROWS]) + 1:
        return 0  # These two also stand inside cells, so a few rows prove nothing.
    return max(widths.values(), default=0)


def _quotes_are_syntax(text: str) -> bool:
    """Spreadsheets quote tab-separated cells and programs mostly do not; a bare quote must never swallow rows."""
    if '"' not in text:
        return False
    try:
        cells = (cell for _, row in _rows(text, "\t", quoted=True) for cell in row)
        return not any("\t" in cell and "\n" in cell for cell in cells)
    except RowError:
        return False
