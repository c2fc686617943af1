"""Tables as the bytes that programs save them in."""

import csv
import io
import json
import re
import zipfile
from datetime import datetime

import polars as pl
import xlsxwriter


def delimited(rows, separator=",", end="\n", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=end, **options).writerows(rows)
    return text.getvalue()


def typed(cell):
    """What a spreadsheet makes of a cell that is typed into it."""
    if re.fullmatch(r"(0|[1-9]\d*)(\.\d+)?", cell):
        return float(cell)
    return datetime.fromisoformat(cell) if re.fullmatch(r"\d{4}-\d\d-\d\d.*", cell) else cell


def workbook(*sheets, then=lambda book: None):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True, "default_date_format": "d/m/yy h:mm"}) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, list(map(typed, row)))
        then(book)
    return content.getvalue()


def parquet(rows):
    content = io.BytesIO()
    pl.DataFrame(rows[1:], rows[0], orient="row").write_parquet(content)
    return content.getvalue()


def objects(rows):
    return [json.dumps(dict(zip(rows[0], row, strict=True))) for row in rows[1:]]


def archive(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as packed:
        for name, member in members.items():
            packed.writestr(name, member)
    return content.getvalue()
