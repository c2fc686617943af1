"""The demo: the starter pack, in a workspace of its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import orjson

from medkg.errors import InputError
from medkg.files.atomic import write_bytes
from medkg.loaders import STARTER_PACK, STARTER_SOURCE
from medkg.progress import Progress, silent
from medkg.workspace.workspace import Workspace

if TYPE_CHECKING:
    from medkg.tasks.adr.prediction import Prediction
    from medkg.tasks.adr.signals import Signals
    from medkg.tasks.depression.prediction import Risk

POSTS = ("sertralin is giving me a terrible headache", "no nausea on cipro so far, good news")
QUESTIONS = ("百日咳有哪些症状？", "痛风不能吃什么？", "What tests are needed for asthma?")


@contextmanager
def demo_workspace(home: Path, progress: Progress = silent) -> Iterator[Workspace]:
    """Always on the embedded store, and never in a workspace that holds anything else."""
    with Workspace(home, graph="", progress=progress) as workspace:
        marker = workspace.home.root / "demo"
        if not marker.exists() and (workspace.home.graph.exists() or workspace.home.models.exists()):
            raise InputError(f"{home} is a workspace in use; give the demo a folder of its own with --home")
        marker.touch()
        workspace.load(STARTER_PACK, source=STARTER_SOURCE, replace=True)
        yield workspace


@dataclass(frozen=True)
class SocialSamples:
    reactions: dict[str, "Prediction"]
    signals: "Signals"
    risk: "Risk"
    charts: list[str]
    note: str = "These two models learned from a few model-written posts. They show the output, and no more."


def social_samples(workspace: Workspace) -> SocialSamples:
    """Train the two post classifiers on made-up data, with models that need no download, and try them."""
    from medkg.tasks.adr import SAMPLE_POSTS
    from medkg.tasks.depression.generated import timelines

    root = workspace.home.root
    posts, users, charts = root / "posts.tsv", root / "timelines.jsonl", [root / "signals.png", root / "emotion.png"]
    write_bytes(posts, SAMPLE_POSTS.read_bytes())
    write_bytes(users, b"".join(orjson.dumps(user) + b"\n" for user in timelines(60)))
    workspace.adr.train(posts, model="tfidf")
    workspace.depression.train(users, epochs=8, dimension=32)
    new = list(timelines(2, seed=1))[1]
    return SocialSamples(
        {post: workspace.adr.predict(post) for post in POSTS},
        workspace.adr.signals(posts, plot=charts[0]),
        workspace.depression.predict(new["posts"], user=new["user"], plot=charts[1]),
        list(map(str, charts)),
    )
