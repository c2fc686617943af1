"""The inputs of each size: real data, shuffled, and for 10x copied with every name and text changed."""

import random
import re
import shutil
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path

import orjson
import polars as pl

from benchmarks.common import read
from medkg.graph.bulk import collector_paused
from medkg.loaders import STARTER_PACK
from medkg.qa.pairs import read_pairs


@dataclass(frozen=True)
class Size:
    diseases: int | None
    copies: int
    answers: int
    prescriptions: int
    posts: int


SIZES = {
    "small": Size(100, 1, 500, 1000, 2500),
    "real": Size(None, 1, 13_000, 50_000, 25_000),
    "10x": Size(None, 10, 130_000, 500_000, 250_000),
}
DISEASE = "百日咳"
_MARKS = ["", *"甲乙丙丁戊己庚辛壬"]
_IMAGES, _CANDIDATES, _POSTS_A_USER = 40, 6, 100


@collector_paused()
def made(data: Path, folder: Path, size: Size) -> Path:
    if not (folder / "made").exists():
        folder.mkdir(parents=True, exist_ok=True)
        for make in (_graph, _images, _pairs, _prescriptions, _posts, _timelines):
            make(data, folder, size, random.Random(8))
        (folder / "made").touch()
    return folder


def sample(file: Path, rows: int) -> list[dict]:
    with file.open("rb") as lines:
        return list(map(orjson.loads, islice(lines, rows)))


def _graph(data, folder, size, generator):
    """The copies share their departments, so that hubs grow tenfold too."""
    given = read(data / "kg" / "xywy")
    edges = pl.DataFrame(list(given.edges), ["head_type", "head", "relation", "tail_type", "tail"], orient="row")
    described = [(*key, said.properties.get("description", "")) for key, said in given.nodes.items() if said]
    nodes = pl.DataFrame(described, ["label", "name", "description"], orient="row")
    if size.diseases:
        kept = [DISEASE, *generator.sample(nodes["name"].to_list(), size.diseases - 1)]
        edges, nodes = edges.filter(pl.col("head").is_in(kept)), nodes.filter(pl.col("name").is_in(kept))

    def renamed(label, name, mark):
        return pl.when(pl.col(label) == "Department").then(name).otherwise(pl.col(name) + mark).alias(name)

    marks = _MARKS[: size.copies]
    tables = {
        "edges": [edges.with_columns(renamed("head_type", "head", m), renamed("tail_type", "tail", m)) for m in marks],
        "nodes": [nodes.with_columns(renamed("label", "name", m), pl.col("description") + m) for m in marks],
    }
    (folder / "graph").mkdir(exist_ok=True)
    for name, copies in tables.items():
        rows = pl.concat(copies).unique(maintain_order=True)
        rows.sample(fraction=1, shuffle=True, seed=8).write_csv(folder / "graph" / f"{name}.csv")


def _images(data, folder, size, generator):
    names = {name for _, name in read(STARTER_PACK).nodes}
    for subject in islice((path for path in sorted((data / "images").iterdir()) if path.name in names), _IMAGES):
        shutil.copytree(subject, folder / "images" / subject.name, dirs_exist_ok=True)


def _pairs(data, folder, size, generator):
    pairs = [pair for file in sorted((data / "qa" / "raw").iterdir()) for pair in read_pairs(file).pairs]

    def changed(pair):
        clauses = (generator.choice(re.split("[，。]", text))[:20] for text in generator.choice(pairs))
        return tuple(f"{clause}，{text}" for clause, text in zip(clauses, pair, strict=True))

    given, held = _drawn(list(map(tuple, pairs)), size.answers, changed, generator)
    _write(folder / "pairs.jsonl", ({"question": question, "answer": answer} for question, answer in given))
    _write(folder / "pairs-test.jsonl", ({"question": question, "answer": answer} for question, answer in held))
    rows = (
        {"question": q, "candidates": [a, *(b for _, b in generator.sample(held, _CANDIDATES - 1))]} for q, a in held
    )
    _write(folder / "candidates.jsonl", rows)


def _prescriptions(data, folder, size, generator):
    lines = [
        line for file in sorted((data / "herbs" / "ptm").iterdir()) for line in file.read_text("utf-8").splitlines()
    ]
    lists = [herbs for line in lines if len(herbs := tuple(sorted(set(line.rpartition("\t")[2].split())))) > 2]

    def changed(herbs):
        kept = generator.sample(herbs, len(herbs) - 1)
        return tuple(sorted({*kept, generator.choice(generator.choice(lists))}))

    given, held = _drawn(lists, size.prescriptions, changed, generator)
    _write(folder / "prescriptions.jsonl", ({"herbs": generator.sample(herbs, len(herbs))} for herbs in given))
    texts = (" ".join(f"{herb}{generator.choice((3, 6, 9, 10, 12, 15))}g" for herb in herbs) for herbs in held)
    _write(folder / "prescriptions-test.jsonl", ({"text": text} for text in texts))


def _posts(data, folder, size, generator):
    files = sorted((data / "adr" / "smm4h2017").glob("*.tsv"))
    cells = [line.split("\t") for file in files for line in file.read_text("utf-8").split("\n")[1:] if line]
    posts = [(row[3], int(row[2])) for row in cells]
    words = [word for text, _ in posts for word in text.split()]
    given, held = _drawn(posts, size.posts, lambda post: (_reworded(post[0], words, generator), post[1]), generator)
    for name, rows in (("posts", given), ("posts-test", held)):
        _write(folder / f"{name}.jsonl", ({"text": text, "label": label} for text, label in rows))


def _timelines(data, folder, size, generator):
    users = [
        user for user in sample(data / "depression" / "timelines.jsonl", None) if len(user["posts"]) >= _POSTS_A_USER
    ]
    words = [word for user in users for post in user["posts"] for word in post["text"].split()]
    by_label, numbers = [[user for user in users if user["label"] == label] for label in (0, 1)], count()

    def changed():
        number = next(numbers)
        user = generator.choice(by_label[number % 2])
        posts = generator.sample(user["posts"], _POSTS_A_USER)
        posts = [post | {"text": _reworded(post["text"], words, generator)} for post in posts]
        return user | {"user": f"user{number}", "posts": posts}

    _write(folder / "timelines.jsonl", (changed() for _ in range(size.posts // _POSTS_A_USER)))
    _write(folder / "timelines-test.jsonl", (changed() for _ in range(max(size.posts // _POSTS_A_USER // 10, 10))))


def _reworded(text, words, generator):
    return " ".join([generator.choice(words), text, generator.choice(words)])


def _drawn(real, wanted, changed, generator):
    """So many distinct rows, and a tenth as many others: the real ones first, and then changed copies."""
    total, rows = wanted + wanted // 10, dict.fromkeys(generator.sample(real, len(real)))
    while len(rows) < total:
        rows[changed(generator.choice(real))] = None
    drawn = generator.sample(list(rows)[:total], total)
    return drawn[:wanted], drawn[wanted:]


def _write(file, rows):
    file.write_bytes(b"".join(orjson.dumps(row) + b"\n" for row in rows))
