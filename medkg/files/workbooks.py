"""The sheets of a workbook, as the spreadsheet shows them."""

import io
import zipfile
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, PasswordError, SheetVisibleEnum

from medkg.errors import InputError
from medkg.files import limits
from medkg.files.cells import Row, is_filled
from medkg.files.source import Source


def read_sheets(source: Source) -> dict[str, list[Row]]:
    """The rows of each sheet that is neither hidden nor empty."""
    path, content, sheets, cells = source.path, source.content(), {}, 0
    merges = b"opendocument" not in content[:200]  # The library cannot give that format's merged cells.
    try:
        if content.startswith(b"PK"):
            _check_archive(path, content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for about in book.sheets_metadata:
            if about.visible == SheetVisibleEnum.Visible:
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=merges)
                limits.check_size(path, 0, cells=(cells := cells + sheet.height * sheet.width))
                sheets[about.name] = _rows(sheet, merges) if sheet.height else []
    except PasswordError:
        raise InputError(f"{path}: the workbook has a password; save it without one") from None
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: not a readable workbook: {error}") from None
    return {name: rows for name, rows in sheets.items() if rows}


def _check_archive(path: Path, content: bytes) -> None:
    members = zipfile.ZipFile(io.BytesIO(content)).infolist()
    if not any(member.filename.lower().startswith(("xl/", "xl\\", "content.xml")) for member in members):
        raise InputError(f"{path}: a zip archive or a document, and no workbook; unpack it, or save the table as CSV")
    limits.check_size(path, sum(member.file_size for member in members))


def _rows(sheet: CalamineSheet, merges: bool) -> list[Row]:
    top, left = sheet.start or (0, 0)
    grid: list[list[Any]] = sheet.to_python(preserve_errors=True)
    # A cell merged down a column holds for each of its rows. One merged across is a title.
    for (first, column), (last, _) in sheet.merged_cell_ranges if merges else ():
        if top <= first < top + len(grid) and 0 <= column - left < len(grid[0]):
            for cells in grid[first - top + 1 : last - top + 1]:
                if any(map(is_filled, cells)):
                    cells[column - left] = grid[first - top][column - left]
    return [
        Row(line, [cell.value if isinstance(cell, CellError) else cell for cell in cells])
        for line, cells in enumerate(grid, top + 1)
        if any(map(is_filled, cells))
    ]
