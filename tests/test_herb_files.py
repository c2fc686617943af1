"""Files of prescriptions: their layouts, loading them into the graph, and reviews as tables."""

import json

import polars as pl
import pytest

from medkg import InputError
from medkg.files.documents import read_documents
from medkg.files.writing import write_table
from tests.support import cli

LAYOUTS = {
    "text.csv": 'id,处方\nA,"甘草6g, 海藻9g"\nB,茯苓12g 白术9g\n',
    "long.csv": "一月处方\nid,处方号,药名,剂量,单位,备注\n"
    "1,A,甘草,6,g,\n2,B,茯苓,12,克,自备\n3,,白术,9.0,,\n4,A,海藻,9000,mg,\n",
    "wide.tsv": "编号\t中药1\t中药2\t中药3\nA\t甘草6\t海藻9\t\nB\t茯苓12\t\t白术9\n",
    "paired.csv": "id;药名1;剂量1;药名2;剂量2\nA;甘草;6,0;海藻;9\nB;茯苓;12;白术;9\n",
    "matrix.csv": "id,姓名,甘草,海藻,茯苓,白术\nA,某甲,6,9,0,0\nB,某乙,,,12,9\n",
    "lists.jsonl": '{"id": "A", "herbs": ["甘草6g", "海藻 9"]}\n'
    '{"id": "B", "herbs": [{"name": "茯苓", "grams": 12}, {"name": "白术", "dose": "9克"}]}\n',
    "lines.txt": "甘草6g，海藻9g\n\n茯苓12g，白术9g\n",
}


def summary(reviews):
    return [([(herb.name, herb.grams) for herb in review.herbs], review.severity) for review in reviews]


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_gives_the_same_reviews(embedded, write, name):
    reviews = list(embedded.herbs.review_file(write(name, LAYOUTS[name], "utf-16" if "tsv" in name else "utf-8")))
    assert summary(reviews) == [([("甘草", 6), ("海藻", 9)], "high"), ([("茯苓", 12), ("白术", 9)], None)]
    assert [review.id for review in reviews] == ([None, None] if name == "lines.txt" else ["A", "B"])
    assert ("other lines" in reviews[0].verdict) == (name == "lines.txt")


def test_a_herb_a_line_is_one_prescription(embedded, write):
    for name, text in (("a.txt", "甘草 6g\n茯苓 9g\n海藻 9g\n"), ("b.csv", "药名,剂量\n甘草,6\n茯苓,9\n海藻,9\n")):
        assert summary(embedded.herbs.review_file(write(name, text))) == [
            ([("甘草", 6), ("茯苓", 9), ("海藻", 9)], "high")
        ]


def test_no_row_or_column_goes_missing_in_silence(embedded, write):
    rows = write("a.jsonl", '{"text": "甘草"}\n{"text": ""}\n{"text": "茯苓"}\n')
    assert [review.severity for review in embedded.herbs.review_file(rows)] == [None, "high", None]
    [review] = embedded.herbs.review_file(write("c.csv", "药名,剂量\n茯苓,1.20E+03\n甘草,n/a\n附子,10g先煎\n"))
    assert [herb.grams for herb in review.herbs] == [1200, None, 10] and review.unread == ["《n/a》"]
    [review] = embedded.herbs.review_file(write("b.csv", "中药1,中药2,加减\n甘草,茯苓,加海藻\n"))
    assert "the column 加减" in review.verdict


def test_rows_bring_their_patient_and_a_bad_row_stops_nothing(embedded, write):
    rows = [
        "处方号,年龄,特殊人群,过敏史,剂型,处方",
        "1,30,孕妇,,,莪术6g",
        "2,5岁,,无,,罂粟壳3g",
        "3,,不详,茯苓,丸剂,茯苓90g",
    ]
    rows += ["4,,,,,", "5,,,,," + "甘草6g" * 200]
    reviews = list(embedded.herbs.review_file(write("a.csv", "\n".join(rows))))
    assert [review.findings[0].kind for review in reviews] == ["patient", "patient", "allergy", "unknown", "unknown"]
    assert reviews[2].form == "pill" and "不详" in reviews[2].verdict and "at most 150 herbs" in reviews[4].verdict


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a,b\n1,2\n", "no prescriptions found"),
        ("text\n", "no prescriptions found"),
        ("就诊号,药名,剂量\n1,甘草,6\n1,海藻,9\n", "--column id=就诊号"),
        ("id,药名,剂量\n1,甘草,6\n2,海藻,9\n3,茯苓,9\n", "every row has another id"),
    ],
)
def test_a_file_that_cannot_be_grouped_is_refused(embedded, write, content, cause):
    with pytest.raises(InputError, match=cause):
        embedded.herbs.review_file(write("a.csv", content))


def test_a_workbook_in_and_tables_out(tmp_path):
    frame = pl.DataFrame(
        {"就诊号": ["=1+1", "=1+1", "B"], "饮片名称": ["炙草", "海藻", "茯苓"], "用量(g)": [6.0, 9.0, 9.0]}
    )
    write_table(frame, tmp_path / "in.xlsx")
    review = "--home", tmp_path / "home", "herbs", "review", "--file", tmp_path / "in.xlsx", "--column", "id=就诊号"
    lines = cli(*review, "--json", "--output", tmp_path / "out.xlsx").stdout.splitlines()
    assert [json.loads(line)["severity"] for line in lines] == ["high", None]
    assert "1 high" in cli(*review, "--output", tmp_path / "out.csv").stdout
    for name, first in (("out.xlsx", "=1+1"), ("out.csv", "'=1+1")):
        _, one, two = (row.cells for row in read_documents(tmp_path / name)[0].rows)
        assert one[:6] == [first, "2", "high", "incompatible", "炙草、海藻", "炙甘草、海藻"] and two[0] == "B"
    assert [path.name for path in (tmp_path / "home").iterdir() if path.name[0] != "."] == ["workspace.json"]


def test_loading_prescriptions_counts_pairs_and_symptoms(workspace, write):
    write("p/a.txt", "咳嗽 头痛\t麻黄 杏仁 甘草\n\t麻黄 甘草\n咳嗽\t苦杏仁 麻黄\n")
    folder = write("p/b.jsonl", '{"text": "炙麻黄6g 甘草3g 木桶3g"}\n').parent
    query = "MATCH (a:Herb)-[r]->(b) RETURN a.name + ' ' + type(r) + ' ' + b.name AS edge, r.weight AS weight"
    for _ in range(2):
        workspace.load(folder)
        weights = {row["edge"]: row["weight"] for row in workspace.cypher(query)}
        assert (weights["甘草 CO_OCCURS_WITH 麻黄"], weights["苦杏仁 PRESCRIBED_FOR 咳嗽"], len(weights)) == (3, 2, 9)


def test_other_tables_that_name_herbs_keep_their_format(embedded, write):
    triples = write("t.csv", "head,relation,tail,text\n甘草,反,海藻,甘草 海藻 甘遂\n")
    drugs = write("d.csv", "name,toxicity\n对乙酰氨基酚,hepatic\n")
    assert embedded.load(triples, drugs, dry_run=True).sources == {"t": ["triples"], "d": ["nodes"]}


def test_the_starter_pack_has_formulas(starter):
    rows = starter.cypher("MATCH (:Formula {name: '麻黄汤'})-[r:HAS_INGREDIENT]->(h) RETURN h.name AS h, r.dose AS d")
    assert {row["h"]: row["d"] for row in rows} == {"麻黄": "9g", "桂枝": "6g", "苦杏仁": "6g", "炙甘草": "3g"}
