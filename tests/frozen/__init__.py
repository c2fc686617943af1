"""Small workspaces of each stored format, which every later version must open. All their content is model-written.

`python -m tests.frozen` writes the one of today's format. Once a format is released, its files are never written again.
"""

import hashlib
import json
import tarfile
from pathlib import Path

from medkg import Workspace
from medkg.tasks.depression.generated import timelines
from tests.support import dump

FOLDER = Path(__file__).parent


def unpacked(format, folder):
    with tarfile.open(FOLDER / f"format-{format}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return Workspace(folder / "home", "")


def expected(format):
    return json.loads((FOLDER / f"format-{format}.json").read_text("utf-8"))


def stored(workspace):
    """What must come back exactly."""
    return {
        "graph": hashlib.sha256(json.dumps(dump(workspace)).encode()).hexdigest(),
        "sources": workspace.sources(),
        "images": sorted(path.name for path in workspace.home.images.iterdir()),
        "bank": workspace.qa.sources(),
    }


USES = {
    "embed": lambda w: [similar.similarity for similar in w.embed.similar("肺炎", top=300)[::30]],
    "qa": lambda w: w.qa.rank("痛风是什么", ["痛风：尿酸过高", "多晒太阳"]).scores,
    "herbs": lambda w: [herb.fit for herb in w.herbs.review("人参 白术 茯苓 甘草").herbs],
    "adr": lambda w: [w.adr.predict("sertraline is giving me a terrible headache").probability],
    "depression": lambda w: [w.depression.predict(list(timelines(2, seed=1))[1]["posts"]).risk],
}
"""Numbers from each model, which must come back nearly the same on any processor."""
