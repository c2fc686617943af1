"""Fetching public data: the terms are shown, the files are downloaded, and sets for the graph are loaded."""

import os
import shlex
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from medkg.errors import InputError
from medkg.loaders.public import PublicSet, catalogue, downloading
from medkg.loaders.records import Hints
from medkg.workspace.loading import LoadReport, load

if TYPE_CHECKING:
    from medkg.workspace.workspace import PathLike, Workspace


@dataclass(frozen=True)
class Fetched:
    name: str
    terms: str
    folder: str
    loaded: LoadReport | None
    """For a set that belongs in the graph."""
    commands: list[str]
    """For a training set, quoted for this system's shell."""


def fetch(workspace: "Workspace", names: Sequence[str], data: "PathLike | None", mirror: str | None) -> list[Fetched]:
    root = Path(data or os.environ.get("MEDKG_DATA") or workspace.home.root / "data").expanduser().absolute()
    pattern = downloading.address_pattern(mirror or os.environ.get("MEDKG_MIRROR") or downloading.GITHUB)
    sets = _chosen(names, root)
    for public in sets:
        print(public.notice(), file=sys.stderr, flush=True)
    for public in sets:
        downloading.download(public, root / public.name, pattern, workspace.progress)
    return [_put_to_use(workspace, public, root / public.name) for public in sets]


def _chosen(names: Sequence[str], root: Path) -> list[PublicSet]:
    known = catalogue()
    if not names or (unknown := [name for name in names if name not in known]):
        fault = f"no public set is called {unknown[0]!r}" if names else "name a set to fetch"
        raise InputError(f"{fault}; choose from {', '.join(known)}")
    sets = [known[name] for name in dict.fromkeys(names)]
    for public in sets:
        for file, where in public.bring.items():
            if not (target := root / public.name / file).is_file():
                raise InputError(
                    f"{public.name} needs {file}, of which there is no pinned copy; "
                    f"get it from {where}, save it as {target}, and repeat the command"
                )
    return sets


def _put_to_use(workspace: "Workspace", public: PublicSet, folder: Path) -> Fetched:
    report = None
    if public.use == "graph":
        # By name, since the folder may also hold half a file that a killed download has left.
        files = [folder / name for name in (*public.bring, *(file.name for file in public.files)) if name != "LICENSE"]
        with workspace.changing() as store:
            report = load(
                store, workspace.home, files, public.name, Hints(),
                unchanging=True, replace=False, dry_run=False, progress=workspace.progress,
            )  # fmt: skip
    commands = [
        ["medkg", *workspace.flags, *(str(folder / word) if word.startswith("./") else word for word in line.split())]
        for line in public.commands
    ]
    quoted = map(subprocess.list2cmdline if sys.platform == "win32" else shlex.join, commands)
    return Fetched(public.name, public.terms, str(folder), report, list(quoted))
