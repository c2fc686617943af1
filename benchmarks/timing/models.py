"""The commands that train and use models. They read the graph from its snapshot, so one store stands for both."""

from itertools import cycle, islice

from benchmarks.timing.inputs import DISEASE
from benchmarks.timing.results import MODELS
from medkg.qa.bank import Bank

_FEW = 500
PRESCRIPTION = "炙甘草6g 醋甘遂1g 当归10g 川芎6g 白芍10g"
POST = "zoloft gave me a terrible headache"


def _rows(bench, group):
    def row(command, *arguments, note="", calls=None, without=()):
        words = command.split()
        name, methods = f"`{group} {command}`{note}", calls or [words[0]]
        covered = [f"ws.{group}.{method}" for method in methods]
        bench.command(MODELS, name, group, *words, *arguments, calls=covered, without=without)

    return row


def embed(bench):
    row = _rows(bench, "embed")
    row("train --epochs 1", without=[file for file in bench.home.glob("cache/*") if file.name != "snapshot.parquet"])
    row("evaluate")
    row("similar", DISEASE, "--label", "Disease")
    row("predict", DISEASE, "--label", "Disease")
    row("export", bench.folder / "vectors.parquet", note=" to Parquet")
    row("plot", bench.folder / "map.png")


def qa(bench):
    row, pairs, held = _rows(bench, "qa"), bench.inputs / "pairs.jsonl", bench.inputs / "pairs-test.jsonl"
    row("train --encoder none", pairs, without=[bench.home / "answers.sqlite"])
    row("index", pairs)
    row("evaluate", held, note=", test pairs")
    row("rank", bench.inputs / "candidates.jsonl", note=", test questions with 6 candidates", calls=["rank_file"])
    row("remove", *(entry.id for entry in Bank(bench.home / "answers.sqlite").read(limit=1)[1]), note=" of one answer")
    (few := bench.folder / "few-pairs.jsonl").write_bytes(b"".join(held.read_bytes().splitlines(keepends=True)[-10:]))
    row("index", few, note=", 10 more pairs")
    row("sources")


def herbs(bench):
    row, few = _rows(bench, "herbs"), bench.folder / "few.jsonl"
    held, output = bench.inputs / "prescriptions-test.jsonl", ("--output", bench.folder / "findings.csv")
    model, calls = bench.home / "models" / "herbs.safetensors", ["review_file", "write"]
    row("review --file", held, *output, note=" to CSV, test prescriptions, no model", calls=calls, without=[model])
    row("train --epochs 1", bench.inputs / "prescriptions.jsonl")
    # The model searches its training prescriptions for each new one, so only one of the two may grow.
    few.write_bytes(b"".join(islice(cycle(held.read_bytes().splitlines(keepends=True)), _FEW)))
    row("evaluate", few, note=f", {_FEW} prescriptions")
    row("review --file", few, *output, note=f" to CSV, {_FEW} prescriptions", calls=calls)
    row("review", PRESCRIPTION)
    row("suggest", PRESCRIPTION)


def adr(bench):
    row, posts = _rows(bench, "adr"), bench.inputs / "posts.jsonl"
    row("train --model tfidf", posts)
    row("evaluate", bench.inputs / "posts-test.jsonl", note=", test posts")
    row("predict", posts, note=", all posts", calls=["predict_file"])
    row("predict --text", POST)
    row("signals", bench.inputs / "posts-test.jsonl", note=", test posts")


def depression(bench):
    row, held = _rows(bench, "depression"), bench.inputs / "timelines-test.jsonl"
    row("train --epochs 1", bench.inputs / "timelines.jsonl")
    row("evaluate", held, note=", test users")
    row("predict", held, note=", test users", calls=["predict_file"])
