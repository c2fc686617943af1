"""Parquet, a batch of rows at a time."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from medkg.errors import InputError
from medkg.files import limits
from medkg.files.cells import Row
from medkg.files.source import Source

_BATCH_ROWS = 10_000


class Parquet:
    def __init__(self, source: Source) -> None:
        self._path = source.path
        with self._reading():
            file = source.path if source.is_plain_file else source.content()
            self._table = pl.scan_parquet(file, glob=False, low_memory=True)
            self._header = self._table.collect_schema().names()
            self._height: int = self._table.select(pl.len()).collect().item()

    def check_size(self) -> None:
        size = 0
        limits.check_size(self._path, size, self._height, self._height * len(self._header))
        for batch in self._batches():
            limits.check_size(self._path, size := size + int(batch.estimated_size()))

    def rows(self) -> Iterator[Row]:
        yield Row(0, self._header)
        values = (row for batch in self._batches() for row in batch.iter_rows())
        yield from (Row(line, list(row)) for line, row in enumerate(values, 1))

    def _batches(self) -> Iterator[pl.DataFrame]:
        with self._reading():
            for start in range(0, self._height, _BATCH_ROWS):
                yield self._table.slice(start, _BATCH_ROWS).collect()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, OSError) as error:
            raise InputError(f"{self._path}: not a readable Parquet file: {error}") from None
