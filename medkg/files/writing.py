"""The one table writer. The suffix chooses the format, and text stays text when a spreadsheet opens the file."""

import io
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from medkg.errors import InputError
from medkg.files.atomic import replacing

TABLE_SUFFIXES = (".parquet", ".csv", ".tsv", ".jsonl", ".xlsx")
_MAX_SHEET_ROWS = 1_048_575


def write_table(frame: pl.DataFrame, path: Path) -> None:
    suffix = path.suffix.lower()
    with replacing(path) as draft:
        if suffix == ".parquet":
            draft.write(parquet_bytes(frame))
        elif suffix == ".jsonl":
            frame.write_ndjson(draft)
        elif suffix == ".xlsx":
            draft.write(_workbook(_flat(frame)))
        else:
            inert = _flat(frame).with_columns(pl.col(pl.String).str.replace(r"^([=+\-@\t\r])", "'$1"))
            # Without the mark, Excel reads UTF-8 as the system's code page.
            inert.write_csv(draft, separator="\t" if suffix == ".tsv" else ",", include_bom=True)


def parquet_bytes(frame: pl.DataFrame, **options: Any) -> bytes:
    """Made in memory, as a workbook is, since both libraries report a full disk as an error of their own."""
    frame.write_parquet(file := io.BytesIO(), **options)
    return file.getvalue()


def _flat(frame: pl.DataFrame) -> pl.DataFrame:
    """Vectors as a column a coordinate, and lists of text joined by |."""
    columns = []
    for name, kind in frame.schema.items():
        if isinstance(kind, pl.Array):
            columns += [pl.col(name).arr.get(at).alias(f"{name}_{at}") for at in range(kind.size)]
        else:
            columns.append(pl.col(name).list.join("|") if isinstance(kind, pl.List) else pl.col(name))
    return frame.select(columns)


def _workbook(frame: pl.DataFrame) -> bytes:
    import xlsxwriter

    if len(frame) > _MAX_SHEET_ROWS:
        raise InputError(f"a sheet holds {_MAX_SHEET_ROWS:,} rows and this table has {len(frame):,}; use .parquet")
    book = xlsxwriter.Workbook(file := io.BytesIO(), {"constant_memory": True})
    sheet = book.add_worksheet()
    for at, row in enumerate(chain([frame.columns], frame.iter_rows())):
        for column, value in enumerate(row):
            (sheet.write_string if isinstance(value, str) else sheet.write)(at, column, value)
    book.close()
    return file.getvalue()
