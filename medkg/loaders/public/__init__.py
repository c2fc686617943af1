"""The catalogue of public data: `sets.toml` describes each set, and `files.tsv` pins its files."""

import csv
import tomllib
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class PinnedFile:
    name: str
    """In the set's folder."""
    repository: str
    commit: str
    path: str
    sha256: str
    size: int


@dataclass(frozen=True)
class PublicSet:
    name: str
    use: str
    """`graph`, or the task that it trains."""
    about: str
    credit: str
    terms: str
    size: int
    """In bytes."""
    files: list[PinnedFile]
    caution: str = ""
    bring: dict[str, str] = field(default_factory=dict)
    """Files that have no pinned copy, each with where the user gets it."""
    joined: str = ""
    """The name of a file that is made by putting the set's files end to end."""
    commands: list[str] = field(default_factory=list)
    """The arguments of each command that uses a training set, in which `./NAME` is one of its files."""

    def notice(self) -> str:
        use = "for the graph" if self.use == "graph" else f"trains {self.use}"
        lines = [
            f"{self.name} ({max(self.size / 1e6, 0.1):.1f} MB, {use}): {self.about}",
            f"By: {self.credit}",
            f"Terms: {self.terms}",
            *([f"Caution: {self.caution}"] if self.caution else []),
            *(f"You supply: {name}, from {where}" for name, where in self.bring.items()),
        ]
        return "\n    ".join(lines)


def catalogue() -> dict[str, PublicSet]:
    folder = Path(__file__).parent
    _, *rows = csv.reader((folder / "files.tsv").read_text(encoding="utf-8").splitlines(), delimiter="\t")
    sets = {}
    for name, said in tomllib.loads((folder / "sets.toml").read_text(encoding="utf-8")).items():
        files = [
            PinnedFile(file, repository, commit, path, sha256, int(size))
            for owner, file, repository, commit, path, sha256, size in rows
            if owner == name
        ]
        sets[name] = PublicSet(name, size=sum(file.size for file in files), files=files, **said)
    return sets
