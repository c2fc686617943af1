"""The one reader: a file as people save it gives what the clean file gives, or a message that names the cause."""

import csv
import gzip
import io
import json
import tracemalloc

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from medkg import InputError
from medkg.files import documents
from medkg.files.images import open_image
from medkg.files.streaming import Rows
from medkg.files.tables import read_table

HEADER = ["name", "code"]
ROWS = [["流行性感冒", "007"], ["NA", "12"], ["头痛, 剧烈", "1.5"], ['说"啊"', "null"]]


def delimited(rows, separator=",", end="\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=end).writerows(rows)
    return text.getvalue()


def workbook(*sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, [float(cell) if cell in ("12", "1.5") else cell for cell in row])
    return content.getvalue()


def parquet():
    content = io.BytesIO()
    pl.DataFrame(ROWS, HEADER, orient="row").write_parquet(content)
    return content.getvalue()


def whole(path):
    table = read_table(path, {"name": ["名称"], "code": []}, ["name", "code"])
    return [[entry.text("name"), entry.text("code")] for entry in table.entries()]


def streamed(path):
    rows = Rows(path, {"name": ["名称"], "code": []}, ["name", "code"])
    return [[record.text("name"), record.text("code")] for record in rows]


@pytest.fixture(params=[whole, streamed])
def read(request):
    return request.param


CLEAN = delimited([HEADER, *ROWS])
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
FORMS = {
    **{encoding: CLEAN.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "gb18030", "utf-16", "utf-16-be")},
    **{repr(separator): delimited([HEADER, *ROWS], separator) for separator in "\t;|"},
    **{repr(end): delimited([HEADER, *ROWS], end=end) for end in ("\r\n", "\r")},
    "title": delimited([["Export, January"], [], HEADER, *ROWS]),
    "empty rows": delimited([HEADER, ["", ""], *ROWS[:2], [], *ROWS[2:], ["", ""]]),
    "header spelling": delimited([[" 名称 ", "CODE"], *ROWS]),
    "other order": delimited([row[::-1] for row in [HEADER, *ROWS]]),
    "trailing separators": delimited([[*row, "", ""] for row in [HEADER, *ROWS]]),
    "joined files": delimited([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "gzip": gzip.compress(CLEAN.encode("gb18030")),
    "json lines": "\n\n".join(map(json.dumps, OBJECTS)),
    "json array": json.dumps(OBJECTS, indent=2),
    "parquet": parquet(),
    "xlsx": workbook([["notes"]], [["Title"], [], HEADER, *ROWS]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_rows(read, write, form):
    assert read(write("file", FORMS[form])) == ROWS


def test_western_windows_text(read, write):
    assert read(write("a.csv", "name,code\nMénière’s disease,1\n", "cp1252")) == [["Ménière’s disease", "1"]]


def test_a_bare_quote_in_a_tsv_swallows_no_rows(read, write):
    assert read(write("a.tsv", 'name\tcode\n"oh\t1\nfine\t2\nend"\t3\n')) == [
        ['"oh', "1"],
        ["fine", "2"],
        ['end"', "3"],
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('name,code\na,1\n"open,2\nb,3\n', "line 3: a quoted cell"),
        ("name,code\na,1\nb,2,3\n", "line 3: 3 cells"),
        ("name,code,Name\na,1,b\n", "line 1: two columns"),
        ('{"name": "a", "code": 1}\n{"name": "b",\n{"name": "c"}\n', "line 2: not valid JSON"),
        ('{"name": "a",\n{"name": "c", "code": 1}\n', "line 1: not valid JSON"),
        ('[\n{"name": "a"},\n{"name" "b"}\n]', "line 3: not valid JSON"),
        (CLEAN.encode() + b"\xff\xfe,1\n", "line 6: not valid utf-8"),
        (gzip.compress(CLEAN.encode())[:-9], "cannot be read"),
        (workbook([HEADER])[:-40], "not a readable workbook"),
        (workbook([HEADER, *ROWS], [HEADER, *ROWS]), "several sheets"),
        (parquet()[:-20], "Parquet"),
        ("name,code\n", "no usable rows"),
        ("", "no header row"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_malformed_file_names_the_place_and_cause(read, write, content, message):
    with pytest.raises(InputError, match=f"bad.*{message}"):
        read(write("bad", content))


def test_the_size_limit_also_holds_after_unpacking(write, monkeypatch):
    monkeypatch.setattr(documents, "MAX_FILE_BYTES", 1 << 20)
    for content in (b"a" * (2 << 20), gzip.compress(b"a" * (2 << 20))):
        with pytest.raises(InputError, match="limit of 1 MB"):
            whole(write("big", content))


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030", "utf-16"])
def test_streaming_needs_no_more_memory_for_a_longer_file(write, encoding):
    def peak(count):
        path = write("long.csv", "name,code\n" + f"{'a' * 1000},1\n" * count + "流行性感冒的症状,2\n" * count, encoding)
        tracemalloc.start()
        names = {record.text("name") for record in Rows(path, {"name": []}, ["name"])}
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert names == {"a" * 1000, "流行性感冒的症状"}
        return used

    assert peak(1000) * 2 > peak(10_000)


def test_under_a_header_of_one_cell_commas_are_text(write):
    rows = Rows(write("a.csv", 'text\nwell, hello\n"a, b"\nc, d\n'), {"text": []}, ["text"])
    assert [record.text("text") for record in rows] == ["well, hello", "a, b", "c, d"]


CELLS = st.text('ab药 ,;|"\n', min_size=1, max_size=6).map(str.strip).filter(bool)


@given(st.lists(st.lists(CELLS, min_size=2, max_size=2), min_size=1, max_size=6), st.sampled_from(",;\t"))
def test_what_a_csv_writer_wrote_is_read_back(read, write, rows, separator):
    assert read(write("any.csv", delimited([HEADER, *rows], separator))) == rows


def test_images_open_as_a_viewer_shows_them(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("CMYK", (40, 20), (0, 255, 255, 0)).save(tmp_path / "a.jpg", exif=exif)
    turned = open_image(tmp_path / "a.jpg", 64)
    assert turned.size == (20, 40) and turned.getpixel((5, 5)) == pytest.approx((255, 0, 0), abs=4)
    Image.new("RGBA", (4, 4), (0, 0, 0, 0)).save(tmp_path / "b.png")
    assert open_image(tmp_path / "b.png", 64).getpixel((0, 0)) == (255, 255, 255)
