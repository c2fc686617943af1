"""`ask` with the default ranker: when it answers, and how fast. Run `python -m benchmarks.ranking default` first."""

import shutil
import statistics
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.common import medkg, options, report, seconds
from benchmarks.ranking import xywy
from medkg import Workspace
from medkg.graph.paths import PathFinder
from medkg.learning.vector_cache import cached_vectors
from medkg.progress import silent
from medkg.qa.bank import Bank
from medkg.qa.evidence import Connections
from medkg.qa.pairs import Pair, read_pairs
from medkg.text.masking import mask_private
from tests import neo4j_server
from tests.support import serving

FACT_QUESTION = "百日咳有哪些症状？"
MATCH = """
UNWIND $rows AS row
MATCH (a) WHERE elementId(a) = row[0] MATCH (b) WHERE elementId(b) = row[1]
MATCH p = (a)-[*0..2]-(b) WHERE all(n IN nodes(p) WHERE single(m IN nodes(p) WHERE m = n))
RETURN [r IN relationships(p) | id(r)] AS edges
"""


def split(chosen, name):
    return read_pairs(chosen.data / "qa" / "split" / f"{name}.jsonl").pairs


def banked(chosen, *, with_test=True):
    """The split's answers. A test answer is stored without its question, which would give it away."""
    workspace = xywy(chosen)[0]
    if set(workspace.qa.sources()) != {"train", "dev", *(["held-out"] if with_test else [])}:
        file = chosen.work / "qa" / "held-out.parquet"
        pl.DataFrame({"question": "?", "answer": [pair.answer for pair in split(chosen, "test")]}).write_parquet(file)
        if "held-out" in workspace.qa.sources():
            workspace.qa.remove(source="held-out")
        files = [chosen.data / "qa" / "split" / f"{name}.jsonl" for name in ("train", "dev")]
        workspace.qa.index(*files, *([file] if with_test else []))
    return workspace


def refusals(chosen):
    test = split(chosen, "test")[::2]
    for with_test in (False, True):
        workspace = banked(chosen, with_test=with_test)
        replies = [(workspace.ask(pair.question).answers, mask_private(pair.answer)) for pair in test]
        given = [[answer.text == own for answer in answers] for answers, own in replies if answers]
        first, anywhere = np.mean([rights[0] for rights in given]), np.mean(list(map(any, given)))
        title = f"own answer {'in' if with_test else 'not in'} the bank"
        report(title, questions=len(test), answered=len(given) / len(test), own_first=first, own_shown=anywhere)
    questions = Path(__file__).with_name("off-topic.txt").read_text("utf-8").splitlines()
    answered = [question for question in questions if (reply := workspace.ask(question)).answers or reply.facts]
    report(
        "off-topic, model-written",
        questions=len(questions),
        silent=1 - len(answered) / len(questions),
        answered=answered,
    )


def tenfold(chosen, workspace):
    """Ten numbered copies of each pair. A copy takes its original's vector, which saves an hour of encoding."""
    larger = Workspace(chosen.work / "qa" / "tenfold", "")
    if not larger.home.answers.exists():
        shutil.copytree(workspace.home.root, larger.home.root, dirs_exist_ok=True)
        entries, encoder = Bank(larger.home.answers).read()[1], larger.qa.ranker().encoder
        copies = [Pair(entry.question, f"{entry.answer} {copy}") for entry in entries for copy in range(1, 10)]
        texts = [entry.answer for entry in entries]
        vectors = dict(zip(texts, encoder.cached(texts, larger.home.cache, silent), strict=True))

        def as_original(batch):
            return np.stack([vectors[text[:-2]] for text in batch])

        cached_vectors(larger.home.cache, encoder.identity, [pair.answer for pair in copies], as_original, "", silent)
        Bank(larger.home.answers).add({"copies": copies})
        elapsed, megabytes, _ = medkg("--home", larger.home.root, "--graph", "", "qa", "index")
        report("indexing ten times the bank, vectors cached", s=elapsed, peak_mb=megabytes)
    return larger


def latency(chosen):
    workspace, questions = banked(chosen), [pair.question for pair in split(chosen, "test")[:310]]
    encoder = workspace.qa.ranker().encoder
    passes = [1000 * seconds(encoder, [question]) for question in questions][10:]
    report("one encoder pass", median_ms=np.median(passes), p95_ms=np.percentile(passes, 95))
    for served in (workspace, tenfold(chosen, workspace)):
        with serving("--home", served.home.root, "--graph", "") as client:

            def ask(question):
                client.post("/v1/ask", json={"question": question}).raise_for_status()

            times = [1000 * seconds(ask, question) for question in questions][10:]
        count = sum(served.qa.sources().values())
        report("POST /v1/ask", answers=count, median_ms=np.median(times), p95_ms=np.percentile(times, 95))


def fact_question(chosen, uri=""):
    """Whole processes, in turn, with no bank and with one."""
    with_bank, without = banked(chosen).home.root, chosen.work / "qa" / "no-bank"
    if not without.exists():
        shutil.copytree(with_bank / "graph", without / "graph")
    commands = {"open_s": (without, "cypher", "RETURN 1"), "ask_s": (without, "ask", FACT_QUESTION)}
    commands["ask_with_bank_s"] = with_bank, "ask", FACT_QUESTION
    runs = [{name: medkg("--graph", uri, "--home", *words)[0] for name, words in commands.items()} for _ in range(6)]
    report(
        f"fact question, {'Neo4j' if uri else 'embedded'}",
        **{name: statistics.median(run[name] for run in runs[1:]) for name in commands},
    )


def on_neo4j(chosen):
    """Uncapped paths between what 1,000 questions and their answers mention, as one batch on each side."""
    with neo4j_server.empty_neo4j() as uri, Workspace(chosen.work / "qa" / "neo4j", uri) as workspace:
        workspace.load(chosen.data / "kg" / "xywy", chosen.data / "kg" / "xywy_extra")
        connections = Connections(workspace.linker())
        graph, pairs = connections.graph, split(chosen, "test")[:1000]
        sources, targets = ([connections.nodes_of(text) for text in side] for side in zip(*pairs, strict=True))
        stored = workspace.cypher("MATCH (n) RETURN labels(n)[0] AS label, n.name AS name, elementId(n) AS id")
        ids = {graph.ids.get((row["label"], row["name"])): row["id"] for row in stored}
        rows = [[ids[a], ids[b]] for starts, ends in zip(sources, targets, strict=True) for a in starts for b in ends]
        finder, counts = PathFinder(graph), []
        theirs = min(seconds(lambda: counts.append(len(workspace.store.read(MATCH, {"rows": rows})))) for _ in range(3))
        ours = min(seconds(lambda: counts.append(len(finder.find(sources, targets)))) for _ in range(3))
        report(
            "paths", node_pairs=len(rows), paths=set(counts), neo4j_s=theirs, medkg_s=ours, times_as_fast=theirs / ours
        )
        fact_question(chosen, uri)


if __name__ == "__main__":
    options(__doc__, {part.__name__: part for part in (refusals, latency, fact_question, on_neo4j)})
