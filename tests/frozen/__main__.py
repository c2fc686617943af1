import json
import shutil
import tarfile
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from medkg import Workspace
from medkg.learning.saving import load_arrays, save_arrays
from medkg.loaders import STARTER_PACK, STARTER_SOURCE
from medkg.tasks.adr import SAMPLE_POSTS
from medkg.tasks.depression.generated import timelines
from medkg.workspace.home import FORMAT
from tests.frozen import FOLDER, USES, stored
from tests.support import TYPED

HERBS = ["人参", "白术", "茯苓", "甘草", "当归", "川芎", "白芍", "熟地黄", "黄芪", "陈皮", "半夏", "生姜"]


def build(folder):
    def written(name, lines):
        (folder / name).write_text("\n".join(lines), "utf-8")
        return folder / name

    workspace = Workspace(folder / "home", "")
    workspace.load(STARTER_PACK, source=STARTER_SOURCE)
    (picture := folder / "photos" / "人参" / "1.png").parent.mkdir(parents=True)
    Image.new("RGB", (64, 64), "tan").save(picture)
    fixes = written("fixes.csv", [f"{TYPED.strip()},retract", "Disease,感冒,TREATED_WITH,Drug,布洛芬,yes"])
    workspace.load(picture.parents[1], fixes, written("notes.csv", ["label,name,description", "Disease,痛风,尿酸过高"]))
    workspace.cypher("MATCH (d:Disease {name: '痛风'}) SET d.checked = date('2020-01-02')", write=True)
    rows = workspace.cypher("MATCH (d:Disease) RETURN d.name AS name, d.description AS text ORDER BY name")
    pairs = written("pairs.tsv", ["question\tanswer", *("{name}是什么\t{name}：{text}".format(**row) for row in rows)])
    workspace.qa.train(pairs, encoder="none")
    workspace.qa.index(pairs)
    sets = (" ".join(herb for at, herb in enumerate(HERBS) if number >> at & 1) for number in range(7, 4096, 13))
    workspace.herbs.train(written("prescriptions.csv", ["text", *sets]), epochs=1)
    workspace.embed.train(epochs=1, dimension=8, modalities=["structure"])
    workspace.adr.train(SAMPLE_POSTS, model="tfidf")
    workspace.depression.train(written("timelines.jsonl", map(json.dumps, timelines(40))), epochs=1, dimension=8)
    return workspace


def coarsen(file):
    """Large tables of weights are rounded to few values, so that the archive stays small."""
    arrays, card = load_arrays(file, "")
    for name, array in arrays.items():
        if array.dtype.kind == "f" and array.ndim > 1 and array.size > 5000:
            step = np.abs(array).max() / 1.02
            arrays[name] = np.trunc(array / (step or 1)) * step + 0
    save_arrays(file, arrays, card)


def anonymous(entry):
    entry.uname, entry.gname, entry.uid, entry.gid = "", "", 0, 0
    return entry


with tempfile.TemporaryDirectory() as scratch:
    built = build(Path(scratch))
    for model in built.home.models.rglob("*.safetensors"):
        if model != built.embed.path:
            coarsen(model)
    said = {"stored": stored(built), "uses": {name: use(built) for name, use in USES.items()}}
    (FOLDER / f"format-{FORMAT}.json").write_text(json.dumps(said, indent=1, ensure_ascii=False) + "\n", "utf-8")
    shutil.rmtree(built.home.cache)
    with tarfile.open(FOLDER / f"format-{FORMAT}.tar.xz", "w:xz", preset=3) as archive:
        archive.add(built.home.root, "home", filter=anonymous)
