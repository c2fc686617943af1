"""What the benchmarks share: options, timing, and the public splits as workspaces."""

import argparse
import os
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl
import psutil

from medkg import Workspace
from medkg.embeddings.split import Split, number
from medkg.graph.merging import Contribution
from medkg.graph.snapshot import Snapshot
from medkg.loaders.reading import Reading, Skips
from medkg.loaders.records import Hints

PARTS = ("train", "valid", "test")


def common_parser(description, parts):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", default=list(parts), help=f"any of {', '.join(parts)} (default: all)")
    parser.add_argument("--data", type=Path, default=os.environ.get("MEDKG_TEST_DATA", "../shared/data"))
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "medkg-benchmarks"))
    return parser


def options(description, parts):
    parser = common_parser(description, parts)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--jobs", type=int, default=1, help="untimed runs to make at once")
    chosen = parser.parse_args()
    chosen.work.mkdir(parents=True, exist_ok=True)
    report("machine", cores=os.cpu_count(), memory_gb=psutil.virtual_memory().total >> 30, device=chosen.device)
    for part in chosen.parts:
        parts[part](chosen)


def report(name, **figures):
    print(f"{name}:", *(f"{k}={v:.4g}" if isinstance(v, float) else f"{k}={v}" for k, v in figures.items()), flush=True)


def seconds(call, *arguments, **named):
    started = time.perf_counter()
    call(*arguments, **named)
    return time.perf_counter() - started


@contextmanager
def peak_memory(pid):
    """Gives a function for the most megabytes that a process has held during the block."""
    process, ended, peak = psutil.Process(pid), threading.Event(), 0

    def watch():
        nonlocal peak
        with suppress(psutil.NoSuchProcess):
            while True:
                peak = max(peak, process.memory_info().rss)
                if ended.wait(0.02):
                    break

    (watcher := threading.Thread(target=watch)).start()
    try:
        yield lambda: peak >> 20
    finally:
        ended.set()
        watcher.join()


def medkg(*arguments):
    """Run the command line as a user would. Returns the whole process's seconds and peak megabytes, and its output."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        process = subprocess.Popen([sys.executable, "-m", "medkg", *map(str, arguments)], stdout=output, stderr=errors)
        with peak_memory(process.pid) as peak:
            failed = process.wait()
        elapsed = time.perf_counter() - started
        (text := errors if failed else output).seek(0)
        if failed:
            raise RuntimeError(f"exit status {failed}: {text.read().decode()}")
        return elapsed, peak(), text.read().decode()


def read(path) -> Contribution:
    reading = Reading("benchmark", Hints(), Skips())
    reading.read(path)
    return reading.contribution


def prepared(chosen, name):
    """A workspace that holds a split's training triples with their nodes' text and images, and the split's files.

    Among the files is a snapshot of the graph, so a copy of the folder serves on a machine with no store.
    """
    folder, source = chosen.work / name, chosen.data / "bench" / name
    workspace = Workspace(folder / "home", "")
    files = {part: (source if name == "medical" else folder) / f"{part}.tsv" for part in PARTS}
    files["snapshot"] = folder / "graph.parquet"
    if not files["snapshot"].exists():
        nodes = _medical_nodes(chosen, files) if name == "medical" else _standard_nodes(source, name, files)
        nodes.write_parquet(folder / "nodes.parquet")
        workspace.load(
            files["train"], folder / "nodes.parquet", *([chosen.data / "images"] if name == "medical" else [])
        )
        workspace.embed.features()
        workspace.snapshot().save(files["snapshot"])
    return workspace, files


def numbered(files):
    graph = Snapshot.load(files["snapshot"])
    return graph, Split(*(number(read(files[part]).edges, graph.ids, graph.relations)[0] for part in PARTS))


def _medical_nodes(chosen, files):
    """Descriptions only: the edges of kg/xywy hold the test triples."""
    described, wanted = read(chosen.data / "kg" / "xywy").nodes, read(files["train"]).nodes
    rows = [(*key, said.properties.get("description", "")) for key in wanted if (said := described.get(key))]
    return pl.DataFrame(rows, ["label", "name", "description"], orient="row")


def _standard_nodes(source, name, files):
    """Every entity, also those that only the test set has, so that no test triple is left out."""
    with tarfile.open(source / f"{name}.tar.gz") as archive:
        texts = {part: archive.extractfile(f"{part}.txt").read().decode() for part in PARTS}
    described = dict(line.split("\t", 1) for line in (source / "entity2text.txt").read_text("utf-8").splitlines())
    triples = {part: [line.split() for line in text.splitlines()] for part, text in texts.items()}
    entities = sorted({end for rows in triples.values() for row in rows for end in row[::2]})
    names, uses = {entity: entity for entity in entities}, Counter()
    if name == "FB15k-237":  # Its text is each entity's name; WN18RR's is a description.
        for entity in entities:
            text = " ".join(described.pop(entity, entity).replace('"', " ").split())
            uses[text] += 1
            names[entity] = text if uses[text] == 1 else f"{text} #{uses[text]}"
    for part, rows in triples.items():
        lines = (f"{names[head]}\t{relation}\t{names[tail]}\n" for head, relation, tail in rows)
        files[part].write_text("head\trelation\ttail\n" + "".join(lines), encoding="utf-8", newline="")
    return pl.DataFrame({"name": list(names.values()), "description": [described.get(entity, "") for entity in names]})
