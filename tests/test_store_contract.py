"""What both stores must do alike."""

import os
import subprocess
import sys
import threading
import time

import pytest

from medkg import InputError, StoreError, StoreUnavailableError, Workspace
from medkg.graph import writer
from tests import neo4j_server
from tests.support import TYPED, cli, dump, edges, node

FLU = TYPED + "Disease,流感,HAS_SYMPTOM,Symptom,发烧\n"


def test_values_come_back_as_they_went(workspace):
    values = {"text": "a'\"\\`$x\n😀", "id": "#1:0", "date": "2020-01-01", "big": 2**40, "real": 0.1234567890123}
    values |= {"flag": True, "list": ["1", "二"], "reals": [0.1, 0.2]}
    workspace.cypher("CREATE (n:Thing) SET n += $values", {"values": values}, write=True)
    assert workspace.cypher("MATCH (n:Thing) RETURN n") == [{"n": values | {"_labels": ["Thing"]}}]


def test_nodes_edges_paths_and_dates_are_json(workspace, write):
    workspace.load(write("a.csv", FLU))
    [row] = workspace.cypher("MATCH p = (a)-[r]->() RETURN p, [r] AS rs, {k: a} AS m, date('2020-01-02') AS d")
    flu = {"name": "流感", "sources": ["a"], "_labels": ["Disease"]}
    edge, fever = {"sources": ["a"], "_type": "HAS_SYMPTOM"}, {"name": "发烧", "sources": ["a"], "_labels": ["Symptom"]}
    edge |= {"_head": {"label": "Disease", "name": "流感"}, "_tail": {"label": "Symptom", "name": "发烧"}}
    assert workspace.cypher("MATCH ()-[r]->() RETURN r") == [{"r": edge}]
    assert row == {"p": [flu, edge, fever], "rs": [edge], "m": {"k": flu}, "d": "2020-01-02"}


@pytest.mark.parametrize(
    "query",
    [
        "CREATE (:Disease {name: 'x'})",
        "MATCH (n) DETACH DELETE n",
        "MATCH (n:Disease) SET n.x = 1 RETURN n",
        "CALL { MERGE (:Drug {name: 'x'}) } RETURN 1",
        "CREATE INDEX FOR (n:Disease) ON (n.x)",
    ],
)
def test_cypher_is_read_only_by_default(workspace, write, query):
    workspace.load(write("a.csv", FLU))
    before = dump(workspace)
    with pytest.raises(StoreError, match="--write"):
        workspace.cypher(query)
    assert dump(workspace) == before


def test_a_bad_query_is_a_store_error(workspace):
    with pytest.raises(StoreError, match=r"(?i)syntax|invalid input"):
        workspace.cypher("MATCH (n RETURN n")


def test_a_failed_transaction_leaves_nothing(workspace):
    with pytest.raises(KeyError), workspace.store.transaction() as run:
        run("CREATE (:Thing {name: 'x'})", {})
        raise KeyError
    assert workspace.stats().nodes == {}


def test_counts_follow_every_change(workspace):
    for count in (1, 2):
        workspace.store.write("CREATE (:Drug)")
        workspace.stats().nodes.clear()
        assert workspace.stats().nodes == {"Drug": count}


def test_a_closed_embedded_store_tells_its_revision_unless_it_was_killed(embedded):
    store = embedded.store
    assert store.resting_revision() is None
    for _ in range(2):
        store.write("CREATE (:Drug {name: 'a'})")
        assert store.resting_revision() == store.revision()
    with store.held():
        assert store.resting_revision() is None
    killed = (
        "import medkg, os, sys\n"
        "store = medkg.Workspace(sys.argv[1], '').store\n"
        "with store.held(): store.write('CREATE (:Drug)'), os._exit(0)"
    )
    before = store.revision()
    subprocess.run([sys.executable, "-c", killed, embedded.home.root], check=True)
    assert store.resting_revision() is None
    assert before != store.revision() == store.resting_revision()


def test_the_revision_moves_with_writes_only(workspace):
    store, seen = workspace.store, []
    for query in ("CREATE (:Thing {name: 'a'})", "MATCH (n) SET n.name = 'b'", "MATCH (n) DELETE n"):
        store.write(query)
        seen.append(store.revision())
        store.read("MATCH (n) RETURN n.name")
        assert store.revision() == seen[-1]
    assert len(set(seen)) == 3


