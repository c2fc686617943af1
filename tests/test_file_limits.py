"""Past a limit, a file is refused before it is held: the readers run in a process with little memory to spare."""

import gzip
import io
import json
import struct
import subprocess
import sys
import zipfile
import zlib

import polars as pl
import pytest

from medkg.files import limits
from tests.saving import workbook

pytest.importorskip("resource", reason="this system cannot cap a process's memory")

CAPPED = """
import json, resource, sys
from pathlib import Path
import psutil, python_calamine, polars
from medkg.errors import InputError
from medkg.files import limits
from medkg.files.documents import read_documents
from medkg.files.images import open_image
from medkg.files.tables import read_table

def streamed(path):
    for _ in read_table(path, {"text": []}, ["text"], any_size=True).entries():
        pass

readers = {"held": read_documents, "streamed": streamed, "image": lambda path: open_image(path, 224)}
polars.LazyFrame({"a": [1]}).collect()
cap = psutil.Process().memory_info().data + (300 << 20)
resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
limits.MAX_FILE_BYTES = 320 << 20  # Still more than fits, and quicker to reach.
said = {}
for path in Path(sys.argv[1]).iterdir():
    try:
        readers[path.name.split()[0]](path)
    except (InputError, MemoryError) as error:
        said[path.name] = repr(error)
print(json.dumps(said))
"""


def packed(start, unit, megabytes):
    """Members of a gzip file follow each other, so that a megabyte is packed only once."""
    return gzip.compress(start) + gzip.compress(unit * ((1 << 20) // len(unit))) * megabytes


def inflating_workbook():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        for at in range(3):
            book.writestr(f"xl/worksheets/sheet{at}.xml", "")
            book.infolist()[-1].file_size = limits.MAX_FILE_BYTES // 2
    return content.getvalue()


def constant_parquet(value, rows):
    content = io.BytesIO()
    pl.select(text=pl.repeat(value, rows)).write_parquet(content)
    return content.getvalue()


def png(side):
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 6, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n\0\0\0\r" + header + struct.pack(">I", zlib.crc32(header)) + b"\0\0\0\0IDAT"


# A number stands for a file of that size with nothing written in it.
CASES = {
    "held file": (lambda: limits.MAX_FILE_BYTES + 1, "320 MB"),
    "held gzip": (lambda: packed(b"text\n", b"a" * 4000 + b"\n", 330), "320 MB"),
    "held rows": (lambda: packed(b"text\n", b"a\n", 50), "20,000,000 rows"),
    "held cells": (lambda: packed(b"text\n", b"," * 1000 + b"\n", 100), "100,000,000 cells"),
    "held workbook": (inflating_workbook, "320 MB"),
    "held stray cell": (
        lambda: workbook([["text"]], then=lambda book: book.worksheets()[0].write("XFD99999", 1)),
        "limit",
    ),
    "held parquet rows": (lambda: constant_parquet(True, limits.MAX_ROWS + 1), "20,000,000 rows"),
    "held parquet text": (lambda: constant_parquet("a" * 12_000, 30_000), "320 MB"),
    "streamed line": (lambda: packed(b"text\n", b"a", 500), "line 2: longer than the limit of 16,000,000"),
    "streamed json line": (lambda: packed(b'{"text": "a"}\n{"text": "', b"a", 500), "line 2: longer than the limit"),
    "streamed json array": (lambda: packed(b"[", b'{"text":"a"},' * 10, 500), "320 MB"),
    "streamed open quote": (lambda: packed(b'id,text\n1,"', b"a\n", 500), "line 2: a cell is longer than the limit"),
    "streamed columns": (lambda: b"id,text\n1" + b"," * 20_000, "line 2: more than the limit of 16,384 columns"),
    "image bytes": (lambda: 65 << 20, "64 MB"),
    "image pixels": (lambda: png(12_000), "128 million pixels"),
    "image of more pixels": (lambda: png(60_000), "128 million pixels"),
}


@pytest.fixture(scope="module")
def said(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    for name, (make, _) in CASES.items():
        with (folder / name).open("wb") as file:
            file.truncate(content) if isinstance(content := make(), int) else file.write(content)
    done = subprocess.run([sys.executable, "-c", CAPPED, folder], capture_output=True, encoding="utf-8", timeout=120)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("case", CASES)
def test_a_file_past_a_limit_is_refused_in_little_memory(said, case):
    assert "Error(" in said[case] and CASES[case][1] in said[case]
