"""A running server, with other clients beside it, and a store that comes and goes."""

import contextlib
import os
import shutil
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import neo4j
import psutil
import pytest
from fastapi.testclient import TestClient

from medkg import StoreError, Workspace
from medkg.api import create_app
from tests.support import TYPED, cli, command, dump, edges, serving

FLU = TYPED + "Disease,流感,HAS_SYMPTOM,Symptom,发烧\n"
RUNAWAY = "UNWIND range(1, 99999) AS a UNWIND range(1, 99999) AS b UNWIND range(1, 99999) AS c RETURN sum(a * b % c)"


def symptoms(client):
    return [fact["tail"] for fact in client.post("/v1/ask", json={"question": "流感的症状"}).json()["facts"]]


def soon(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    home = tmp_path_factory.mktemp("served")
    with serving("--home", home, "--query-seconds", 2) as client:
        client.workspace = Workspace(home, "")
        yield client
    assert client.process.returncode == 0 and not (home / "serving.json").exists()


@pytest.fixture
def flu(served, write):
    served.workspace.cypher("MATCH (n) DETACH DELETE n", write=True)
    served.workspace.load(write("a.csv", FLU))
    return served


def test_the_neo4j_driver_reads_and_edits_over_bolt(flu):
    bolt = flu.started["bolt"]
    for scheme in ("bolt", "neo4j"):
        with neo4j.GraphDatabase.driver(
            bolt["uri"].replace("bolt", scheme), auth=("neo4j", bolt["password"])
        ) as driver:
            edit = "MATCH (:Disease)-->(s) SET s.name = $name RETURN s"
            assert driver.execute_query(edit, name=scheme).records[0]["s"]["name"] == scheme
            soon(lambda scheme=scheme: symptoms(flu) == [scheme])
    with (
        neo4j.GraphDatabase.driver(bolt["uri"], auth=("neo4j", "no")) as driver,
        pytest.raises(neo4j.exceptions.AuthError),
    ):
        driver.verify_connectivity()


def test_everything_listens_on_loopback_and_the_secrets_are_the_owners(served):
    listening = [c.laddr.ip for c in psutil.Process(served.process.pid).net_connections() if c.status == "LISTEN"]
    assert {address.removeprefix("::ffff:") for address in listening} == {"127.0.0.1"}
    assert os.name == "nt" or Path(served.started["bolt"]["file"]).stat().st_mode & 0o077 == 0
    assert served.started["link"] == f"{served.started['url']}/#token={served.started['token']}"


def test_commands_in_another_terminal_work_and_cypher_still_only_reads(flu, write, embedded):
    home, more = ("--home", flu.workspace.home.root), write("b.csv", FLU + "Disease,流感,HAS_SYMPTOM,Symptom,咳嗽\n")
    cli(*home, "load", more)
    soon(lambda: len(symptoms(flu)) == 2)
    assert "--write" in cli(*home, "cypher", "MATCH (n) DETACH DELETE n", ok=False).stderr
    embedded.load(more.with_name("a.csv"), more)
    assert dump(flu.workspace) == dump(embedded)
    query = "MATCH p = (a)-[r]->(b {name: '咳嗽'}) RETURN p, r, {k: a} AS m, date('2020-01-02') AS d, 0.5 AS f"
    assert flu.workspace.cypher(query) == embedded.cypher(query) == flu.post("/v1/cypher", json={"query": query}).json()


def test_a_failed_transaction_through_the_server_leaves_nothing(flu):
    before = dump(flu.workspace)
    with pytest.raises(StoreError), flu.workspace.store.transaction() as run:
        run("MATCH (n:Disease) SET n.x = 1", {})
        run("CREATE (:Disease {name: '流感'}) RETURN 1 / 0", {})
    assert dump(flu.workspace) == before


def test_a_killed_commands_query_ends_with_it(flu):
    def busy():
        return psutil.Process(flu.process.pid).cpu_percent(0.5) > 10

    with subprocess.Popen(command("--home", flu.workspace.home.root, "cypher", "--write", RUNAWAY)) as runaway:
        time.sleep(1)
        soon(busy)
        assert "limit of 2 s" in flu.post("/v1/cypher", json={"query": RUNAWAY}).json()["detail"]
        assert flu.get("/v1/stats").json()["edges"] == {"HAS_SYMPTOM": 1}
        runaway.kill()
    assert flu.workspace.unload("a").removed.edges == 1
    soon(lambda: not busy())


def test_a_copy_of_a_served_workspace_is_its_own(flu, tmp_path):
    Workspace(shutil.copytree(flu.workspace.home.root, tmp_path / "copy"), "").unload("a")
    assert len(edges(flu.workspace)) == 1


def test_a_model_trained_meanwhile_is_used_at_once(flu, write):
    body = {"name": "发烧"}
    reply = flu.post("/v1/embed/similar", json=body)
    assert (reply.status_code, reply.json()["code"]) == (409, "not_trained") and "medkg embed train" in reply.text
    flu.workspace.load(write("b.csv", FLU + "Disease,流感,HAS_SYMPTOM,Symptom,咳嗽\n"))
    flu.workspace.embed.train(epochs=1, modalities=["structure"])
    soon(lambda: "咳嗽" in flu.post("/v1/embed/similar", json=body).text)


def test_a_killed_server_loses_nothing_and_blocks_nobody(embedded, write):
    with serving("--home", embedded.home.root, MEDKG_TOKEN="secret") as client:
        assert client.started["bolt"]["password"] is None
        embedded.load(write("a.csv", FLU))
        client.process.kill()
    assert edges(embedded) == {("流感", "HAS_SYMPTOM", "发烧"): ["a"]}


def test_workers_and_replicas_share_a_graph_and_a_folder(workspace, uri, write):
    workspace.load(write("a.csv", FLU))
    where = "--home", workspace.home.root, "--graph", uri.replace("bolt", "neo4j")
    with serving(*where, "--workers", 2) as first, serving(*where) as second:
        first.headers["Connection"] = "close"
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(symptoms, [first, second] * 10)) == [["发烧"]] * 20
        soon(lambda: 'medkg_requests_total{route="/v1/ask",status="200"} 10.0' in first.get("/metrics").text)
        workspace.unload("a")
        soon(lambda: symptoms(first) == symptoms(second) == [])


