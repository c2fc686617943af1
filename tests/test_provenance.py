"""Loading, unloading, replacing and retracting."""

import json
import subprocess
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from medkg import InputError, Workspace
from medkg.graph import writer
from medkg.graph.merging import Contribution, merge
from medkg.graph.portion import Portion
from medkg.graph.provenance import Attributes
from medkg.graph.schema import EdgeKey, NodeKey
from tests.support import TYPED, clustered, command, dump, edges, node, skipped

FEVER, COUGH = ("流感", "HAS_SYMPTOM", "发烧"), ("流感", "HAS_SYMPTOM", "咳嗽")
RETRACT = "head_type,head,relation,tail,retract\nDisease,流感,HAS_SYMPTOM,发烧,yes\nDisease,流感,ALIAS,伤风,是\n"


@pytest.fixture
def first(write):
    record = {"name": "流感", "desc": "first", "cause": "病毒", "symptom": ["发烧"], "aliases": ["flu", "伤风"]}
    return write("first.jsonl", json.dumps(record))


@pytest.fixture
def second(write):
    record = {"name": "流感", "desc": "second", "symptom": ["发烧", "咳嗽"], "aliases": ["flu", "grippe"]}
    return write("second.jsonl", json.dumps(record))


def test_sources_merge_and_unload_restores_exactly(workspace, first, second):
    workspace.load(first)
    before = dump(workspace)
    report = workspace.load(second)
    assert (report.added.nodes, report.added.edges, report.added.aliases) == (1, 1, 1)
    assert (report.merged.nodes, report.merged.edges, report.merged.aliases) == (2, 1, 1)
    flu = node(workspace, "流感")
    assert (flu["description"], flu["cause"], flu["aliases"]) == ("second", "病毒", ["flu", "grippe", "伤风"])
    assert edges(workspace) == {FEVER: ["first", "second"], COUGH: ["second"]}
    assert [fact.sources for fact in workspace.ask("流感的病因").facts] == [["first"]]
    removed = workspace.unload("second").removed
    assert (removed.nodes, removed.edges, removed.aliases) == (1, 1, 1)
    assert dump(workspace) == before


def test_loading_twice_changes_nothing(workspace, first, second):
    workspace.load(first, second)
    before = dump(workspace)
    assert not any(vars(workspace.load(first, second).added).values())
    assert dump(workspace) == before


def test_the_source_loaded_later_wins(workspace, first, second):
    workspace.load(first, second)
    workspace.load(first)
    assert node(workspace, "流感")["description"] == "first"
    workspace.unload(str(first))
    assert node(workspace, "流感")["description"] == "second" and "cause" not in node(workspace, "流感")


def test_loading_only_adds_unless_it_replaces(workspace, first, second):
    workspace.load(second, source="s")
    workspace.load(first, source="s")
    assert set(edges(workspace)) == {FEVER, COUGH}
    workspace.load(first, source="s", replace=True)
    assert edges(workspace) == {FEVER: ["s"]} and node(workspace, "流感")["aliases"] == ["flu", "伤风"]
    assert workspace.stats().nodes == {"Disease": 1, "Symptom": 1}


def test_a_dry_run_counts_and_writes_nothing(workspace, first):
    planned = workspace.load(first, dry_run=True)
    assert dump(workspace) == ([], [])
    assert planned.added == workspace.load(first).added
    assert workspace.unload("first", dry_run=True).removed == planned.added and edges(workspace)


def test_unload_counts_each_edge_once(workspace, first, second, write):
    """Sole, shared and retracted edges leave by different ways. A vector keeps no node alive."""
    workspace.load(first, write("fixes.csv", TYPED.strip() + ",retract\nDisease,流感,HAS_SYMPTOM,Symptom,头痛,yes\n"))
    start = dump(workspace)
    more = write("more.csv", TYPED + "Disease,流感,HAS_SYMPTOM,Symptom,头痛\nDrug,a,R,Drug,b\n")
    workspace.load(second, more, source="s")
    writer.set_vectors(workspace.store, [NodeKey("Drug", "a")], np.array([[1.0, 0.0]]))
    planned, done = workspace.unload("s", dry_run=True), workspace.unload("s")
    assert (done.removed.edges, done.removed.nodes) == (2, 4) and planned.removed == done.removed
    assert dump(workspace) == start


def test_an_unknown_source_is_an_error(workspace, first):
    workspace.load(first)
    with pytest.raises(InputError, match="the graph has first"):
        workspace.unload("frist")


def test_a_retraction_outlasts_reloading_and_can_be_undone(workspace, first, second, write):
    workspace.load(first, second)
    before = dump(workspace)
    removed = workspace.load(write("fixes.csv", RETRACT)).removed
    assert (removed.edges, removed.aliases) == (1, 1)
    workspace.unload("first")
    report = workspace.load(first, second, replace=True)
    assert skipped(report) == {("edge", "a retraction keeps it out"): 2, ("alias", "a retraction keeps it out"): 1}
    assert set(edges(workspace)) == {COUGH}
    assert [c.name for m in workspace.link("伤风") for c in m.candidates] == ["感冒"]  # The everyday sense alone.
    workspace.unload("fixes")
    assert dump(workspace) == before


def test_a_retraction_may_come_first(workspace, first, write):
    report = workspace.load(write("wrong.csv", ",".join(FEVER)), format="retractions")
    assert "matches no fact" in report.skipped[0].reason
    workspace.load(first)
    assert edges(workspace) == {}
    workspace.unload("first")
    workspace.unload("wrong")
    assert workspace.stats().nodes == {} == workspace.sources()


