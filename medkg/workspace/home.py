"""The workspace folder: where things lie in it, and its format."""

from dataclasses import dataclass
from pathlib import Path

import orjson

from medkg.errors import InputError
from medkg.files.atomic import write_bytes

FORMAT = 1


@dataclass(frozen=True)
class Home:
    root: Path

    @property
    def graph(self) -> Path:
        return self.root / "graph"

    @property
    def images(self) -> Path:
        return self.root / "images"

    @property
    def models(self) -> Path:
        return self.root / "models"

    @property
    def answers(self) -> Path:
        return self.root / "answers.sqlite"

    @property
    def cache(self) -> Path:
        """Everything here can be made again."""
        return self.root / "cache"

    def open(self) -> None:
        """Make the folder, or check that this medkg can read the one that is there."""
        marker = self.root / "workspace.json"
        if not marker.exists():
            if not self.root.exists():
                write_bytes(self.root / ".gitignore", b"*\n")
            write_bytes(marker, orjson.dumps({"format": FORMAT}))
        try:
            found = orjson.loads(marker.read_bytes())["format"]
        except (orjson.JSONDecodeError, KeyError, TypeError):
            raise InputError(f"{marker}: damaged, or not medkg's; restore it, or set MEDKG_HOME elsewhere") from None
        if found != FORMAT:
            raise InputError(f"{self.root} has format {found} and this medkg reads {FORMAT}; upgrade medkg")
