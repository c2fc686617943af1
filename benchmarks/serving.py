"""A server under load. Run `python -m benchmarks.ranking default` first."""

import contextlib
import http.client
import itertools
import json
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import psutil

from benchmarks.asking import banked, split
from benchmarks.common import options, report, seconds
from medkg import Workspace
from medkg.loaders import STARTER_PACK
from tests import neo4j_server
from tests.support import serving

CLIENTS, SECONDS = 32, 60
RUNAWAY = "MATCH (a), (b), (c) WHERE a.name + b.name = c.name + '!' RETURN count(*)"


def _repeat(started, path, bodies, pause=0.0):
    """The status and milliseconds of each request on one connection, for a minute."""
    headers = {"Authorization": f"Bearer {started['token']}", "Content-Type": "application/json"}
    end, results = time.monotonic() + SECONDS, []
    with contextlib.closing(http.client.HTTPConnection(started["url"].removeprefix("http://"))) as connection:
        for body in itertools.takewhile(lambda _: time.monotonic() < end, itertools.cycle(bodies)):
            sent = time.perf_counter()
            connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
            (reply := connection.getresponse()).read()
            results.append((reply.status, 1000 * (time.perf_counter() - sent)))
            time.sleep(pause)
    return results


def crowd(chosen, runaways=0):
    """/health is asked from a process of its own, so that the clients' threads do not delay its timing."""
    questions = [{"question": pair.question} for pair in split(chosen, "test")]
    with (
        serving("--home", banked(chosen).home.root, "--graph", "") as client,
        ThreadPoolExecutor(CLIENTS + runaways) as threads,
        ProcessPoolExecutor(1, get_context("spawn")) as aside,
    ):
        client.post("/v1/ask", json=questions[0]).raise_for_status()
        aside.submit(seconds, int).result()
        health = aside.submit(_repeat, client.started, "/health", [None], 0.05)
        asking = [threads.submit(_repeat, client.started, "/v1/ask", questions[at::CLIENTS]) for at in range(CLIENTS)]
        for _ in range(runaways):
            threads.submit(_repeat, client.started, "/v1/cypher", [{"query": RUNAWAY}])
        megabytes = []
        while not health.done():
            time.sleep(10)
            megabytes.append(psutil.Process(client.process.pid).memory_info().rss >> 20)
        statuses, times = np.array([result for future in asking for result in future.result()]).T
        checks = np.array(health.result())[:, 1]
    report(
        f"{CLIENTS} clients on /v1/ask, beside {runaways} runaway queries",
        requests=len(times),
        errors=int((statuses != 200).sum()),
        median_ms=np.median(times),
        p99_ms=np.percentile(times, 99),
        health_median_ms=np.median(checks),
        health_worst_ms=checks.max(),
        megabytes_every_10_s=megabytes,
    )


def runaway(chosen):
    crowd(chosen, runaways=1)


def outage(chosen):
    """Neo4j is frozen, which is worse than gone: connections are accepted, and never answered."""
    with neo4j_server.own_server() as neo4j:
        uri, server = neo4j.uri, psutil.Process(neo4j.process.pid)
        with Workspace(chosen.work / "outage", uri) as workspace:
            workspace.load(STARTER_PACK)
        for scheme in ("bolt", "neo4j"):
            with serving("--home", workspace.home.root, "--graph", uri.replace("bolt", scheme)) as client:

                def ask(_=None):
                    reply = client.post("/v1/ask", json={"question": "百日咳有哪些症状？"})
                    return reply.status_code, reply.elapsed.total_seconds()

                ask()
                server.suspend()
                time.sleep(1.5)
                with ThreadPoolExecutor(CLIENTS) as threads:
                    statuses, times = zip(*threads.map(ask, range(4 * CLIENTS)), strict=True)
                server.resume()
                back = time.perf_counter()
                while ask()[0] != 200:
                    time.sleep(0.05)
                report(scheme, statuses=set(statuses), slowest_s=max(times), recovery_s=time.perf_counter() - back)


if __name__ == "__main__":
    options(__doc__, {part.__name__: part for part in (crowd, runaway, outage)})
