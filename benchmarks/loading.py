"""Loading kg/xywy, against row-by-row py2neo on Neo4j and bare UNWIND … MERGE on the embedded engine."""

import random
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import median

import py2neo

from benchmarks.common import medkg, options, read, report, seconds
from medkg import Workspace
from tests import neo4j_server

SAMPLE = 3000


def neo4j(chosen):
    xywy = chosen.data / "kg" / "xywy"
    graph = read(xywy)
    with neo4j_server.empty_neo4j() as uri, tempfile.TemporaryDirectory() as home:
        # The first round warms the server's JIT for both sides.
        for name in ("cold server", "warm server"):
            neo4j_server.wipe(uri)
            node_seconds, edge_seconds = _row_by_row(uri, graph)
            neo4j_server.wipe(uri)
            theirs = node_seconds * len(graph.nodes) + edge_seconds * len(graph.edges)
            ours, megabytes, _ = medkg("--home", home, "--graph", uri, "load", xywy)
            report(f"neo4j, {name}", py2neo_s=theirs, medkg_s=ours, times_as_fast=theirs / ours, medkg_mb=megabytes)
        _other_commands(chosen, "neo4j", "--home", home, "--graph", uri)


def _row_by_row(uri, graph):
    """Seconds a node and seconds an edge, on a sample: one indexed, parameterised statement and one commit a row."""
    client, edges = py2neo.Graph(uri), random.Random(0).sample(list(graph.edges), SAMPLE)
    nodes = sorted({end for edge in edges for end in (edge[:2], edge[3:])})
    for label in {label for label, _ in nodes}:
        client.run(f"CREATE CONSTRAINT FOR (n:{label}) REQUIRE n.name IS UNIQUE")
    started = time.perf_counter()
    for label, name in nodes:
        said = graph.nodes[label, name]
        client.create(py2neo.Node(label, name=name, **(said.properties if said else {})))
    halfway = time.perf_counter()
    for head_label, head, relation, tail_label, tail in edges:
        ends = f"MATCH (a:{head_label} {{name: $head}}), (b:{tail_label} {{name: $tail}})"
        client.run(f"{ends} CREATE (a)-[:{relation}]->(b)", head=head, tail=tail)
    return (halfway - started) / len(nodes), (time.perf_counter() - halfway) / len(edges)


def embedded(chosen):
    """Three rounds, each side in a fresh process, so that no JVM goes on compiling while the other is timed."""
    xywy, theirs, ours = chosen.data / "kg" / "xywy", [], []
    with tempfile.TemporaryDirectory() as folder:
        for turn in range(3):
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                theirs.append(process.submit(_bare_merge, f"{folder}/bare{turn}", xywy).result())
            where = "--home", f"{folder}/home{turn}", "--graph", ""
            elapsed, megabytes, _ = medkg(*where, "load", xywy)
            ours.append(elapsed)
            report("embedded", bare_merge_s=theirs[-1], medkg_s=elapsed, medkg_mb=megabytes)
        report("embedded, medians", ratio=median(ours) / median(theirs))
        _other_commands(chosen, "embedded", *where)


def _bare_merge(home, xywy):
    """Only the edges are timed: their nodes and indexes are there, the JVM is warm, and nothing is parsed."""
    store, graph = Workspace(home, "").store, read(xywy)
    names, pairs = defaultdict(list), defaultdict(list)
    for label, name in graph.nodes:
        names[label].append(name)
    for head_label, head, relation, tail_label, tail in graph.edges:
        pairs[head_label, relation, tail_label].append((head, tail))
    with store.held():
        for label, rows in names.items():
            store.write(f"CREATE CONSTRAINT FOR (n:{label}) REQUIRE n.name IS UNIQUE")
            store.write(f"UNWIND $rows AS name CREATE (:{label} {{name: name}})", {"rows": rows})
        total = 0
        for (head, relation, tail), rows in pairs.items():
            ends = f"MATCH (a:{head} {{name: row[0]}}) MATCH (b:{tail} {{name: row[1]}})"
            for start in range(0, len(rows), 20_000):
                query = f"UNWIND $rows AS row {ends} MERGE (a)-[:{relation}]->(b)"
                total += seconds(store.write, query, {"rows": rows[start : start + 20_000]})
    return total


def _other_commands(chosen, store, *where):
    commands = {
        "load again": ["load", chosen.data / "kg" / "xywy"],
        "load extras and images": ["load", chosen.data / "kg" / "xywy_extra", chosen.data / "images"],
        "first ask after a change": ["ask", "百日咳有哪些症状？"],
        "ask": ["ask", "高血压吃什么药？"],
        "open the store": ["cypher", "RETURN 1"],
        "unload extras": ["unload", "xywy_extra"],
        "unload xywy": ["unload", "xywy"],
    }
    for name, arguments in commands.items():
        elapsed, megabytes, _ = medkg(*where, *arguments)
        report(f"{store}, {name}", s=elapsed, mb=megabytes)


if __name__ == "__main__":
    options(__doc__, {"neo4j": neo4j, "embedded": embedded})
