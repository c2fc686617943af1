"""The command line and the HTTP API, as separate processes."""

import json
import subprocess
import sys
import time
from dataclasses import asdict

import polars as pl
import pytest

from medkg import Workspace
from tests import neo4j_server
from tests.support import TYPED, cli, command, edges, serving

FLU = TYPED + "Disease,流感,HAS_SYMPTOM,Symptom,发烧\n"
ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def test_cli_python_and_http_agree_and_stay_fresh(workspace, uri, write):
    where = "--home", workspace.home.root, "--graph", uri
    assert json.loads(cli(*where, "load", write("a.csv", FLU), "--json").stdout)["added"]["edges"] == 1
    with serving(*where) as client:
        answer = client.post("/v1/ask", json={"question": "流感的症状"}).json()
        assert answer["facts"] == [
            {"head": "流感", "relation": "HAS_SYMPTOM", "tail": "发烧", "sources": ["a"], "reviewed": False}
        ]
        assert (
            answer
            == json.loads(cli("--json", "ask", "流感的症状", *where).stdout)
            == asdict(workspace.ask("流感的症状"))
        )
        assert client.post("/v1/link", json={"text": "没有发烧"}).json()["mentions"][0]["negated"] is True
        cli(*where, "unload", "a")
        time.sleep(1.1)
        assert client.post("/v1/ask", json={"question": "流感的症状"}).json()["facts"] == []
        assert client.get("/v1/stats").json() == {"nodes": {}, "edges": {}}


def test_the_token_and_the_limits(starter):
    with serving("--home", starter.home.root, MEDKG_TOKEN="secret") as client:
        for header in ("", "Bearer wrong", "Basic secret", "Bearer 密".encode()):
            assert client.post("/v1/ask", content=b"{", headers={"Authorization": header}).status_code == 401
        assert client.get("/health", headers={"Authorization": ""}).status_code == 200
        for body in ('{"question": ""}', json.dumps({"question": "a" * 2001}), '{"question": "\\ud800"}', "{}", "{"):
            reply = client.post("/v1/ask", content=body, headers={"Content-Type": "application/json"})
            assert reply.status_code == 422 and isinstance(reply.json()["detail"], str)
        assert client.post("/v1/ask", json={"question": "a" * (1 << 20)}).status_code == 413
        assert "/v1/ask" in client.get("/openapi.json").json()["paths"]


def test_chinese_paths_and_text_under_an_ascii_locale_without_java(tmp_path, write):
    home, environment = tmp_path / "工作 区", ASCII_LOCALE | {"PATH": ""}
    cli("--home", home, "load", write("三元组.csv", FLU, "gb18030"), cwd=tmp_path, **environment)
    done = cli("--home", home, "ask", "流感的症状", cwd=tmp_path, **environment)
    assert "发烧" in done.stdout and "三元组" in done.stdout and done.stderr == ""
    assert edges(Workspace(home, "")) == {("流感", "HAS_SYMPTOM", "发烧"): ["三元组"]}
    assert {path.name for path in tmp_path.iterdir()} == {"工作 区", "三元组.csv"}


def test_a_users_error_is_one_line_on_standard_error(tmp_path, write):
    done = cli("--home", tmp_path / "h", "load", write("bad.csv", TYPED + "a,b\n"), "--json", ok=False)
    assert done.stdout == "" and done.stderr.count("\n") == 1 and "bad.csv, line 2" in done.stderr
    assert "medkg embed train" in cli("--home", tmp_path / "h", "embed", "export", "v.parquet", ok=False).stderr
    address = f"127.0.0.1:{neo4j_server.free_port()}"
    assert address in cli("--home", tmp_path / "h", "stats", ok=False, MEDKG_GRAPH=f"bolt://{address}").stderr


def test_link_gives_a_line_a_row_and_cypher_takes_parameters(starter, write):
    home = "--home", starter.home.root
    lines = cli(
        *home, "link", "--file", write("t.csv", "id,文本\n1,头疼\n2,\n3,拉肚子\n"), "--json"
    ).stdout.splitlines()
    assert [[m["name"] for m in json.loads(line)["mentions"]] for line in lines] == [["头痛"], [], ["腹泻"]]
    done = cli(*home, "cypher", "RETURN $a AS a, $b AS b", "--param", "a=007", "--param", "b:=[1]", "--json")
    assert json.loads(done.stdout) == [{"a": "007", "b": [1]}]


@pytest.mark.parametrize(
    ("arguments", "absent"),
    [(["--help"], {"torch", "jpype", "numpy", "polars"}), (["ask", "感冒"], {"torch", "neo4j"})],
)
def test_commands_import_only_what_they_use(starter, arguments, absent):
    timed = [sys.executable, "-X", "importtime", *command("--home", starter.home.root, *arguments)[1:]]
    lines = subprocess.run(timed, capture_output=True, encoding="utf-8", check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "typer" in imported and not imported & absent


def test_the_demo_keeps_to_its_own_workspace_and_downloads_nothing(tmp_path):
    unused = {"MEDKG_HOME": str(tmp_path / "mine"), "MEDKG_GRAPH": f"bolt://127.0.0.1:{neo4j_server.free_port()}"}
    done = cli("demo", "--no-serve", cwd=tmp_path, HF_HUB_OFFLINE="1", HF_HOME=str(tmp_path / "hub"), **unused)
    assert "HAS_SYMPTOM" in done.stdout and "model-written" in done.stdout and "leaked" not in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == [".medkg-demo"]
    assert len(pl.read_parquet(tmp_path / ".medkg-demo" / "vectors.parquet")) > 600


def test_the_demo_refuses_a_workspace_in_use(starter):
    assert "in use" in cli("demo", "--no-serve", "--home", starter.home.root, ok=False).stderr
