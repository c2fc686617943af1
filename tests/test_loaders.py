import json

import pytest
from PIL import Image

from medkg import InputError, Workspace
from medkg.loaders import STARTER_SOURCE
from tests.saving import workbook
from tests.support import TYPED, dump, edges, node, skipped

ROWS = "Disease,流感,HAS_SYMPTOM,Symptom,发烧\nDisease,流感,TREATED_WITH,Drug,奥司他韦\n"
BARE = "流感,HAS_SYMPTOM,发烧\n流感,TREATED_WITH,奥司他韦\n"


@pytest.mark.parametrize(
    "content",
    [
        TYPED + ROWS,
        (TYPED + ROWS).encode("utf-8-sig"),
        (TYPED + ROWS).encode("gb18030"),
        (TYPED + ROWS).encode("utf-16"),
        (TYPED + ROWS).lower(),
        ROWS,
        "流感,Disease,HAS_SYMPTOM,发烧,Symptom\n流感,Disease,TREATED_WITH,奥司他韦,Drug\n",
        BARE,
        BARE.lower(),
        "我的三元组\n\n" + BARE,
        "Subject,Predicate,Object\n" + BARE,
        "头实体,关系,尾实体\n" + BARE,
        "疾病,关系,内容\n" + BARE,
        "\n".join(json.dumps(line.split(",")) for line in BARE.split()),
        workbook([line.split(",") for line in BARE.split()]),
    ],
    ids=range(15),
)
def test_triples_with_or_without_types_and_header(embedded, write, content):
    embedded.load(write("t", content))
    assert edges(embedded) == {("流感", "HAS_SYMPTOM", "发烧"): ["t"], ("流感", "TREATED_WITH", "奥司他韦"): ["t"]}
    assert embedded.stats().nodes == {"Disease": 1, "Drug": 1, "Symptom": 1}


def test_invisible_differences_make_no_second_node(embedded, write):
    embedded.load(write("t.csv", "head;relation;tail;weight\nCafé x;R;a;0,5\nCafe\u0301\u00a0x\u200b;R;b;２\n"))
    assert embedded.cypher("MATCH ({name: 'Café x'})-[r]->() RETURN sum(r.weight) AS total") == [{"total": 2.5}]


def test_foreign_relations_are_kept_as_written(embedded, write):
    embedded.load(write("t.csv", "a,treated_by,b\nb,treats_inverse,a\na,HAS_SYMPTOM,c\n"))
    assert embedded.stats().edges == {"HAS_SYMPTOM": 1, "treated_by": 1, "treats_inverse": 1}
    assert embedded.stats().nodes == {"Disease": 1, "Entity": 1, "Symptom": 1}


def test_columns_and_labels_can_be_named(embedded, write):
    file = write("t.csv", "药,作用,对象,出处\n甲,相反,乙,书\n")
    embedded.load(file, columns={"head": "药", "relation": "作用", "tail": "对象"}, label="herb")
    assert embedded.cypher("MATCH (:Herb)-[r:相反]->(:Herb) RETURN r.出处 AS book") == [{"book": "书"}]


def test_a_node_table(embedded, write):
    table = '类型,名称,别名,描述,ICD Code,sources\ndisease,流感,"flu,流行性感冒",急性,J11,x\n'
    table += 'Drug,甲,"2,4-D|乙, 丙",,,\n,,lost,,,\n'
    report = embedded.load(write("n.csv", table))
    flu = {"name": "流感", "aliases": ["flu", "流行性感冒"], "description": "急性", "icd_code": "J11"}
    assert node(embedded, "流感") == flu | {"sources": ["n"], "_labels": ["Disease"]}
    assert node(embedded, "甲")["aliases"] == ["2,4-D", "乙, 丙"]
    assert {what for what, _ in skipped(report)} == {"row", "column"}


def test_every_sheet_of_a_workbook_is_loaded_or_reported(embedded, write):
    sheets = [["name", "label"], ["甲", "Drug"]], [["head", "relation", "tail"], ["a", "R", "b"]], [["notes"]]
    report = embedded.load(write("book.xlsx", workbook(*sheets)))
    assert embedded.stats().nodes == {"Drug": 1, "Entity": 2}
    assert skipped(report) == {("file", "in no known format"): 1}


def test_medical_json(embedded, write):
    record = {
        "name": "甲病",
        "symptom": ["咳嗽", "很长的症...", "咳嗽"],
        "acompany": ["甲病"],
        "check": None,
        "get_way": "飞沫",
    }
    record |= {"not_eat": "酒", "drug_detail": ["某厂乙片(II)(乙片(II))"], "cause": "暂无相关资料"}
    report = embedded.load(write("medical.json", json.dumps(record) + '\n{"name": "丙病"}\n{"desc": "无名"}'))
    assert set(edges(embedded)) == {
        ("甲病", "HAS_SYMPTOM", "咳嗽"),
        ("甲病", "SHOULD_AVOID", "酒"),
        ("某厂", "PRODUCES", "乙片(II)"),
    }
    assert node(embedded, "甲病").keys() == {"name", "transmission", "sources", "_labels"}
    assert sum(skipped(report).values()) == 4


