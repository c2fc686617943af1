"""The commands that fill, read, move and empty the graph."""

import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from statistics import median

from benchmarks.common import peak_memory, seconds
from benchmarks.timing.inputs import DISEASE
from benchmarks.timing.results import GRAPH
from medkg.loaders import STARTER_PACK
from medkg.loaders.public import catalogue
from tests import neo4j_server

FACT = f"{DISEASE}有哪些症状？"
SYMPTOMS = f"MATCH (:Disease {{name: '{DISEASE}'}})-[:HAS_SYMPTOM]->(s) RETURN s.name AS name"
_PUBLIC = "medical-json-sample"


def fixed(bench):
    """Commands whose input has only one size."""
    if bench.size != "small" or bench.uri:
        return

    def bare_import():
        importing = [sys.executable, "-c", "import typer"]
        times = [seconds(subprocess.run, importing) for _ in range(9)]
        with subprocess.Popen(importing) as process, peak_memory(process.pid) as peak:
            process.wait()
        return median(times), peak()

    bench.row(GRAPH, '`python -c "import typer"`, for comparison', [], bare_import)
    bench.command(GRAPH, "`--help`", "--help", runs=9)
    _apart(bench).command(GRAPH, "`demo --no-serve`", "demo", "--no-serve")
    bench, mirror = _apart(bench), bench.folder / "mirror"
    for file in catalogue()[_PUBLIC].files:
        (target := mirror / file.repository / file.commit / file.path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(bench.data / "kg" / "medical_json" / file.name, target)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=mirror)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        arguments = "fetch", _PUBLIC, "--mirror", f"http://127.0.0.1:{server.server_port}"
        bench.command(GRAPH, "`fetch` of 319 diseases, from a local mirror", *arguments, calls=["ws.fetch"])
        server.shutdown()


def load(bench):
    row, small = partial(bench.command, GRAPH), (STARTER_PACK, bench.inputs / "images", "--source", "starter")
    row("`load`", "load", bench.inputs / "graph", calls=["ws.load"], without=[bench.home / "graph"])
    row("`load` again, unchanged", "load", bench.inputs / "graph")
    row("`load` of the starter pack and 40 herbs' images on top", "load", *small)
    row("`ask`, the first after a change", "ask", FACT, "--top", 0)


def read(bench):
    _share_models(bench)
    row, runs = partial(bench.command, GRAPH), 1 if bench.size == "10x" else 3
    row("`cypher` for one node's edges", "cypher", SYMPTOMS, runs=runs)
    row("`ask` for facts", "ask", FACT, "--top", 0, runs=runs)
    row("`ask` for facts, with the bank", "ask", FACT, runs=runs)
    row("`link`", "link", "没有发烧，但是咳嗽")
    row("`link --file`, test questions", "link", "--file", bench.inputs / "pairs-test.jsonl", calls=["ws.link_file"])
    row("`stats`", "stats")
    row("`sources`", "sources")
    row("`snapshot`", "snapshot", bench.folder / "snapshot.parquet")


def export(bench):
    """Out of Neo4j, into the embedded store."""
    if bench.uri:
        _apart(bench).command(GRAPH, "`copy` to the other store", "copy", "--to", "embedded", calls=["ws.copy"])


def vectors(bench):
    _share_models(bench)
    arguments = "embed", "export", "--to-graph"
    _spare(bench).command(GRAPH, "`embed export --to-graph`", *arguments, calls=["ws.embed.to_graph"])


def unload(bench):
    bench = _spare(bench)
    bench.command(GRAPH, "`unload` of the starter pack", "unload", "starter")
    bench.command(GRAPH, "`unload`", "unload", "graph", calls=["ws.unload"])


def refill(bench):
    """Out of the embedded store, into Neo4j."""
    if bench.uri:
        neo4j_server.wipe(bench.uri)
        replace(bench, uri="").command(GRAPH, "`copy` to the other store", "copy", "--to", bench.uri, calls=["ws.copy"])


def _apart(bench):
    """The same store, with an empty workspace."""
    shutil.rmtree(bench.folder / "apart", ignore_errors=True)
    return replace(bench, folder=bench.folder / "apart")


def _spare(bench):
    """The embedded store is changed in a copy, so that other parts can be run again."""
    if bench.uri:
        return bench
    shutil.copytree(bench.home, (spare := _apart(bench)).home)
    return spare


def _share_models(bench):
    """Models name nodes by label and name, so those that were trained on the embedded store serve Neo4j too."""
    if bench.uri:
        trained = replace(bench, uri="").home
        shutil.copytree(trained, bench.home, ignore=shutil.ignore_patterns("graph*", "cache"), dirs_exist_ok=True)
