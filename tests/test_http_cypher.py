"""Cypher over HTTP reads the graph, touches nothing else, and ends in time, on both stores."""

import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st

from medkg import StoreError
from medkg.api import create_app
from medkg.errors import QueryError
from medkg.graph import guard
from medkg.graph.limits import Limits
from medkg.loaders import STARTER_PACK
from tests.support import dump

LIMITS = Limits(seconds=60, rows=2000)
PRODUCT = "MATCH (a), (b), (c), (d), (e) WHERE a.name + b.name + e.name = c.name + d.name + '!' RETURN count(*)"
ORDINARY = [
    "MATCH (d:Disease {name: $name})-[r]->(x) RETURN type(r) AS t, x.name AS x ORDER BY t, x;",
    "MATCH (:Disease {name: $name})-[r:HAS_SYMPTOM]->(s) RETURN r ORDER BY s.name // it's only the edge",
    "MATCH (n) WHERE any(a IN n.sources WHERE toLower(a) CONTAINS 'dis') RETURN n.name ORDER BY n.name",
    "MATCH (n:Disease) WHERE n.name =~ '(?i).*肝.*' AND NOT (n)-[:AFFECTS]->(n) RETURN n {.name} ORDER BY n.name",
    "MATCH p = shortestPath((:Disease {name: '肺炎'})-[*..4]-(:Disease {name: $name})) "
    "RETURN size([n IN nodes(p) | n.name]) AS n, reduce(sum = 0, r IN relationships(p) | sum + 1) AS r",
    "MATCH (d:Disease)-[:HAS_SYMPTOM]->(s) WITH d, collect(s.name) AS ss WITH collect({d: d.name, ss: ss}) AS every "
    "RETURN size(every) AS n",
    "MATCH (d:Disease) WITH collect(d.name) AS ds RETURN size([x IN ds WHERE x <> $name]) AS n",
    "MATCH (d:Disease {name: $name}) CALL (d) { MATCH (d)-->(x) RETURN count(x) AS n } "
    "RETURN n, COUNT { (d)--() } AS m, size([(d)-[:HAS_SYMPTOM|AFFECTS]->(s) | s.name]) AS k",
    "UNWIND range(1, 1000) AS i WITH collect(i) AS l RETURN l[0..size(l) - 998] AS two, {set: 1}.set AS one",
    "RETURN 'LOAD CSV; CALL dbms.x() // CREATE' AS text, replace('a b', ' ', '') AS r, 1.5 AS f",
    "RETURN date('2020-01-02') AS d",
    "CALL db.labels() YIELD label WHERE label = 'Drug' RETURN label",
]
DOUBLING = "WITH 'aaaaaaaa' AS s " + "WITH s + s AS s " * 40 + "RETURN size(s)"
REFUSED = {
    "CREATE (:Disease {name: 'x'})": "only reads",
    "MATCH (n) WHERE EXISTS { MATCH (n) SET n.x = 1 } RETURN n": "only reads",
    "RETURN 1; MATCH (n) DETACH DELETE n": "one statement",
    "load/**/csv FROM 'file:///x' AS row RETURN row": "LOAD",
    "WITH 1 AS x // \rLOAD CSV FROM 'file:///x' AS row RETURN row": "LOAD",
    "WITH '\\u0027 AS x LOAD CSV FROM $f AS row //' RETURN row": "escape",
    "CALL dbms.listConfig()": "procedure",
    "CALL `db`.`labels`.x": "procedure",
    "CALL { CALL db . checkpoint YIELD success RETURN success } RETURN 1": "procedure",
    "RETURN apoc.text.repeat('a', 2000000000)": "functions",
    "RETURN `sql.eval`('1')": "functions",
    "SHOW TRANSACTIONS": "SHOW",
    "SHOW INDEXES YIELD name TERMINATE TRANSACTION name": "TERMINATE",
    "CALL { USE system RETURN 1 AS x } RETURN x": "USE",
    "STOP DATABASE neo4j": "begins with",
    "RETURN reduce(s = 0, a IN range(1, 99999) | s + reduce(t = 0, b IN range(1, 99999) | t + b))": "too long",
    "RETURN reduce(s = 'a', a IN range(1, 60) | s + s)": "too long",
    "RETURN reduce(s = [1], a IN range(1, 60) | [x IN s | [x, x]])": "too long",
    "WITH range(1, 99999) AS l RETURN size([x IN l WHERE -x IN l])": "too long",
    "WITH [range(1, 99999)] AS l RETURN [x IN l | any(a IN x WHERE all(b IN x WHERE a < b))]": "too long",
    "MATCH (a), (b) WITH collect(a) AS l RETURN [x IN l WHERE NOT x IN l]": "too long",
    "RETURN size(range(1, 2000000000))": "too long",
    "RETURN range(1, 10 ^ 9)": "range",
    DOUBLING: "too long",
    "MATCH (n) RETURN replace(n.name, '', n.name)": "replace",
    "RETURN 'aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!' =~ '(.*a){20}'": "regular",
    "RETURN 'a' =~ '(a' + '+)+'": "regular",
    "RETURN " + "(" * 500: "deep",
    "RETURN '\ud800'": "cannot be sent",
}


