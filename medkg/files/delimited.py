"""Delimited text as rows: which separator it uses, and whether its quotes are syntax or text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, islice

from medkg.files import limits
from medkg.files.cells import Row, tidy
from medkg.files.source import LineError, Source

_SEPARATORS = "\t,;|，"
_SAMPLE_ROWS = 100
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*(?:[\r\n]|$)', re.IGNORECASE)

csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_CELL_CHARACTERS))


class Delimited:
    def __init__(self, source: Source, separator: str | None = None) -> None:
        self.source, self._declared = source, _DECLARED.match(source.sample)
        self.separator = separator or (self._declared[1] if self._declared else _likeliest(source.sample))

    def rows(self, *, verbatim: bool) -> Iterator[Row]:
        """Each row that is not empty, with the line on which it starts."""
        blocks = self.source.blocks()
        for line, cells in self._split(blocks if verbatim else map(tidy, blocks), quoted=self._quoted):
            if any(stripped := list(map(str.strip, cells))) and not (self._declared and line == 1):
                yield Row(line, cells if verbatim else stripped)

    def _split(self, blocks: Iterable[str], *, quoted: bool) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(
            chain.from_iterable(io.StringIO(block, newline="") for block in blocks),
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            skipinitialspace=self.separator != "\t",
            strict=True,
        )
        line = 1
        try:
            for cells in reader:
                if len(cells) > limits.MAX_COLUMNS:
                    raise LineError(self.source.path, line, f"more than the limit of {limits.MAX_COLUMNS:,} columns")
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            too_long = f"a cell is longer than the limit of {limits.MAX_CELL_CHARACTERS:,} characters, or not closed"
            cause = too_long if "limit" in str(error) else "a quoted cell is not closed where it should be"
            raise LineError(self.source.path, line, cause) from None

    @cached_property
    def _quoted(self) -> bool:
        """Spreadsheets quote tab-separated cells and programs mostly do not; a bare quote must never swallow rows."""
        if self.separator != "\t":
            return True
        if not any('"' in block for block in self.source.blocks()):
            return False
        try:
            cells = (cell for _, row in self._split(self.source.blocks(), quoted=True) for cell in row)
            return not any("\t" in cell and ("\n" in cell or "\r" in cell) for cell in cells)
        except LineError:
            return False


def _likeliest(sample: str) -> str:
    return max(_SEPARATORS, key=lambda separator: _regularity(sample, separator))


def _regularity(sample: str, separator: str) -> int:
    """How many of the first rows this separator splits into one and the same number of cells."""
    reader = csv.reader(io.StringIO(sample, newline=""), delimiter=separator, skipinitialspace=True)
    widths = Counter(len(cells) for cells in islice(reader, _SAMPLE_ROWS) if len(cells) > 1)
    if separator in "|，" and 2 * widths.total() <= len(sample.strip().splitlines()[:_SAMPLE_ROWS]) + 1:
        return 0  # These two also stand inside cells, so a few rows prove nothing.
    return max(widths.values(), default=0)
