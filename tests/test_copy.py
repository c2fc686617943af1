"""`copy`, between the embedded store and a real Neo4j."""

import json

import numpy as np
import pytest

from medkg import InputError, StoreError, Workspace
from medkg.graph import writer
from medkg.graph.schema import NodeKey
from tests import neo4j_server
from tests.in_process import output_of
from tests.other_server import remote_login  # noqa: F401
from tests.support import TYPED, dump

FACTS = TYPED + "Disease,感冒,HAS_SYMPTOM,Symptom,咳嗽\nDisease,感冒,TREATED_WITH,Drug,布洛芬\n"
BY_HAND = """
MATCH (d:Disease {name: '感冒'})-[:HAS_SYMPTOM]->(s) SET d.reviewed = true
CREATE (bare), (two:`科 室`:`a``b` {none: [], big: 9007199254740993, `a.b`: 1.0, looks: '2020-01-02'}),
  (bare)-[:NEAR]->(two), (bare)-[:NEAR]->(two), (bare)-[:NEAR {km: 0.1}]->(bare), (d)-[:HAS_SYMPTOM]->(s),
  (d)-[:NEAR {sources: ['x']}]->(s), (d)-[:NEAR {sources: ['x']}]->(s)
"""
TYPED_VALUES = {
    "day": "date('2020-01-02')",
    "zoned": "datetime('2020-01-02T03:04:05.123456789+08:00[Asia/Shanghai]')",
    "local": "localdatetime('2020-01-02T03:04:05.000000001')",
    "time": "time('03:04:05+08:00')",
    "clock": "localtime('03:04:05')",
    "`a span`": "duration('P1M2DT3.5S')",
    "days": "[date('2020-01-02'), date('1999-12-31')]",
    "missing": "0.0 / 0.0",
    "range": "[0.5, 1.0 / 0.0]",
}


def schema(workspace):
    rows = workspace.store.read("SHOW INDEXES")
    return sorted(
        (*r["labelsOrTypes"], r["properties"], bool(r["owningConstraint"])) for r in rows if r["type"] == "RANGE"
    )


def typed(workspace):
    rows = workspace.store.read(
        "MATCH (n:Visit)-[r]->() UNWIND [n, r] AS x UNWIND keys(x) AS key "
        "RETURN key, valueType(x[key]) STARTS WITH 'LIST' AS list, "
        "[v IN [] + x[key] | [valueType(v), toString(v)]] AS v"
    )
    return sorted(map(str, rows))


@pytest.fixture
def filled(embedded, write):
    embedded.load(write("facts.csv", FACTS))
    return embedded


@pytest.fixture
def server(neo4j_uri, tmp_path):
    with Workspace(tmp_path / "back", neo4j_uri) as opened:
        yield opened


def test_there_and_back_whole(filled, server, write):
    for source, text in (("old", "旧"), ("new", "新")):
        filled.load(write(f"{source}.csv", f"name,label,aliases,description\n感冒,Disease,伤风,{text}\n"))
    filled.load(write("fixes.csv", TYPED.strip() + ",retract\nDisease,感冒,TREATED_WITH,Drug,布洛芬,yes\n"))
    writer.set_vectors(filled.store, [NodeKey("Disease", "感冒")], np.array([[0.1234567890123456, 1.0, -1e-30]]))
    filled.cypher(BY_HAND, write=True)
    filled.cypher("CREATE INDEX FOR (n:Symptom) ON (n.name_en)", write=True)
    before, revision = dump(filled), filled.store.revision()

    report = filled.copy(server.uri)
    assert (report.nodes, report.edges, report.left_out) == (5, 7, [])
    assert filled.store.revision() == revision
    assert dump(server) == before and schema(server) == schema(filled)
    search = "CALL db.index.vector.queryNodes('embedding_Disease', 1, [0.1, 1.0, 0.0]) YIELD node RETURN node.name AS n"
    assert server.cypher(search) == [{"n": "感冒"}]

    server.cypher("CREATE FULLTEXT INDEX words FOR (n:Disease) ON EACH [n.name]", write=True)
    done = output_of("--home", server.home.root, "--graph", server.uri, "copy", "--to", "embedded", "--json")
    left_out = ["the fulltext index 'words' on Disease(name)"]
    assert json.loads(done) == {"nodes": 5, "edges": 7, "left_out": left_out}
    back = Workspace(server.home.root, "")
    assert dump(back) == before and schema(back) == schema(filled)

    for workspace in (filled, back):
        workspace.unload("new")
        workspace.unload("fixes")
    assert dump(back) == dump(filled) and back.ask("伤风吃什么药").facts[0].tail == "布洛芬"


