"""The table reader, held and streamed: what is malformed gives a message with the place and the cause."""

import gzip
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from medkg import InputError
from medkg.files.documents import read_documents
from medkg.files.source import Source
from medkg.files.tables import find_table, read_table
from tests.saving import archive, delimited, parquet, workbook

HEADER = ["name", "code"]
ROWS = [["流行性感冒", "007"], ["NA", "12"], ["头痛, 剧烈", "1.5"], ['说"啊"', "null"]]


COLUMNS = {"name": ["名称"], "code": []}


def held(path, encoding=None):
    [document] = read_documents(path, encoding)
    return [[entry.text("name"), entry.text("code")] for entry in find_table(document, COLUMNS, HEADER).entries()]


def streamed(path, encoding=None):
    table = read_table(Source(path, encoding), COLUMNS, HEADER, any_size=True)
    return [[entry.text("name"), entry.text("code")] for entry in table.entries()]


@pytest.fixture(params=[held, streamed])
def read(request):
    return request.param


CLEAN = delimited([HEADER, *ROWS])


def test_names_that_look_like_numbers_or_nothing_stay_as_written(read, write):
    assert read(write("a.csv", CLEAN)) == read(write("a.xlsx", workbook([HEADER, *ROWS]))) == ROWS


def test_a_named_encoding_is_not_second_guessed(read, write, monkeypatch):
    monkeypatch.delattr("chardet.detect")
    assert read(write("a.csv", "name,code\nгрипп,1\n", "cp1251"), "cp1251") == [["грипп", "1"]]
    with pytest.raises(InputError, match="unknown encoding 'ansi-ish'"):
        read(write("a.csv", CLEAN), "ansi-ish")


def test_a_crlf_or_a_character_may_straddle_two_blocks(read, write):
    rows = [[f"流感{at}", "a\r\nb"] for at in range(20_000)]
    assert read(write("a.csv", delimited([HEADER, *rows], end="\r\n"))) == rows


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
        ("name,code,note\na,1,\nb,1,5,\nc,2,\n", "line 3: 4 cells"),
        (CLEAN.encode() + b"\xff\xfe,1\n", "not a table or text|line 6: not valid utf-8"),
        (("name,code\n" + "plain words,1\n" * 500 + "流行性感冒,2\n").encode("gbk"), "line 502: the text is garbled"),
        (("name,code\n" + f"{'a' * 999},1\n" * 1100 + "感冒,2\n").encode("gbk"), "line 1102: not valid utf-8"),
        ((CLEAN + "高血压病,1\n" * 40).encode("gbk") + "感冒发烧,2\n".encode(), "line 46: this line is UTF-8"),
        (gzip.compress(CLEAN.encode())[:-9], "cannot be read"),
        (workbook([HEADER])[:-40], "not a readable workbook"),
        (parquet([HEADER, *ROWS])[:-20], "Parquet"),
        (archive({"a.csv": CLEAN}), "a zip archive"),
        (b"%PDF-1.4\n\xe2\xe3\0\1", "looks like application/pdf"),
        ("<html><table><tr><td>name</td><td>code</td></tr>", "a web page"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_malformed_file_names_the_place_and_cause(read, write, content, message):
    with pytest.raises(InputError, match=f"bad.*({message})"):
        read(write("bad", content))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (workbook([HEADER, *ROWS], [HEADER, *ROWS]), "several sheets"),
        ("name,code\n", "no usable rows"),
        ("", "no header"),
    ],
    ids=range(3),
)
def test_a_file_must_hold_one_table(write, content, message):
    with pytest.raises(InputError, match=f"bad.*({message})"):
        streamed(write("bad", content))


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030", "utf-16"])
def test_streaming_needs_no_more_memory_for_a_longer_file(write, encoding):
    def peak(count):
        path = write("long.csv", "name,code\n" + f"流行性感冒的症状{'感冒' * 250},1\n" * count, encoding)
        tracemalloc.start()
        names = {entry.text("name")[:8] for entry in read_table(path, COLUMNS, HEADER, any_size=True).entries()}
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert names == {"流行性感冒的症状"}
        return used

    assert peak(2000) * 1.5 > peak(12_000)


def test_under_a_header_of_one_cell_commas_are_text(write):
    table = read_table(write("a.csv", 'text\nwell, hello\n"a, b"\nc, d\n'), {"text": []}, ["text"])
    assert [entry.text("text") for entry in table.entries()] == ["well, hello", "a, b", "c, d"]


CELLS = st.text('ab药 ,;|"\n', min_size=1, max_size=6).map(str.strip).filter(bool)


@given(st.lists(st.lists(CELLS, min_size=2, max_size=2), min_size=1, max_size=6), st.sampled_from(",;\t"))
def test_what_a_csv_writer_wrote_is_read_back(read, write, rows, separator):
    assert read(write("any.csv", delimited([HEADER, *rows], separator))) == rows