def test_the_39net_table(embedded, write):
    header = "name,alias,part,checklist,symptom,treatment,drug,,\n"
    rows = '乙肝,"乙型肝炎，HB",肝,乙肝病毒学指标 凝血酶原时间 [详细],'
    rows += "乏力 [详细],药物治疗、手术治疗...,注射用某某... [详细],,\n"
    report = embedded.load(write("disease.csv", header + rows + "3天,,,,,,,错位,\n", "gb18030"))
    assert {tail for _, _, tail in edges(embedded)} == {
        "肝",
        "乙肝病毒学指标",
        "凝血酶原时间",
        "乏力",
        "药物治疗",
        "手术治疗",
    }
    assert node(embedded, "乙肝")["aliases"] == ["HB", "乙型肝炎"]
    assert skipped(report) == {
        ("edge", "the name is cut short with ..."): 1,
        ("row", "its cells are out of their columns"): 1,
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("head,relation,tail\na,R,b\na,R\n", "line 3: expected one tail"),
        ("a,R,b\nc,R,d\na,R,b,c\n", "line 3: 4 cells"),
        ("head,relation,tail,weight\na,R,b,heavy\n", "line 2: weight must be a number"),
        ("head,relation,tail,retract\na,R,b,maybe\n", "line 2: retract must be yes or no"),
        (f"head,relation,tail\na,R,{'b' * 1001}\n", "line 2: a name has 1,001 characters"),
        ('{"name": "a", "symptom": []}\n{"name": "b", "symptom": [{"x": 1}]}', "line 2: symptom must be a list"),
        ('{\n"0": {"gaishu_info": {"name": "a"}},\n"1": {"gaishu_info": 5}\n}', "line 3: expected a JSON object"),
        (
            "head_type,head,relation,tail_type,weight\nDrug,a,R,Drug,1\n",
            "line 1: the header has no column for the tail",
        ),
        ('head,relation,tail,weight\na,R,b,"1,500"\n', "line 2: weight must be a number"),
        ("head,relation,tail\n", "no usable rows"),
        ("head,relation,tail\n,,b\n", "no usable rows"),
        ("", "no usable rows"),
        ("just some words\n", "no usable rows"),
        ("drug,dose,unit\na,5,mg\nb,10,mg\n", "no usable rows"),
    ],
    ids=range(14),
)
def test_a_malformed_file_changes_nothing(embedded, write, content, message):
    embedded.load(write("old.csv", ROWS))
    before = dump(embedded)
    with pytest.raises(InputError, match=f"bad.txt.*{message}"):
        embedded.load(write("good.csv", "a,R,b\n"), write("bad.txt", content), source="old", replace=True)
    assert dump(embedded) == before


def picture(path, colour):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (32, 32), colour).save(path)


def test_images_attach_by_name_and_unmatched_ones_later(workspace, write, tmp_path):
    photos = tmp_path / "photos"
    for name, colour in {
        "梨/1.jpg": "green",
        "梨/2.JPG": "yellow",
        "人参.png": "red",
        "Herb/山药/1.png": "blue",
    }.items():
        picture(photos / name, colour)
    write("photos/梨/3.jpg", (photos / "梨/1.jpg").read_bytes()[:-200])
    write("photos/梨/Thumbs.db", "litter")
    report = workspace.load(photos, write("n.csv", "label,name\nFood,梨\nFood,山药\nHerb,山药\n"))
    assert report.added.images == 3 and sorted(skipped(report).values()) == [1, 1]
    assert any("人参.png" in example for item in report.skipped for example in item.examples)
    assert workspace.cypher("MATCH (n:Food {name: '山药'}) RETURN n.images AS images") == [{"images": None}]

    workspace.load(write("more.csv", "label,name\nHerb,人参\n"))
    assert workspace.load(photos).added.images == 1
    [stored] = node(workspace, "人参")["images"]
    assert (workspace.home.images / stored).read_bytes() == (photos / "人参.png").read_bytes()
    workspace.unload("photos")
    assert "images" not in node(workspace, "梨")


def test_the_starter_pack(starter):
    counts = starter.stats().nodes
    assert counts["Disease"] >= 80 and list(starter.sources()) == [STARTER_SOURCE]
    assert starter.cypher("MATCH (n) WHERE n.name IS NOT NULL AND n.name_en IS NULL RETURN n.name") == []
    for relation in ("HAS_SYMPTOM", "NEEDS_CHECK", "IN_DEPARTMENT", "AFFECTS"):
        query = f"MATCH (d:Disease)-[:{relation}]->() RETURN count(DISTINCT d) AS n"
        assert starter.cypher(query) == [{"n": counts["Disease"]}]
    lexicon = starter.linker().lexicon
    assert [spelling for spelling in lexicon.spellings() if lexicon.look_up(spelling).ambiguous] == []


@pytest.mark.parametrize(
    ("path", "format", "nodes", "least_edges"),
    [
        ("medical_json", "medical-json", 3000, 12_000),
        ("39net", "39net", 20_000, 140_000),
        ("triples", "triples", 3000, 79_000),
    ],
)
def test_real_files_are_recognised(data, tmp_path, path, format, nodes, least_edges):
    report = Workspace(tmp_path, "").load(data / "kg" / path, dry_run=True)
    assert report.sources == {path: [format]}
    assert report.added.nodes > nodes and report.added.edges > least_edges
