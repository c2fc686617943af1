"""The demo: the starter pack, in a workspace of its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from medkg.errors import InputError
from medkg.loaders import STARTER_PACK, STARTER_SOURCE
from medkg.progress import Progress, silent
from medkg.workspace.workspace import Workspace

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
