"""Another Neo4j as a source, and py2neo subgraphs in and out."""

import datetime
import json
import subprocess
import sys
from collections import defaultdict

import py2neo
import pytest

from medkg import InputError, StoreError, Workspace
from medkg.files.documents import read_documents
from medkg.workspace.remote import Remote
from tests import neo4j_server
from tests.in_process import output_of
from tests.other_server import refusing_logins, remote_login  # noqa: F401
from tests.support import TYPED, dump, edges, node, skipped
from tests.test_docs import examples

KEPT = ("name", "desc", "prevent", "cause", "easy_get", "cure_lasttime", "cure_department", "cure_way", "cured_prob")
LISTS = {
    "symptom": ("has_symptom", "Symptom"),
    "acompany": ("acompany_with", "Disease"),
    "check": ("need_check", "Check"),
    "common_drug": ("common_drug", "Drug"),
    "recommand_drug": ("recommand_drug", "Drug"),
    "do_eat": ("do_eat", "Food"),
    "not_eat": ("no_eat", "Food"),
    "recommand_eat": ("recommand_eat", "Food"),
}


def fill_the_common_way(uri, records):
    """A node a record, and edges between whatever nodes have the names, so that a repeated record doubles them."""
    pairs = defaultdict(set)
    for record in records:
        for key, (relation, label) in LISTS.items():
            pairs["Disease", relation, label].update((record["name"], tail) for tail in record.get(key, ()))
        *upper, lower = record["cure_department"]
        pairs["Disease", "belongs_to", "Department"].add((record["name"], lower))
        pairs["Department", "belongs_to", "Department"].update((lower, name) for name in upper)
        products = (product.removesuffix(")").split("(") for product in record["drug_detail"])
        pairs["Producer", "drugs_of", "Drug"].update(map(tuple, products))
    names = defaultdict(set)
    for (head, relation, tail), group in pairs.items():
        names[head].update(pair[0] for pair in group)
        names[tail].update(pair[1] for pair in group if relation != "drugs_of")
    del names["Disease"]
    with neo4j_server.driver(uri) as client:
        run = client.execute_query
        run(
            "UNWIND $rows AS row CREATE (n:Disease) SET n = row",
            rows=[{k: r.get(k, "") for k in KEPT} for r in records],
        )
        for label, group in names.items():
            run(f"UNWIND $rows AS name CREATE (:{label} {{name: name}})", rows=sorted(group))
        rows = run("MATCH (n) RETURN labels(n)[0], n.name, collect(elementId(n))").records
        ids = {(label, name): found for label, name, found in rows}
        for (head, relation, tail), group in pairs.items():
            run(
                "UNWIND $rows AS row MATCH (a) WHERE elementId(a) = row[0] MATCH (b) WHERE elementId(b) = row[1] "
                f"CREATE (a)-[:{relation} {{name: '中文名'}}]->(b)",
                rows=[[a, b] for one, other in group for a in ids[head, one] for b in ids.get((tail, other), ())],
            )


def what_survives(records):
    """The records without what that way loses: four texts, unknown complications and drugs, and nested brackets."""
    diseases = {record["name"] for record in records}
    drugs = {drug for record in records for key in ("common_drug", "recommand_drug") for drug in record.get(key, ())}
    for record in records:
        products = [x for x in record["drug_detail"] if x.count("(") == 1 and x.split("(")[1][:-1] in drugs]
        complications = [name for name in record.get("acompany", ()) if name in diseases]
        yield {k: record[k] for k in (*KEPT, *LISTS) if k in record} | {
            "acompany": complications,
            "drug_detail": products,
        }


