"""What every loader yields, and what a loader is."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from medkg.files.documents import Cell, Document
from medkg.graph.provenance import Properties
from medkg.graph.schema import EdgeKey, NodeKey


class Node(NamedTuple):
    line: int
    key: NodeKey
    aliases: Sequence[str] = ()
    properties: Properties | None = None


class Edge(NamedTuple):
    line: int
    key: EdgeKey
    properties: Properties | None = None


class Tally(NamedTuple):
    """An edge whose `weight` is a count, which adds up over the files of one source."""

    line: int
    key: EdgeKey
    weight: int


class Retraction(NamedTuple):
    line: int
    key: EdgeKey


class Skip(NamedTuple):
    line: int
    what: str
    """One of row, edge, alias, property, column, image and file."""
    reason: str
    value: str = ""


Record = Node | Edge | Tally | Retraction | Skip


@dataclass(frozen=True)
class Hints:
    """What the user says about files that do not speak for themselves."""

    format: str | None = None
    label: str | None = None
    encoding: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)


Loader = Callable[[Document, Hints], Iterator[Record] | None]
"""Gives a document's records, or None at once if the document is not in its format."""


def split_aliases(cell: Cell) -> list[str]:
    """Aliases are split by | or ; where the cell has one, so that a name may hold a comma; otherwise by commas."""
    if isinstance(cell, list):
        return cell
    separators = "[|;；\n]" if re.search("[|;；\n]", cell) else r"(?<!\d),|,(?!\d)|[，、]"
    return [alias for part in re.split(separators, cell) if (alias := part.strip())]
