"""How large a file may be. docs/formats.md states these."""

from pathlib import Path

from medkg.errors import InputError

MAX_FILE_BYTES = 1 << 30
MAX_ROWS = 20_000_000
MAX_CELLS = 100_000_000
MAX_LINE_CHARACTERS = 16_000_000
MAX_CELL_CHARACTERS = 1_000_000
MAX_COLUMNS = 16_384


def check_size(path: Path, size: int, rows: int = 0, cells: int = 0) -> None:
    """For a file that is held in memory, where many short rows cost far more than their bytes."""
    for found, most, limit in (
        (size, MAX_FILE_BYTES, f"{MAX_FILE_BYTES >> 20:,} MB, packed or unpacked"),
        (rows, MAX_ROWS, f"{MAX_ROWS:,} rows"),
        (cells, MAX_CELLS, f"{MAX_CELLS:,} cells"),
    ):
        if found > most:
            raise InputError(f"{path}: larger than the limit of {limit}; split it")