def test_an_edit_by_another_client_reaches_the_next_answer(workspace, uri, write):
    workspace.load(write("a.csv", FLU))
    assert [fact.tail for fact in workspace.ask("流感的症状").facts] == ["发烧"]
    edit = "MATCH (n:Symptom) SET n.name = '高热'"  # Changes no count.
    if uri:
        neo4j_server.run(uri, edit)
    else:
        cli("--home", workspace.home.root, "cypher", "--write", edit)
    time.sleep(1.1)
    assert [fact.tail for fact in workspace.ask("流感的症状").facts] == ["高热"]


def test_the_snapshot_file_serves_until_the_graph_changes(workspace, uri, write):
    workspace.load(write("a.csv", FLU))
    first, file = workspace.snapshot(), workspace.home.cache / "snapshot.parquet"
    written = file.stat().st_mtime_ns
    with Workspace(workspace.home.root, uri) as again:
        assert again.snapshot().nodes.equals(first.nodes) and (again.snapshot().edges == first.edges).all()
    assert file.stat().st_mtime_ns == written
    file.write_bytes(file.read_bytes()[:50])
    with Workspace(workspace.home.root, uri) as again:
        assert again.snapshot().keys == first.keys


def test_an_empty_graph_has_a_snapshot(workspace, uri):
    assert workspace.link("百日咳") == []
    with Workspace(workspace.home.root, uri) as again:
        assert "medkg load" in again.ask("头痛怎么办").notes[0]


def test_names_and_types_stay_text(workspace, write):
    names = ["O'Neil", 'say "ah"', "back\\slash", "tick`", "$x", "}) DETACH DELETE n //", "007", "NA", "null", "#1:0"]
    relations = [
        "may-treat",
        "常用药品",
        "treats_inverse",
        "a`b",
        "x y",
        "a]->(b) DELETE b //",
        "/a/b.c",
        "$r",
        "a\\b",
        "it's",
    ]
    rows = [
        "\t".join(("La`bel", name, relation, "药 品", name)) for name, relation in zip(names, relations, strict=True)
    ]
    workspace.load(write("odd.tsv", TYPED.replace(",", "\t") + "\n".join(rows)))
    assert edges(workspace) == {(name, r, name): ["odd"] for name, r in zip(names, relations, strict=True)}
    assert workspace.stats().nodes == {"La`bel": 10, "药 品": 10}
    assert workspace.snapshot().relations == sorted(relations)
    workspace.unload("odd")
    assert workspace.stats().nodes == workspace.stats().edges == {}


@pytest.mark.parametrize("relation", ["药" * 23, "a*b", "a\\u0060b", "_Medkg", "Disease"])
def test_a_type_that_a_store_cannot_hold_is_refused_before_writing(workspace, write, relation):
    workspace.load(write("a.csv", FLU))
    before = dump(workspace)
    with pytest.raises(InputError, match="relation"):
        workspace.load(write("b.csv", f"{TYPED}Drug,x,OK,Drug,y\nDrug,x,{relation},Drug,y\n"))
    assert dump(workspace) == before


def test_the_longest_type_names_fit(workspace, write):
    workspace.load(write("a.csv", f"{TYPED}{'病' * 22},x,{'药' * 22},{'L' * 200},y\n"))
    assert edges(workspace) == {("x", "药" * 22, "y"): ["a"]}


def test_cypher_cannot_wreck_the_embedded_schema_with_a_long_label(embedded, write):
    embedded.load(write("a.csv", FLU))
    for labels in ("药" * 25, f"`{'药' * 15}`:{'病' * 15}"):
        with pytest.raises(InputError, match="too long"):
            embedded.cypher(f"CREATE (:{labels})", write=True)
    embedded.cypher(f"MATCH (n:Disease) SET n.note = 'see: {'药' * 50}'", write=True)
    assert embedded.stats().edges == {"HAS_SYMPTOM": 1}


def test_a_label_that_is_too_long_and_got_past_the_check_leaves_the_graph_whole(embedded, write):
    embedded.load(write("a.csv", FLU))
    with pytest.raises(StoreError), embedded.store.transaction() as run:
        run(f"CREATE (:{'药' * 25})", {})
    embedded.load(write("b.csv", FLU))
    assert edges(embedded) == {("流感", "HAS_SYMPTOM", "发烧"): ["a", "b"]}


