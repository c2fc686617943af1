"""Delimited text as rows: which separator it uses, and whether its quotes are syntax or text."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

MAX_CELL_CHARACTERS = 1_000_000
SAMPLE_CHARACTERS = 200_000
_SEPARATORS = "\t,;|，"
_SAMPLE_ROWS = 100

Lines = Callable[[], Iterable[str]]
"""Gives a text's lines from the start, each time that it is called."""

csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))


class RowError(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")
        self.line, self.cause = line, cause


def split_rows(text: str) -> Iterator[tuple[int, list[str]]]:
    """Each row with the line on which it starts."""
    return split_lines(lambda: io.StringIO(text, newline=""), choose_separator(text))


def choose_separator(text: str) -> str:
    return max(_SEPARATORS, key=lambda candidate: _regularity(text[:SAMPLE_CHARACTERS], candidate))


def split_lines(lines: Lines, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The same for text that is not in memory."""
    return _rows(lines(), separator, quoted=separator != "\t" or _quotes_are_syntax(lines))


def _rows(lines: Iterable[str], separator: str, *, quoted: bool) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(
        lines,
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=separator != "\t",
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


def _quotes_are_syntax(lines: Lines) -> bool:
    """Spreadsheets quote tab-separated cells and programs mostly do not; a bare quote must never swallow rows."""
    if not any('"' in line for line in lines()):
        return False
    try:
        cells = (cell for _, row in _rows(lines(), "\t", quoted=True) for cell in row)
        return not any("\t" in cell and "\n" in cell for cell in cells)
    except RowError:
        return False
