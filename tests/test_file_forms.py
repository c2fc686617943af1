"""Every reader, in every form in which people save files: the clean file's result, or a message with the cause."""

import csv
import gzip
import json
import re
from datetime import UTC, datetime
from functools import cache

import numpy as np
import pytest
from opencc import OpenCC

from medkg import InputError
from medkg.files.tables import read_table
from medkg.learning.vector_files import read_word_vectors
from medkg.loaders.herbs.core import core
from medkg.loaders.herbs.layouts import read_prescriptions, understand
from medkg.loaders.reading import Reading, Skips
from medkg.loaders.records import Hints
from medkg.qa.pairs import read_candidates, read_pairs
from medkg.tasks.adr.reading import read_posts
from medkg.tasks.depression.reading import read_timelines
from medkg.tasks.herbs.case import Circumstances
from medkg.text.dates import parse_time
from tests.saving import archive, delimited, objects, old_workbook, open_document, parquet, workbook


def graph(path):
    reading = Reading("test", Hints(), Skips())
    reading.read(path)
    return [*reading.contribution.nodes.items(), *reading.contribution.edges.items(), *reading.contribution.retractions]


def texts(path):
    return [entry.text("text") for entry in read_table(path, {"text": []}, ["text"]).entries()]


def pairs(path):
    return read_pairs(path).pairs


def candidates(path):
    return list(read_candidates(path))


def doses(path):
    prescriptions = (understand(row.herbs, core().knows) for row in read_prescriptions(path))
    return [[(item.name, item.dose and item.dose.grams()) for item in one.items] + one.unread for one in prescriptions]


def posts(path):
    return [(row.text, row.label) for row in read_posts([path], None, None, labels=True)]


def timelines(path):
    read = read_timelines(path, None, None, None, labels=True)
    return [(one.user, one.label, one.followers, [(post.text, post.time) for post in one.entries]) for one in read]


# Each reader with a table, how many things it finds there, and something that must be among them.
TABLES = {
    "triples": (graph, "head|relation|tail|weight;流行性感冒|HAS_SYMPTOM|发烧|0.5;NA|常用药品|007|12", 6, "'007'"),
    "nodes": (graph, "name|label|aliases;流行性感冒|Disease|流感, flu;NA|Check|血清钠;12|Drug|维生素", 3, "'NA'"),
    "retractions": (graph, "head|relation|tail|retract;感冒|HAS_SYMPTOM|发烧|1;高血压|AFFECTS|心脏|0", 4, "发烧"),
    "39net": (graph, "name|checklist|symptom;乙肝|肝功能 凝血酶原时间|乏力;高血压|血压|头痛", 12, "凝血酶原时间"),
    "herb rules": (graph, "herb|min_g|max_g|toxicity;附子|3|15|有毒;朱砂|0.125|0.5|有毒;甘草|2|10|无毒", 3, "0.125"),
    "brands": (graph, "generic|brand;sertraline|Zoloft;fluoxetine|Prozac, Sarafem", 2, "sarafem"),
    "hpo": (
        graph,
        "subject_id|predicate_id|source_value|translation_value;"
        "HP:1|rdfs:label|Ataxia|共济失调;HP:2|rdfs:label|Scoliosis|脊柱侧弯",
        2,
        "ataxia",
    ),
    "link": (texts, "id|text;1|没有发烧, 但是咳嗽;2|NA;3|否认高血压", 3, "'NA'"),
    "pairs": (pairs, "question|answer|label;头痛怎么办|休息, 喝水|1;头痛怎么办|喝酒|0;一天几次|3|1", 2, "'3'"),
    "candidates": (candidates, 'question|candidates;头痛怎么办|["休息", "喝酒"];感冒吃什么|["水", ""]', 2, "''"),
    "herb rows": (doses, "id|herb|dose;A|甘草|6;A|朱砂|0.125;B|茯苓|12.5;B|白术|9", 2, "('朱砂', 0.125)"),
    "prescriptions": (doses, "id|text;A|甘草6g, 海藻9g;B|茯苓12g 白术9g", 2, "('海藻', 9.0)"),
    "posts": (posts, 'id|text|label;1|"Zoloft", and a headache|1;2|NA|0;3|12|0', 3, "('12', 0)"),
    "timelines": (
        timelines,
        "user|time|text|label;007|2024-02-01 09:05:00|tired, so tired|1;007|2024-01-13 18:30:00|NA|1;"
        "12|2024-03-25 23:10:00|a good run|0",
        2,
        "2024, 1, 13, 18, 30",
    ),
}