def test_a_neo4j_made_from_medical_json_gives_the_graph_of_the_file(data, neo4j_uri, embedded, write, tmp_path):
    real = [record for _, record in read_documents(data / "kg" / "medical_json" / "hepatopathy.json")[0].values][:25]
    records = list(what_survives([*real, real[0] | {"desc": "后来的描述", "symptom": ["发热", "皮肤..."]}]))
    fill_the_common_way(neo4j_uri, records)
    with Workspace(tmp_path / "theirs", neo4j_uri) as theirs:
        revision = theirs.store.revision()
        report = embedded.load(neo4j_uri.replace("bolt:", "neo4j:"), source="medical")
        assert theirs.store.revision() == revision

    from_file = Workspace(tmp_path / "file", "")
    from_file.load(write("medical.json", "\n".join(map(json.dumps, records))))
    assert dump(embedded) == dump(from_file)
    assert len(embedded.stats().edges) == 10 and report.sources == {"medical": ["neo4j"]}
    assert node(embedded, real[0]["name"])["description"] == "后来的描述"
    assert skipped(report)["edge", "the name is cut short with ..."]


def test_other_labels_types_and_properties_are_kept(neo4j_uri, embedded):
    neo4j_server.run(
        neo4j_uri,
        """CREATE (d:Disease {name: ' 痛风 ', desc: '', icd: 'M10', aliases: '帝王病|富贵病', sources: 'theirs'}),
        (d)-[:has_symptom {name: '症状', weight: 0.5}]->(:Symptom {name: '关节痛'}), (:Symptom {name: '孤立'}),
        (d)-[:belongs_to]->(:Department {name: '风湿科'})-[:belongs_to]->(:Department {name: '内科'}),
        (g:Gene:Protein {name: 'ABCG2', since: date('2009-06-01'), score: 0.0 / 0.0, exons: [1, 16]}),
        (g)-[:RAISES {name: '升高', p: 2}]->(d), (g)-[:has_symptom]->({name: 7}), (g)-[:NOTED]->(:Note)""",
    )
    report = json.loads(output_of("--home", embedded.home.root, "load", neo4j_uri, "--json"))
    [name] = report["sources"]
    assert name.startswith(neo4j_uri.split("//")[1])
    given = {"sources": [name]}
    assert node(embedded, "痛风") == {
        "_labels": ["Disease"],
        "name": "痛风",
        "icd": "M10",
        "aliases": ["富贵病", "帝王病"],
        **given,
    }
    gene = {"_labels": ["Gene"], "name": "ABCG2", "other_labels": ["Protein"], "since": "2009-06-01", "exons": [1, 16]}
    assert node(embedded, "ABCG2") == gene | given
    assert node(embedded, "7")["_labels"] == ["Entity"] and node(embedded, "孤立")
    assert edges(embedded).keys() == {
        ("痛风", "HAS_SYMPTOM", "关节痛"), ("痛风", "IN_DEPARTMENT", "风湿科"), ("痛风", "IN_DEPARTMENT", "内科"),
        ("ABCG2", "RAISES", "痛风"), ("ABCG2", "has_symptom", "7"),
    }  # fmt: skip
    query = "MATCH ()-[a:RAISES]->()-[b:HAS_SYMPTOM]->() RETURN properties(a) AS a, properties(b) AS b"
    assert embedded.cypher(query) == [{"a": {"relation_name": "升高", "p": 2, **given}, "b": {"weight": 0.5, **given}}]
    assert {"node", "edge", "property"} == {item["what"] for item in report["skipped"]}
    embedded.unload(neo4j_uri)
    assert not embedded.stats().nodes


def test_sources_that_cannot_be_loaded(neo4j_uri, embedded, tmp_path):
    with pytest.raises(InputError, match="is empty"):
        embedded.load(neo4j_uri)
    neo4j_server.run(neo4j_uri, "CREATE (:Paper {title: '论痛风'})")
    with pytest.raises(InputError, match="--column name=PROPERTY"):
        embedded.load(neo4j_uri)
    assert embedded.load(neo4j_uri, columns={"name": "title"}).added.nodes == 1
    with Workspace(tmp_path / "own", neo4j_uri) as own, pytest.raises(InputError, match="only read"):
        own.load(neo4j_uri)


