"""Image folders: `NAME/1.jpg`, `NAME.jpg`, or either under a folder named after a label."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from medkg.files.images import open_image
from medkg.graph.schema import NodeKey
from medkg.text.folding import fold

_CHECK_SIDE = 32


class Picture(NamedTuple):
    path: Path
    stored_name: str
    """The hash of its content, and its suffix."""
    parts: tuple[str, ...]
    """The folders that lead to it, from the one that was loaded, and its own stem."""


def read_picture(path: Path, root: Path) -> Picture:
    """Raises `InputError` if the file does not decode."""
    open_image(path, _CHECK_SIDE)
    stored_name = hashlib.sha256(path.read_bytes()).hexdigest() + path.suffix.lower()
    return Picture(path, stored_name, tuple(map(readable, path.with_suffix("").relative_to(root.parent).parts)))


def readable(file_name: str) -> str:
    """A file name as text, also where an ASCII locale has left its bytes undecoded."""
    return file_name.encode(errors="surrogateescape").decode(errors="replace")


class Subjects:
    """Tells which nodes a picture shows. Only names count, since public aliases would attach the wrong pictures."""

    def __init__(self, keys: Iterable[NodeKey], label: str | None) -> None:
        self._by_name: dict[str, set[NodeKey]] = defaultdict(set)
        for key in keys:
            if label is None or fold(key.label) == fold(label):
                self._by_name[fold(key.name)].add(key)
        self._labels = {fold(key.label) for group in self._by_name.values() for key in group}

    def of(self, picture: Picture) -> set[NodeKey]:
        *folders, stem = map(fold, picture.parts)
        labels = self._labels.intersection(folders)
        # A number names a picture within its folder, not a node.
        for name in folders[-1:] if stem.isdigit() else [stem, *folders[-1:]]:
            if found := {key for key in self._by_name.get(name, ()) if not labels or fold(key.label) in labels}:
                return found
        return set()
