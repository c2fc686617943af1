"""The parts of a reply, and what passes between those who make them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from medkg.graph.linker import Mention
from medkg.graph.snapshot import Snapshot

REVIEWED = "reviewed:"
"""A user vouches for a source by beginning its name so. No name that is taken from a file's does on its own."""


def is_reviewed(sources: Iterable[str]) -> bool:
    return any(source.startswith(REVIEWED) for source in sources)


@dataclass(frozen=True)
class Fact:
    head: str
    relation: str
    """A relation type, or the name of a property whose text is the `tail`."""
    tail: str
    sources: list[str]
    reviewed: bool

    @classmethod
    def of_edge(cls, graph: Snapshot, edge: list[int]) -> Self:
        head, relation, tail, sources = edge
        given = graph.source_lists[sources]
        return cls(graph.keys[head].name, graph.relations[relation], graph.keys[tail].name, given, is_reviewed(given))


@dataclass(frozen=True)
class Suspect:
    name: str
    matched: list[str]
    """The question's symptoms that this disease has."""


@dataclass(frozen=True)
class EvidencePath:
    nodes: list[str]
    """From a name in the question to one in the answer; just one, if both mention it."""
    labels: list[str]
    edges: list[Fact]
    weight: float


@dataclass(frozen=True)
class RankedAnswer:
    text: str
    score: float
    paths: list[EvidencePath]
    question: str
    """The question that it was written for, by someone whose case may differ."""
    id: int
    source: str
    reviewed: bool


@dataclass(frozen=True)
class Query:
    """A question, as the bank is asked it."""

    text: str
    top: int
    plain: bool
    """Whether it is a short question that the graph has facts for. Such a one does not wait for the encoder."""
    mentions: list[Mention]


@dataclass(frozen=True)
class Ranking:
    scores: list[float]
    paths: list[list[EvidencePath]]
    """Both have an item for each candidate, in the order given."""