def test_someone_elses_nodes_are_not_written_to(workspace, write):
    workspace.store.write("CREATE (:Disease {name: '流感'})")
    before = dump(workspace)
    with pytest.raises(StoreError, match="Disease nodes that medkg did not load"):
        workspace.load(write("a.csv", FLU))
    assert dump(workspace) == before


def test_other_labels_may_share_the_database(workspace, write):
    workspace.store.write("CREATE (:Order {name: 'o', sources: ['a']})")
    workspace.load(write("a.csv", FLU))
    workspace.unload("a")
    assert node(workspace, "o")["sources"] == ["a"]


def test_a_refused_constraint_stops_the_load(neo4j_uri, tmp_path, write):
    neo4j_server.run(neo4j_uri, "CREATE INDEX FOR (n:Symptom) ON (n.name)")
    with Workspace(tmp_path / "home", neo4j_uri) as workspace:
        with pytest.raises(StoreError, match=r"nothing was loaded.*CONSTRAINT.*Symptom"):
            workspace.load(write("a.csv", FLU))
        assert dump(workspace) == ([], [])


def test_a_newer_graph_format_is_refused_untouched(workspace, write):
    workspace.load(write("a.csv", FLU))
    workspace.store.write("MATCH (h:_Medkg) SET h.format = 2")
    before = dump(workspace)
    for call in (workspace.stats, lambda: workspace.load(write("b.csv", FLU)), lambda: workspace.ask("流感")):
        with pytest.raises(StoreError, match="upgrade medkg"):
            call()
    assert dump(workspace) == before


def test_a_newer_workspace_format_is_refused_untouched(write):
    marker = write("new/workspace.json", '{"format": 2}')
    with pytest.raises(InputError, match="upgrade medkg"):
        Workspace(marker.parent)
    assert list(marker.parent.iterdir()) == [marker]


def test_a_load_that_is_overtaken_stops_and_can_be_repeated(neo4j_uri, tmp_path, write, monkeypatch):
    monkeypatch.setattr(writer, "NODES_A_BATCH", 1)
    file, overtaken = write("a.csv", FLU), []

    def overtake(stage, done, total):
        if stage == "Adding nodes" and not overtaken:
            with Workspace(tmp_path / "second", neo4j_uri) as second:
                overtaken.append(second.load(file, source="b"))

    with Workspace(tmp_path / "first", neo4j_uri, progress=overtake) as first:
        with pytest.raises(StoreError, match="another load"):
            first.load(file)
        first.load(file)
        assert edges(first) == {("流感", "HAS_SYMPTOM", "发烧"): ["a", "b"]}


def test_threads_take_turns_on_the_embedded_store(embedded, write):
    files = [write(f"s{n}.csv", FLU) for n in range(4)]
    threads = [threading.Thread(target=Workspace(embedded.home.root, "").load, args=[file]) for file in files]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert edges(embedded) == {("流感", "HAS_SYMPTOM", "发烧"): ["s0", "s1", "s2", "s3"]}


def test_an_unreachable_server_is_named(tmp_path):
    address = f"127.0.0.1:{neo4j_server.free_port()}"
    with Workspace(tmp_path, f"bolt://{address}") as workspace, pytest.raises(StoreUnavailableError, match=address):
        workspace.stats()


def test_the_tests_refuse_a_server_that_holds_data(neo4j_uri, monkeypatch):
    neo4j_server.run(neo4j_uri, "CREATE (:Precious)")
    monkeypatch.setenv("MEDKG_TEST_NEO4J", neo4j_uri)
    with pytest.raises(neo4j_server.NoNeo4jError, match="holds data"), neo4j_server.empty_neo4j():
        pass
    assert neo4j_server.run(neo4j_uri, "MATCH (n) RETURN count(n) AS n") == [{"n": 1}]


@pytest.mark.parametrize("start", ["stats()", "t = threading.Thread(target=stats); t.start(); t.join()"])
def test_whichever_thread_starts_the_engine_linear_algebra_survives_and_the_process_ends(tmp_path, start):
    code = (
        f"import sys, threading, numpy, scipy.linalg, medkg; stats = medkg.Workspace(sys.argv[1], '').stats; {start};"
        "stats(); print(scipy.linalg.lu(numpy.random.default_rng(0).random((2000, 200), 'f'))[2].shape)"
    )
    environment = os.environ | {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
    done = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, env=environment, timeout=120)
    assert (done.returncode, done.stdout.strip()) == (0, b"(200, 200)")