def cells(rows, change):
    return [rows[0], *([change(cell) for cell in row] for row in rows[1:])]


def labels(rows, no, yes):
    flagged = rows[0][-1] in ("label", "retract")
    return delimited([rows[0], *([*row[:-1], (no, yes)[int(row[-1])]] if flagged else row for row in rows[1:])])


def padded(rows, *cells):
    return [*cells, *[""] * (len(rows[0]) - len(cells))]


FORMS = {
    **{
        encoding: lambda rows, encoding=encoding: delimited(rows).encode(encoding)
        for encoding in ("utf-8-sig", "gb18030", "utf-16", "utf-16-be")
    },
    **{repr(mark): lambda rows, mark=mark: delimited(rows, mark) for mark in "\t;|"},
    **{repr(end): lambda rows, end=end: delimited(rows, end=end) for end in ("\r\n", "\r", "\r\r\n")},
    "unicode text": lambda rows: delimited(rows, "\t", "\r\n").encode("utf-16"),
    "all quoted": lambda rows: delimited(rows, quoting=csv.QUOTE_ALL).rstrip(),
    "decimal commas": lambda rows: delimited(cells(rows, lambda cell: re.sub(r"^(\d+)\.", r"\1,", cell)), ";"),
    "sep line": lambda rows: "sep=^\r\n" + delimited(rows, "^"),
    "header spelling": lambda rows: delimited([[f" {name.upper()} ".replace("_", " ") for name in rows[0]], *rows[1:]]),
    "title rows": lambda rows: delimited([[rows[0][0]], ["Exported", "2024-01-05"], [], *rows]),
    "empty rows": lambda rows: delimited([[], rows[0], padded(rows), rows[1], [" "], *rows[2:], padded(rows)]),
    "empty columns": lambda rows: delimited([["", *row, "", ""] for row in rows]),
    "other order": lambda rows: delimited([row[::-1] for row in rows]),
    "joined files": lambda rows: "\ufeff" + delimited(rows[:2]) + "\ufeff" + delimited([rows[0], *rows[2:]]),
    "total row": lambda rows: delimited([*rows, [*padded(rows, "合计")[:-1], "3"]]),
    "note rows": lambda rows: delimited([*rows, [], padded(rows, "数据来源：医院"), ["Exported on 5 May"]]),
    "rule under the header": lambda rows: delimited([rows[0], ["---"] * len(rows[0]), *rows[1:], ["(3 rows)"]], "|"),
    "yes and no": lambda rows: labels(rows, "No", "YES"),
    "是否": lambda rows: labels(rows, "否", "是"),
    "true and false": lambda rows: labels(rows, "FALSE", "TRUE"),
    "1.0 and 0.0": lambda rows: labels(rows, "0.0", "1.0"),
    "gzip": lambda rows: gzip.compress(delimited(rows).encode("gb18030")),
    "json lines": lambda rows: "\r\n\r\n".join(objects(rows)),
    "json array": lambda rows: "[" + ",\n".join(objects(rows)) + "]",
    "json rows": lambda rows: json.dumps(rows, indent=1),
    "parquet": parquet,
    "xlsx": lambda rows: workbook([["notes"]], [["Title"], [], *rows, ["注：仅供参考"]], rows[:1]),
    "xls": lambda rows: old_workbook([["Title"], [], *rows]),
    "ods": lambda rows: open_document([["Title"], [], *rows]),
    "xlsx with a hidden sheet": lambda rows: workbook(rows, rows[:2], then=lambda book: book.worksheets()[1].hide()),
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    def save(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    path = tmp_path_factory.mktemp("forms") / "表 1.csv"
    return save


def rows_of(table):
    return [row.split("|") for row in TABLES[table][1].split(";")]


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("form", FORMS)
def test_a_table_in_any_form(saved, table, form):
    read, _, count, shown = TABLES[table]
    clean = read(saved(delimited(rows_of(table))))
    assert len(clean) == count and shown in repr(clean)
    assert read(saved(FORMS[form](rows_of(table)))) == clean


traditional = cache(lambda: OpenCC("s2tw"))


@pytest.mark.parametrize("table", ["nodes", "link", "pairs", "candidates"])
def test_big5(saved, table):
    text, read = traditional().convert(delimited(rows_of(table))), TABLES[table][0]
    assert read(saved(text.encode("big5"))) == read(saved(text))


OTHERS = {
    "medical.json": '{"name": "流行性感冒", "symptom": ["发烧", "咳嗽"]}\n{"name": "高血压", "symptom": ["头痛"]}\n',
    "xywy": '{\n"0": {"gaishu_info": {"name": "流行性感冒"},\n"symptom_data": {"symptoms": ["发烧", "咳嗽"]}}\n}\n',
    "pharmacopoeia": '{"herb": "甘草", "doseText": "2～10g。不宜与海藻同用", "minG": 2, "maxG": 10}\n',
    "bare triples": "流行性感冒\tHAS_SYMPTOM\t发烧\n高血压\tHAS_SYMPTOM\t头痛\n",
    "sider": "CID100000085\tcarnitine\nCID100000119\tsertraline\n",
    "lay terms": "c0018681\theadache\tSIDER\nc0018681\thead pain\tCHV\n",
}


@pytest.mark.parametrize("name", OTHERS)
@pytest.mark.parametrize(("encoding", "end"), [("utf-8-sig", "\r\n"), ("gb18030", "\r"), ("utf-16", "\n\n")])
def test_a_file_with_no_header_in_any_form(saved, name, encoding, end):
    text = OTHERS[name] if "{" in OTHERS[name] else "My export\n" + OTHERS[name].replace("\n", "\t\n") + "Total\t2\n"
    assert graph(saved(text.replace("\n", end).encode(encoding))) == graph(saved(OTHERS[name])) != []


def merged(rows):
    """The first column's first two cells as one."""
    return workbook(rows, then=lambda book: book.worksheets()[0].merge_range(1, 0, 2, 0, rows[1][0]))


def formula(value):
    return workbook(
        [["herb", "max_g"], ["附子"]], then=lambda book: book.worksheets()[0].write_formula(1, 1, "=X1", None, value)
    )


FEVER = "head,relation,tail\n感冒,HAS_SYMPTOM,发烧\n"
ALIKE = {
    "numbered columns": (graph, "0,1,2\na,R,b\nc,R,d\n", "a,R,b\nc,R,d\n"),
    "header in two languages": (graph, "头实体,关系,尾实体\n" + FEVER, FEVER),
    "subtotals": (
        doses,
        "id,herb,dose\n1,甘草,6\n1,小计,6\n2,茯苓,9\n,小计,9\n2,白术,9\n",
        "id,text\n1,甘草6g\n2,茯苓9g 白术9g\n",
    ),
    "unit in the header": (doses, "药名,剂量(mg)\n朱砂,500\n甘草,6g\n", "药名,剂量\n朱砂,0.5\n甘草,6\n"),
    "date and clock apart": (
        timelines,
        "user,date,time,text,label\nu,2024-01-06,0930,a,1\nu,2024/1/5,下午3点,b,1\n",
        "user,time,text,label\nu,2024-01-05 15:00,b,1\nu,2024-01-06 09:30,a,1\n",
    ),
    "relation last": (graph, "感冒\t发烧\tHAS_SYMPTOM\n", FEVER),
    "error for a name": (graph, FEVER + "感冒,HAS_SYMPTOM,#N/A\n", FEVER),
    "marks of direction": (graph, FEVER.replace("感冒", "\u202a感冒\u200e"), FEVER),
    "formula noise": (graph, formula(0.1 + 0.2), "herb,max_g\n附子,0.3\n"),
    "thousands": (graph, "h;r;t;weight\na;R;b;1.200,5\n", "h,r,t,weight\na,R,b,1200.5\n"),
    "pandas aliases": (graph, "name,aliases\n流感,\"['flu', 'grippe']\"\n", "name,aliases\n流感,flu|grippe\n"),
    "pandas herbs": (doses, "id,herbs\n1,\"['甘草6g', '海藻9g']\"\n", "id,text\n1,甘草6g 海藻9g\n"),
    "pandas candidates": (candidates, "q,candidates\nq,\"['a', 'b']\"\n", '{"q": "q", "candidates": ["a", "b"]}'),
    "pandas posts": (timelines, "user,posts,label\nu,\"['a', 'b']\",1\n", "user,text,label\nu,a,1\nu,b,1\n"),
    "merged cells": (pairs, merged([["q", "a"], ["头痛", "休息"], ["", "喝水"]]), "q,a\n头痛,休息\n头痛,喝水\n"),
    "keys that vary": (pairs, '{"q": "a", "a": "1"}\n{"Q": "b", "answer": "2"}', "q,a\na,1\nb,2\n"),
    "one column": (doses, "处方\n甘草6g,海藻9g\n茯苓9g,白术9g\n", "处方\n甘草6g 海藻9g\n茯苓9g 白术9g\n"),
    "doses in text": (doses, "id;text\n1;朱砂0,125g 雄黄12,5mg\n", "id,text\n1,朱砂0.125g 雄黄12.5mg\n"),
    "spaced thousands": (doses, "herb;dose;unit\n茯苓;1 200,5;mg\n", "herb,dose\n茯苓,1.2005\n"),
    "cp1252": (posts, "text,label\nI can’t sleep,1\n".encode("cp1252"), "text,label\nI can’t sleep,1\n"),
}


@pytest.mark.parametrize("case", ALIKE)
def test_other_habits(saved, case):
    read, content, clean = ALIKE[case]
    assert read(saved(content)) == read(saved(clean))


def test_bare_posts_are_not_taken_for_a_table(write):
    lines = ['"First", post', "tweet", "last"]
    assert [row.text for row in read_posts([write("a.txt", "\n".join(lines))], None, None, labels=False)] == lines


def test_a_load_reports_the_rows_that_it_passed_over(saved):
    skips = Skips()
    Reading("test", Hints(), skips).read(saved("My nodes\nname,label\n感冒,Disease\n合计,1\n"))
    assert [example.split(": ")[-1] for example in skips.summary()[0].examples] == ["My nodes", "合计 1"]


def test_a_review_says_that_a_note_below_it_was_not_read(saved):
    rows = read_prescriptions(saved("id,text\n1,甘草6g\n备注：加海藻9g\n2,茯苓9g\n"))
    assert [row.doubt for row in rows] == ["the note in line 3", ""]


def test_free_text_keeps_its_offsets_and_its_rows(saved):
    lines = [" 咳嗽\u200b ", "", "Note: it hurts", "total"]
    assert texts(saved("\n".join(json.dumps({"text": line}) for line in lines))) == lines
    assert texts(saved("text\n" + "\n".join(lines))) == list(filter(None, lines))


@pytest.mark.parametrize("dose", ["2024-06-09 00:00:00", "6月9日", "9-Jun", "6/9/2024", "1,500", "#VALUE!"])
def test_a_dose_that_a_spreadsheet_spoiled_is_reported_as_unread(saved, dose):
    [[herb, unread]] = doses(saved(workbook([["herb", "dose"], ["附子", dose]])))
    assert herb == ("附子", None) and dose[:6] in unread


REFUSED = {
    "json by column": (pairs, '{"question": {"0": "a"}, "answer": {"0": "b"}}', "expected one question"),
    "json of lists": (posts, '{"text": ["a", "b"], "label": [1, 0]}', "expected one text"),
    "1,000 g": (graph, 'herb,max_g\n附子,"1,000"\n', "line 2: a dose must be a number"),
    "error for a limit": (graph, formula("#N/A"), "row 2: a dose must be .* '#N/A'"),
    "a cross": (graph, "h,r,t,retract\na,R,b,×\n", "line 2: retract must be yes or no"),
    "foreign relation last": (graph, "".join(f"a\tb{at}\tis_a\n" for at in range(30)), "add a header"),
    "unquoted decimal comma": (doses, "herb,dose,note\n甘草,6,\n细辛,1,5,\n茯苓,9,\n", "line 3: 4 cells"),
    "rounded number": (doses, "id,herb\n2.02401E+13,甘草\n2.02401E+13,海藻\n", "line 2: a spreadsheet has rounded"),
    "rounded user": (timelines, "user,text,label\n1.23457E+17,a,1\n", "line 2: a spreadsheet has rounded"),
    "short year": (timelines, "user,time,text,label\nu,24/01/05,a,1\nu,23/12/30,b,1\n", "line 2.*year first"),
    "day or month": (timelines, "user,time,text,label\nu,1/2/2024,a,1\n", "line 2.*--day-first"),
    "NumPy's list": (candidates, "q,candidates\nq,['a' 'b']\n", "line 2: candidates must be a list"),
    "late label": (pairs, '{"q": "a", "a": "b"}\n' * 200 + '{"q": "c", "a": "d", "label": 0}', "line 1: the label"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_is_ambiguous_is_never_guessed(saved, case):
    read, content, message = REFUSED[case]
    with pytest.raises(InputError, match=message):
        read(saved(content))


@pytest.mark.parametrize(
    "written",
    [
        *("2024/1/13 15:00", "2024.01.13 15:00", "13.01.2024 15:00", "1/13/24 3:00 PM", "13-Jan-2024 15:00"),
        *(
            "2024年1月13日 下午3点",
            "2024年1月13日 星期六 15时00分00秒",
            "２０２４－０１－１３ １５：００",
            "202401131500",
        ),
        *("Sat Jan 13 23:00:00 +0800 2024", "2024-01-13 23:00 GMT+8", "1705158000", "1705158000000", "45304.625"),
    ],
)
def test_spellings_of_a_time(written):
    assert parse_time(written, written.startswith("13")) == datetime(2024, 1, 13, 15, tzinfo=UTC)


@pytest.mark.parametrize(
    ("ages", "conditions", "clear"),
    [
        (["5", "17.0", "3岁2个月", "24 months", "20天", "<18", "0,5", "5Y"], ("child",), True),
        (["18", "35岁", "70 years"], None, True),
        (["三岁", "2020-03-02", "2020", "1.2.3"], None, False),
    ],
)
def test_spellings_of_an_age(ages, conditions, clear):
    for age in ages:
        read = Circumstances().joined({"age": age})
        assert (read.conditions, not read.unclear) == (conditions, clear), age


GLOVE = "pain 0.5 -1 2\n头痛欲裂 1e-1 0 3\n"
BINARY = b"2 3\npain " + np.float32([0.5, -1, 2]).tobytes() + "\n头痛欲裂 ".encode() + np.float32([0.1, 0, 3]).tobytes()
VECTORS = {
    "glove": GLOVE + ". . . 1 1 1\n",
    "word2vec": "2 3\r\n" + GLOVE.replace("\n", " \r\n"),
    "tabs": GLOVE.replace(" ", "\t").encode("utf-8-sig"),
    "utf-16": GLOVE.encode("utf-16"),
    "gb18030": GLOVE.encode("gb18030"),
    "binary": BINARY,
    "gzip": gzip.compress(BINARY),
}


@pytest.mark.parametrize("form", VECTORS)
def test_word_vectors_in_any_form(saved, form):
    words, vectors = read_word_vectors(saved(VECTORS[form]), ["pain"])
    assert words == ["pain", "头痛欲裂"] and np.allclose(vectors, [[0.5, -1, 2], [0.1, 0, 3]])


@pytest.mark.parametrize(
    "content",
    [
        BINARY[:-4],
        b"9999999999" + BINARY[1:],
        "3 3\n" + GLOVE,
        GLOVE[:-3],
        "2 3\n" + GLOVE.replace(".", ","),
        "",
        archive({"a": GLOVE}),
    ],
    ids=range(7),
)
def test_damaged_word_vectors_are_refused(saved, content):
    with pytest.raises(InputError, match=r"damaged near word|zip archive"):
        read_word_vectors(saved(content), ["pain"])