@pytest.fixture
def loaded(workspace):
    workspace.load(STARTER_PACK / "diseases.jsonl")
    return workspace


def client_of(workspace, limits=LIMITS):
    return TestClient(create_app(workspace, "t", limits), headers={"Authorization": "Bearer t"})


def refusal(client, query):
    reply = client.post("/v1/cypher", json={"query": query})
    assert (reply.status_code, reply.json()["code"]) == (400, "query_refused")
    return reply.json()["detail"]


def test_ordinary_queries_give_what_the_command_gives(loaded):
    with client_of(loaded) as client:
        for query in ORDINARY:
            reply = client.post("/v1/cypher", json={"query": query, "parameters": {"name": "百日咳"}})
            assert reply.json() == loaded.cypher(query, {"name": "百日咳"}) != [], query
        assert client.post("/v1/cypher", json={"query": "SHOW INDEXES"}).json()
        assert "yntax" in (detail := refusal(client, "MATCH (n) RETURN")) or "Invalid input" in detail


@pytest.mark.parametrize("query", REFUSED, ids=range(len(REFUSED)))
def test_what_no_engine_bounds_never_reaches_one(query):
    with pytest.raises(QueryError, match=REFUSED[query]):
        guard.run(None, query, {}, LIMITS)


class Recording:
    def read_within(self, query, parameters, limits):
        return [query]


WORDS = "RETURN MATCH WITH AS CALL x IN WHERE reduce range collect replace any ( ) [ ] { } | , . =~ ' ` 1 $p : - // \n"


@given(st.lists(st.sampled_from(WORDS.split(" ")), max_size=12), st.sampled_from(["()", "[]", "{}", "  "]))
def test_any_text_is_passed_or_refused_and_passes_again(words, brackets):
    for start in ("", "reduce", "range", "replace", "any"):
        try:
            [text] = guard.run(Recording(), f"RETURN {start}{brackets[0]}{' '.join(words)}{brackets[1]}", {}, LIMITS)
        except QueryError:
            continue
        assert guard.run(Recording(), text, {}, LIMITS) == [text]


def test_the_engines_themselves_refuse_writes_files_and_the_network(loaded, write):
    before, file = dump(loaded), write("secret.csv", "secret\n")
    with socket.create_server(("127.0.0.1", 0)) as server:
        for query in (
            "MATCH (n) SET n.x = 1",
            "CALL { CREATE (:New) } RETURN 1",
            f"LOAD CSV FROM '{file.as_uri()}' AS row RETURN row",
            f"LOAD CSV FROM 'http://127.0.0.1:{server.getsockname()[1]}/' AS row RETURN row",
        ):
            with pytest.raises((QueryError, StoreError)):
                loaded.store.read_within(query, {}, LIMITS)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert dump(loaded) == before


def test_a_large_result_is_refused_and_never_cut_short(loaded):
    with client_of(loaded, Limits(seconds=60, rows=100, values=5000)) as client:
        assert len(client.post("/v1/cypher", json={"query": "MATCH (n) RETURN 1 LIMIT 100"}).json()) == 100
        assert "100 rows" in refusal(client, "MATCH (a), (b), (c), (d) RETURN a.name")
        assert "5,000 values" in refusal(client, "MATCH (a:Disease), (b:Disease) RETURN collect(a)")


@pytest.mark.parametrize("query", [PRODUCT, "MATCH p = (a)-[*]-(b) WHERE length(p) > 5000 RETURN count(p)"])
def test_the_engine_stops_a_runaway(loaded, query):
    with pytest.raises(QueryError, match="limit of 1 s"):
        guard.run(loaded.store, query, {}, Limits(seconds=1))
    assert loaded.cypher("RETURN 1 AS x") == [{"x": 1}]


def test_stuck_queries_stall_no_other_route(starter, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(guard, "run", lambda *_: release.wait() and [])
    with client_of(starter, Limits(seconds=0.2)) as client, ThreadPoolExecutor(12) as pool:
        replies = [pool.submit(client.post, "/v1/cypher", json={"query": "RETURN 1"}) for _ in range(12)]
        time.sleep(0.1)
        try:
            assert client.post("/v1/ask", json={"question": "百日咳的症状"}).json()["facts"]
            assert sorted(reply.result().status_code for reply in replies) == [400] * 4 + [429] * 8
        finally:
            release.set()
        assert client.post("/v1/cypher", json={"query": "RETURN 1"}).json() == []