class Wire:
    """A connection to Neo4j that a test can cut, or leave hanging."""

    def __init__(self, uri):
        self.state, self._target = "up", (urlsplit(uri).hostname, urlsplit(uri).port)
        self.listener = socket.create_server(("127.0.0.1", 0))
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while near := self.listener.accept()[0]:
                far = socket.create_connection(self._target)
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, target):
        with contextlib.suppress(OSError), source:
            while (data := source.recv(1 << 16)) and self.state != "cut":
                if self.state == "up":
                    target.sendall(data)
            target.shutdown(socket.SHUT_RDWR)


@pytest.mark.parametrize("fault", ["cut", "hanging"])
def test_routes_answer_503_while_neo4j_is_away_and_then_recover(neo4j_uri, tmp_path, write, fault):
    wire = Wire(neo4j_uri)
    with wire.listener, Workspace(tmp_path, f"bolt://127.0.0.1:{wire.listener.getsockname()[1]}") as workspace:
        workspace.load(write("a.csv", FLU))
        with TestClient(create_app(workspace, "t"), headers={"Authorization": "Bearer t"}) as client:
            assert symptoms(client) == ["发烧"]
            wire.state = fault
            time.sleep(1.1)
            calls = [("POST", "/v1/link", {"text": "a"}), ("GET", "/v1/stats", None), ("GET", "/ready", None)] * 6
            calls.append(("POST", "/v1/cypher", {"query": "RETURN 1"}))
            started = time.monotonic()
            with ThreadPoolExecutor(len(calls)) as pool:
                replies = list(pool.map(lambda call: client.request(*call[:2], json=call[2]), calls))
            assert {(reply.status_code, reply.json()["code"]) for reply in replies} == {(503, "store_unavailable")}
            assert time.monotonic() - started < 7, "the requests waited one after another"
            assert client.get("/health").status_code == 200
            wire.state = "up"
            soon(lambda: client.get("/ready").status_code == 200)
            assert symptoms(client) == ["发烧"]
