"""Kills, full disks, restarts and damage lose nothing that was stored, and the message says what to do."""

import os
import random
import shutil
import subprocess
import time
from contextlib import contextmanager

import polars as pl
import pytest
from python_calamine import CalamineWorkbook

from medkg import InputError, MedkgError, StoreUnavailableError, Workspace
from medkg.files.atomic import write_bytes
from medkg.tasks.social.concepts import concepts_of
from tests import frozen, neo4j_server
from tests.support import TYPED, cli, clustered, command, dump, edges, loaded

FLU = TYPED + "Disease,流感,HAS_SYMPTOM,Symptom,发烧\n"


@pytest.fixture
def whole(tmp_path):
    """A graph, images, a bank, and a model of every kind."""
    return frozen.unpacked(1, tmp_path)


def models(workspace):
    return {path: path.read_bytes() for path in workspace.home.models.rglob("*.safetensors")}


def test_a_workspace_of_format_1_opens_whole_and_can_still_change(whole):
    assert frozen.stored(whole) == frozen.expected(1)["stored"]
    for name, use in frozen.USES.items():
        assert use(whole) == pytest.approx(frozen.expected(1)["uses"][name], abs=0.1), name
    assert whole.ask("痛风是什么").answers and whole.unload("fixes").added.edges == 1
    whole.unload("notes")
    assert whole.cypher("MATCH (d:Disease {name: '痛风'}) RETURN size(d.description) > 10 AS old") == [{"old": True}]


def test_a_backup_without_its_cache_restores_elsewhere(whole, tmp_path):
    before, answer = frozen.stored(whole), whole.ask("痛风是什么")
    shutil.copytree(whole.home.root, tmp_path / "备份", ignore=shutil.ignore_patterns("cache"))
    shutil.rmtree(whole.home.root)
    restored = Workspace(tmp_path / "备份", "")
    assert (frozen.stored(restored), restored.ask("痛风是什么")) == (before, answer)