def test_values_that_json_cannot_carry_keep_their_types(embedded, server):
    values = "{" + ", ".join(f"{key}: {value}" for key, value in TYPED_VALUES.items()) + "}"
    embedded.cypher(f"CREATE (:Visit {values})-[:AT {values}]->(:Place)", write=True)
    embedded.copy(server.uri)
    server.copy("embedded")
    assert len(typed(embedded)) == 2 * len(TYPED_VALUES)
    assert typed(embedded) == typed(server) == typed(Workspace(server.home.root, ""))


def test_what_a_copy_would_change_is_refused_before_anything_is_written(server):
    target = Workspace(server.home.root, "")
    revision = target.store.revision()
    server.cypher("CREATE CONSTRAINT FOR (n:Bed) REQUIRE n.code IS UNIQUE", write=True)
    for pattern, message in {
        "(:Place {name: '协和', at: point({x: 1, y: 2})})": r"'at' of the node \(Place 协和\) holds a point",
        "()-[:R {`@type`: 1}]->()": "'@type' of an edge",
        "(:Same)-[:Same]->()": "both a label and a relation",
        f"(:{'长' * 12}:{'名' * 12})": "too long",
        "(:`a,b`)": "cannot contain",
        "(:Bed {code: 5}), (:Bed {code: '5'})": "both read 5",
    }.items():
        neo4j_server.run(server.uri, "MATCH (n) DETACH DELETE n", f"CREATE {pattern}")
        with pytest.raises(InputError, match=message):
            server.copy("embedded")
    assert target.store.revision() == revision


def test_what_only_the_embedded_engine_holds_is_refused(embedded, server):
    embedded.cypher("CREATE (:Note {mixed: [1, 'a']})", write=True)
    with pytest.raises(InputError, match=r"'mixed' .* a mixed list"):
        embedded.copy(server.uri)
    embedded.cypher("MATCH (n:Note) SET n.mixed = 1", write=True)
    embedded.cypher("CREATE CONSTRAINT needed FOR (n:Note) REQUIRE n.mixed IS NOT NULL", write=True)
    with pytest.raises(InputError, match="drop the node property existence constraint 'needed'"):
        embedded.copy(server.uri)
    assert dump(server) == ([], []) and not schema(server)


def test_the_wrong_target_is_refused(filled, server, write):
    with pytest.raises(InputError, match="graph is empty"):
        server.copy("embedded")
    server.load(write("other.csv", FACTS.replace("感冒", "肺炎")))
    before = dump(server)
    for workspace, to, message in (
        (filled, server.uri, "holds other data"),
        (filled, "embedded", "is the source"),
        (server, server.uri.replace("bolt:", "neo4j:"), "is the source"),
        (filled, "backup.db", "or to `embedded`"),
    ):
        with pytest.raises((InputError, StoreError), match=message):
            workspace.copy(to)
    assert dump(server) == before
    server.unload("other")
    filled.copy(server.uri)
    assert dump(server) == dump(filled)


def stop_at(wanted):
    def progress(stage, done, total):
        if stage == wanted:
            raise KeyboardInterrupt

    return progress


@pytest.mark.parametrize("to_embedded", [False, True])
def test_a_stopped_copy_is_never_used_and_can_be_repeated(embedded, server, write, to_embedded):
    source, target = (server, Workspace(server.home.root, "")) if to_embedded else (embedded, server)
    to, facts = target.uri or "embedded", write("facts.csv", FACTS)
    source.load(facts)
    for stage in ("Copying properties", "Erasing an unfinished copy"):
        source.progress = stop_at(stage)
        with pytest.raises(KeyboardInterrupt):
            source.copy(to)
        for use in (
            target.stats,
            lambda: target.ask("感冒"),
            lambda: target.load(facts),
            lambda: target.cypher("RETURN 1"),
        ):
            with pytest.raises(StoreError, match="unfinished copy"):
                use()
    source.progress = stop_at(None)
    target.store.write("CREATE (:Theirs)")
    with pytest.raises(StoreError, match="holds other data"):
        source.copy(to)
    target.store.write("MATCH (n:Theirs) DELETE n")
    source.copy(to)
    assert dump(target) == dump(source) and target.stats() == source.stats()


def test_a_later_copy_stops_an_earlier_one(filled, server):
    def progress(stage, done, total):
        if stage == "Copying edges":
            Workspace(filled.home.root, "").copy(server.uri)

    filled.progress = progress
    with pytest.raises(StoreError, match="another copy"):
        filled.copy(server.uri)
    assert dump(server) == dump(filled)


def test_half_a_load_is_not_copied(embedded, server, write):
    embedded.progress = stop_at("Adding nodes")
    with pytest.raises(KeyboardInterrupt):
        embedded.load(write("facts.csv", FACTS))
    with pytest.raises(StoreError, match="a load into this graph"):
        embedded.copy(server.uri)