def test_edge_properties_have_provenance(workspace, write):
    workspace.load(write("a.csv", "head,relation,tail,weight,note\nx,R,y,0.5,old\n"))
    before = dump(workspace)
    workspace.load(write("b.csv", "head,relation,tail,Weight\nx,R,y,2\n"))
    assert workspace.cypher("MATCH ()-[r]->() RETURN r.weight AS w, r.note AS n") == [{"w": 2, "n": "old"}]
    workspace.unload("b")
    assert dump(workspace) == before


def test_what_was_written_in_cypher_survives_load_and_unload(workspace, first, second):
    workspace.load(first)
    workspace.cypher(
        "MATCH (d:Disease) SET d.aliases = d.aliases + 'mine', d.description = 'edited' "
        "CREATE (d)-[:HAS_SYMPTOM {note: 'seen'}]->(:Symptom {name: '咳嗽'})",
        write=True,
    )
    workspace.cypher("MATCH (s:Symptom {name: '发烧'}) CREATE (:Drug {name: '药'})-[:EASES]->(s)", write=True)
    assert [fact.sources for fact in workspace.ask("什么是流感").facts] == [["manual"]]
    workspace.load(second)
    assert edges(workspace)[COUGH] == ["manual", "second"]
    workspace.unload("first")
    workspace.unload("second")
    assert node(workspace, "流感") == {
        "name": "流感",
        "aliases": ["mine"],
        "description": "edited",
        "_labels": ["Disease"],
    }
    assert edges(workspace) == {COUGH: None, ("药", "EASES", "发烧"): None}
    assert workspace.sources() == {}


@pytest.mark.parametrize("action", ["load", "unload"])
def test_a_change_stopped_after_any_batch_finishes_when_repeated(workspace, first, second, write, monkeypatch, action):
    monkeypatch.setattr(writer, "NODES_A_BATCH", 1)
    monkeypatch.setattr(writer, "EDGES_A_BATCH", 1)
    monkeypatch.setattr(writer, "FANS_A_BATCH", 1)
    files = second, write("fixes.csv", RETRACT), write("more.csv", TYPED + "Drug,a,R,Drug,b\n")
    load, unload = (lambda: workspace.load(*files, source="s")), (lambda: workspace.unload("s"))
    change, undo = (load, unload) if action == "load" else (unload, load)
    workspace.load(first)
    if action == "unload":
        load()
    start = dump(workspace)
    change()
    end, batches = dump(workspace), []

    def stop(stage, done, total):
        batches.append(stage)
        if len(batches) == limit:
            raise KeyboardInterrupt

    for limit in range(1, 8):
        undo()
        assert dump(workspace) == start
        batches.clear()
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(workspace, "progress", stop)
            change()
        change()
        assert dump(workspace) == end, limit


def test_a_stopped_unload_of_edges_alone_can_be_repeated(workspace, write, monkeypatch):
    workspace.load(write("nodes.csv", "label,name\nDrug,a\nDrug,b\n"))
    start = dump(workspace)
    workspace.load(write("links.csv", TYPED + "Drug,a,R,Drug,b\n"))

    def stop(stage, done, total):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(workspace, "progress", stop)
        workspace.unload("links")
    workspace.unload("links")
    assert dump(workspace) == start


def test_kill_during_a_load_loses_nothing(workspace, uri, first, write, tmp_path):
    big = write("big.csv", clustered(diseases=6000))
    workspace.load(first)
    earlier = dump(workspace)
    workspace.snapshot()
    process = subprocess.Popen(
        command("--home", workspace.home.root, "--graph", uri, "load", big), stderr=subprocess.PIPE
    )
    with process:
        assert any(b"Adding edges" in line for line in process.stderr)
        time.sleep(0.05)
        process.kill()
    nodes, stored = dump(workspace)
    assert 1 < len(stored) < 60_001 and len(workspace.snapshot().edges) == len(stored)
    assert {*earlier[1]} <= {*stored} and {row for row in earlier[0] if "_Medkg" not in row} <= {*nodes}
    assert workspace.cypher("MATCH (b) WITH b MATCH (b)<-[r]-() RETURN count(r) AS n") == [{"n": len(stored)}]
    workspace.load(big)
    clean = Workspace(tmp_path / "clean", "")
    clean.load(first, big)
    assert dump(workspace) == dump(clean)


KEYS = [NodeKey("L", name) for name in "abc"]
EDGES = [EdgeKey(*a, "R", *b) for a in KEYS[:2] for b in KEYS[1:]]
ATTRIBUTES = st.none() | st.builds(
    Attributes,
    st.sets(st.sampled_from("xy")),
    st.sets(st.just("i")),
    st.dictionaries(st.sampled_from("pq"), st.sampled_from("12")),
)


@st.composite
def contributions(draw):
    links = draw(st.dictionaries(st.sampled_from(EDGES), st.none() | st.just(Attributes(properties={"w": 1}))))
    nodes = {NodeKey(*end): None for edge in links for end in (edge[:2], edge[3:])}
    nodes |= draw(st.dictionaries(st.sampled_from(KEYS), ATTRIBUTES))
    retractions = draw(st.sets(st.sampled_from([*EDGES[:2], EdgeKey("L", "a", "ALIAS", "", "x")])))
    return Contribution(draw(st.sampled_from("rst")), nodes, links, retractions)


@given(st.lists(contributions(), max_size=5), st.sampled_from("rst"))
def test_unloading_is_as_if_the_source_was_never_loaded(history, source):
    state = Portion()
    for contribution in history:
        state = merge(state, (), [contribution]).after
    assert state == merge(Portion(), (), history).after
    assert merge(state, [source], []).after == merge(Portion(), (), [c for c in history if c.source != source]).after
