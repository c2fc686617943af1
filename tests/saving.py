"""Tables as the bytes that programs save them in."""

import csv
import io
import json
import re
import zipfile
from datetime import datetime

import polars as pl
import xlsxwriter
import xlwt
from odf import table
from odf.opendocument import OpenDocumentSpreadsheet
from odf.text import P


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


def old_workbook(rows):
    book, content, dated = xlwt.Workbook(), io.BytesIO(), xlwt.easyxf(num_format_str="d/m/yy h:mm")
    sheet = book.add_sheet("表")
    for at, row in enumerate(rows):
        for column, cell in enumerate(map(typed, row)):
            sheet.write(at, column, cell, *[dated] * isinstance(cell, datetime))
    book.save(content)
    return content.getvalue()


def open_document(rows):
    def cell_of(written):
        match typed(written):
            case float(number):
                cell = table.TableCell(valuetype="float", value=number)
            case datetime() as time:
                cell = table.TableCell(valuetype="date", datevalue=time.isoformat())
            case _:
                cell = table.TableCell(valuetype="string")
        cell.addElement(P(text=written))
        return cell

    book, content = OpenDocumentSpreadsheet(), io.BytesIO()
    book.spreadsheet.addElement(sheet := table.Table(name="表"))
    for cells in rows:
        sheet.addElement(row := table.TableRow())
        # LibreOffice fills each row, and then the sheet, with repeated empty cells.
        for cell in (*map(cell_of, cells), table.TableCell(numbercolumnsrepeated=1000)):
            row.addElement(cell)
    sheet.addElement(rest := table.TableRow(numberrowsrepeated=1_000_000))
    rest.addElement(table.TableCell(numbercolumnsrepeated=1024))
    book.write(content)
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
