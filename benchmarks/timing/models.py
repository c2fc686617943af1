"""The commands that train and use models. They read the graph from its snapshot, so one store stands for both."""

from itertools import cycle, islice

from benchmarks.timing.inputs import DISEASE
from benchmarks.timing.results import MODELS

_FEW = 500
PRESCRIPTION = "炙甘草6g 醋甘遂1g 当归10g 川芎6g 白芍10g"
POST = "zoloft gave me a terrible headache"


def _rows(bench, group):
    def row(command, *arguments, note="", calls=None):
        words = command.split()
        name, methods = f"`{group} {command}`{note}", calls or [words[0]]
        bench.command(MODELS, name, group, *words, *arguments, calls=[f"ws.{group}.{method}" for method in methods])

    return row


def embed(bench):
    row = _rows(bench, "embed")
    for file in (bench.home / "cache").glob("*"):
        if file.is_file() and file.name != "snapshot.parquet":
            file.unlink()  # Features that an earlier run has left.
    row("train --epochs 1")
    row("evaluate")
    row("similar", DISEASE, "--label", "Disease")
    row("predict", DISEASE, "--label", "Disease")
    row("export", bench.folder / "vectors.parquet", note=" to Parquet")
    row("plot", bench.folder / "map.png")


def qa(bench):
    row, pairs, held = _rows(bench, "qa"), bench.inputs / "pairs.jsonl", bench.inputs / "pairs-test.jsonl"
    (bench.home / "answers.sqlite").unlink(missing_ok=True)
    row("train --encoder none", pairs)
    row("index", pairs)
    row("evaluate", held, note=", test pairs")
    row("rank", bench.inputs / "candidates.jsonl", note=", test questions with 6 candidates", calls=["rank_file"])
    row("remove", 1, note=" of one answer")
    row("sources")


def herbs(bench):
    row, few = _rows(bench, "herbs"), bench.folder / "few.jsonl"
    held, output = bench.inputs / "prescriptions-test.jsonl", ("--output", bench.folder / "findings.csv")
    (bench.home / "models" / "herbs.safetensors").unlink(missing_ok=True)
    row("review --file", held, *output, note=" to CSV, test prescriptions, no model", calls=["review_file", "write"])
    row("train --epochs 1", bench.inputs / "prescriptions.jsonl")
    # The model searches its training prescriptions for each new one, so only one of the two may grow.
    few.write_bytes(b"".join(islice(cycle(held.read_bytes().splitlines(keepends=True)), _FEW)))
    row("evaluate", few, note=f", {_FEW} prescriptions")
    row("review --file", few, *output, note=f" to CSV, {_FEW} prescriptions", calls=["review_file", "write"])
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