@pytest.mark.parametrize("verb", ["load", "copy"])
def test_another_server_gets_only_its_own_password(tmp_path, monkeypatch, verb):
    monkeypatch.setenv("NEO4J_PASSWORD", "workspace-secret")
    monkeypatch.delenv("MEDKG_REMOTE_PASSWORD")
    call, messages = getattr(Workspace(tmp_path, ""), verb), []

    def refused(uri, **options):
        with pytest.raises((InputError, StoreError), match="MEDKG_REMOTE_PASSWORD") as caught:
            call(uri, **options)
        messages.append(str(caught.value))

    with refusing_logins() as (uri, logins):
        for written in (uri.replace("//", "//me:uri-secret@"), f"{uri}?password=uri-secret"):
            refused(written)
        assert not logins
        refused(uri)
        monkeypatch.setenv("MEDKG_REMOTE_PASSWORD", "remote-secret")
        refused(uri)
        refused(uri, remote=Remote("reader", "given-secret"))
    secrets = [[word for word in (b"workspace", b"remote", b"given") if word + b"-secret" in login] for login in logins]
    assert secrets == [[], [b"remote"], [b"given"]] and b"reader" in logins[2]
    assert "secret" not in "".join(messages) + repr(Remote(password="secret"))


def test_subgraphs_in_and_out(workspace, write):
    gout = py2neo.Node("Disease", name="痛风", desc="尿酸过高", seen=datetime.date(2020, 1, 2))
    pain, twin = py2neo.Node("Symptom", name="关节痛"), py2neo.Node("Symptom", name="痛风")
    given = py2neo.Relationship(gout, "has_symptom", pain, name="症状") | twin
    given |= py2neo.Relationship(py2neo.Node("Gene", name="ABCG2"), "RAISES", gout, weight=0.5)
    assert workspace.load(given, source="mine").sources == {"mine": ["py2neo"]}
    workspace.load(write("more.csv", TYPED + "Disease,关节炎,HAS_SYMPTOM,Symptom,关节痛\n"))

    near = workspace.subgraph("痛风", label="Disease")
    assert isinstance(near, py2neo.Subgraph)
    assert {(r.start_node["name"], type(r).__name__, r.end_node["name"], r["weight"]) for r in near.relationships} == {
        ("痛风", "HAS_SYMPTOM", "关节痛", None),
        ("ABCG2", "RAISES", "痛风", 0.5),
    }
    [centre] = (dict(found) for found in near.nodes if found.has_label("Disease"))
    assert centre == {"name": "痛风", "description": "尿酸过高", "seen": "2020-01-02", "sources": ["mine"]}
    assert [len(workspace.subgraph("关节炎", hops=hops).nodes) for hops in (0, 1, 2, 10**9)] == [1, 2, 3, 4]
    again = workspace.load(near)
    assert (again.added.nodes, again.added.edges, again.merged.edges) == (0, 0, 2)
    for name, options, message in (
        ("痛风", {}, "Disease, Symptom"),
        ("无", {}, "no node"),
        ("关节痛", {"limit": 2}, "more than 2"),
    ):
        with pytest.raises(InputError, match=message):
            workspace.subgraph(name, **options)
    with pytest.raises(InputError, match="cannot load a list"):
        workspace.load(["a.csv"])


def test_the_core_works_without_py2neo(tmp_path):
    code = (
        "import sys; sys.modules['py2neo'] = None; import medkg.cli, medkg.workspace.loading;"
        "from medkg.workspace.subgraphs import neighbourhood; neighbourhood(None, 'x', None, 1, 1)"
    )
    assert (
        'pip install "medkg[py2neo]"'
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr.splitlines()[-1]
    )


def test_the_manuals_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(*examples("moving-graphs.md", "python"), names)
    assert [edge["sources"] for edge in names["near"].relationships] == [["clinic"]]