@pytest.mark.parametrize("damage", [lambda b: b[: len(b) // 2], lambda b: b[:-9] + bytes([b[-9] ^ 1]) + b[-8:], len])
def test_no_damaged_model_is_used_and_each_names_its_remedy(whole, damage):
    for path, content in models(whole).items():
        path.write_bytes(b"" if damage is len else damage(content))
    for name, use in frozen.USES.items():
        with pytest.raises(InputError, match=f"medkg {name} train"):
            use(whole)
    assert whole.ask("痛风不能吃什么").facts


def test_models_of_an_earlier_graph_still_work_or_say_why_not(whole, write):
    for source in whole.sources():
        whole.unload(source)
    whole.load(write("new.csv", FLU + "Disease,肺炎,NEW_RELATION,Disease,流感\n"))
    for name, use in frozen.USES.items():
        assert all(isinstance(value, float) for value in use(whole)), name
    assert {similar.name for similar in whole.embed.similar("肺炎")} <= {"流感", "痛风"}
    with pytest.raises(InputError, match="no relation"):
        whole.embed.predict("肺炎", "NEW_RELATION")


def kill(workspace, *arguments, when, within=0.0, seed=0):
    """Kill a command at a random moment after it prints `when`, or after a file that matches it appears."""
    with subprocess.Popen(command("--home", workspace.home.root, *arguments), stderr=subprocess.PIPE) as process:
        if isinstance(when, bytes):
            assert any(when in line for line in process.stderr)
        else:
            while not any(workspace.home.root.glob(when)):
                assert process.poll() is None
                time.sleep(0.002)
        time.sleep(random.Random(seed).uniform(0, within))
        process.kill()


def test_loads_and_unloads_killed_at_random_finish_when_repeated(tmp_path, write):
    workspace, big = loaded(tmp_path, FLU), write("big.csv", clustered(diseases=3000))
    earlier = dump(workspace)
    for seed, moment in enumerate(("graph/Check_*", b"Adding")):
        kill(workspace, "load", big, when=moment, within=0.3, seed=seed)
        assert {*earlier[1]} <= {*dump(workspace)[1]}
    workspace.load(big)
    assert workspace.stats().edges == {"HAS_SYMPTOM": 15_001, "NEEDS_CHECK": 15_000}
    kill(workspace, "unload", "big", when=b"Removing", within=0.1)
    if "big" in workspace.sources():
        workspace.unload("big")
    assert dump(workspace) == earlier


def test_half_a_load_is_never_taken_for_the_whole(workspace, write, monkeypatch):
    labels = write("labels.csv", TYPED + "Drug,sertraline,HAS_SIDE_EFFECT,Symptom,nausea\n")
    more = write("more.csv", TYPED + "Drug,sertraline,HAS_SIDE_EFFECT,Symptom,headache\n")
    workspace.load(labels)

    def stop(stage, done, total):
        raise KeyboardInterrupt

    def said():
        [pair] = concepts_of(workspace.linker()).read("sertraline gave me a headache").pairs
        texts = workspace.ask("流感的症状").notes, workspace.herbs.review("甘草6g").not_checked
        return workspace.unfinished(), pair.status, *("more" in "".join(text) for text in texts)

    assert said() == ([], "not listed", False, False)
    for finish, status in ((lambda: workspace.unload("more"), "not listed"), (lambda: workspace.load(more), "listed")):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(workspace, "progress", stop)
            workspace.load(more)
        workspace.load(write("flu.csv", FLU))
        assert said() == (["more"], "no label data", True, True)
        if status == "listed":
            assert "only part of more" in cli(*workspace.flags, "stats").stderr
        finish()
        assert said() == ([], status, False, False)


def test_a_killed_training_or_export_leaves_the_earlier_one(whole):
    before = models(whole)
    kill(whole, "embed", "train", "--modalities", "structure", "--epochs", 9999, when=b"Training", within=0.5)
    assert models(whole) == before
    [file, _] = whole.embed.export(whole.home.root / "vectors.xlsx")

    def rows():
        return CalamineWorkbook.from_path(file).get_sheet_by_index(0, load_merged_cells=False).to_python()

    earlier = rows()
    kill(whole, "embed", "export", file, when=".*.partial", within=0.02)
    assert len(earlier) > 800 and rows() == earlier


def test_drafts_that_a_kill_left_are_swept_away_later(write):
    old, recent, theirs = (write(name, "x") for name in (f".{'a' * 32}.partial", f".{'b' * 32}.partial", ".x.partial"))
    for file in (old, theirs):
        os.utime(file, (0, 0))
    write_bytes(old.with_name("new"), b"")
    assert [file.exists() for file in (old, recent, theirs)] == [False, True, True]


@contextmanager
def disk_full(room):
    """Writes past so many bytes of any file fail, as they do when the disk is full."""
    resource = pytest.importorskip("resource")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


def test_a_full_disk_stops_a_load_that_then_can_be_repeated(tmp_path, write):
    workspace, big = loaded(tmp_path, FLU), write("big.csv", clustered(diseases=3000))
    with disk_full(900_000), pytest.raises(MedkgError, match="check the disk, and repeat"):
        workspace.load(big)
    assert edges(workspace)["流感", "HAS_SYMPTOM", "发烧"] == ["table-0"]
    workspace.load(big)
    assert workspace.stats().edges == {"HAS_SYMPTOM": 15_001, "NEEDS_CHECK": 15_000}
    assert workspace.cypher("MATCH (b) WITH b MATCH (b)<-[r]-() RETURN count(r) AS n") == [{"n": 30_001}]


def test_a_full_disk_leaves_models_exports_and_the_bank_as_they_were(whole, tmp_path, write):
    (graph := whole.snapshot()).save(snapshot := tmp_path / "graph.parquet")
    files = [whole.embed.export(tmp_path / f"v{suffix}")[0] for suffix in (".parquet", ".csv", ".xlsx", ".npz", ".txt")]
    pairs = write("more.jsonl", pl.DataFrame({"question": ["头痛"], "answer": ["多休息" * 300]}).write_ndjson())
    before = models(whole), [file.read_bytes() for file in files], whole.qa.sources()
    with disk_full(3000):
        for file in files:
            with pytest.raises(OSError, match=rf"left as it was.*v\{file.suffix}"):
                whole.embed.export(file, snapshot=snapshot)
        with pytest.raises(OSError, match="left as it was"):
            graph.save(snapshot)
        with pytest.raises(OSError, match="left as it was"):
            whole.embed.train(epochs=1, modalities=["structure"], snapshot=snapshot)
        with pytest.raises(MedkgError, match="bank was not changed"):
            whole.qa.index(pairs)
    assert (models(whole), [file.read_bytes() for file in files], whole.qa.sources()) == before
    assert not list(tmp_path.rglob("*.partial"))


def test_commands_at_once_on_a_new_workspace_all_succeed(tmp_path, write):
    home, files = tmp_path / "home", [write(f"{name}.csv", FLU) for name in "ab"]
    commands = [*(("load", file) for file in files), ("ask", "流感的症状")]
    running = [subprocess.Popen(command("--home", home, *words), stdout=subprocess.DEVNULL) for words in commands]
    assert [process.wait() for process in running] == [0, 0, 0]
    assert edges(Workspace(home, "")) == {("流感", "HAS_SYMPTOM", "发烧"): ["a", "b"]}


def test_neo4j_killed_during_a_load_and_started_again(neo4j_running, tmp_path, write):
    big, killed = write("big.csv", clustered(diseases=300)), []

    def pull_the_plug(stage, done, total):
        if stage == "Adding edges" and not killed:
            killed.append(server.kill())

    with neo4j_server.own_server() as server, Workspace(tmp_path, server.uri, progress=pull_the_plug) as workspace:
        with pytest.raises(StoreUnavailableError, match="repeat the command"):
            workspace.load(big)
        server.start()
        assert len(workspace.snapshot().edges) == 1500
        workspace.load(big)
        assert workspace.stats().edges == {"HAS_SYMPTOM": 1500, "NEEDS_CHECK": 1500}
