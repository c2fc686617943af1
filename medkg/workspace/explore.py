"""Looking around the graph: `Workspace.explore`. All of it reads the snapshot, and none of it the store."""

from __future__ import annotations

import io
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from medkg.errors import InputError
from medkg.files.images import open_image
from medkg.graph.linker import check_text
from medkg.graph.name_search import NameSearch
from medkg.graph.outline import Outline
from medkg.graph.provenance import property_sources, sources_of
from medkg.graph.schema import MAX_NAME_CHARACTERS, RELATIONS, NodeKey, is_reserved
from medkg.graph.snapshot import Snapshot
from medkg.qa.results import is_reviewed

if TYPE_CHECKING:
    from medkg.workspace.workspace import Workspace

Direction = Literal["out", "in"]
_STORED_IMAGE = re.compile(r"[0-9a-f]{64}\.[a-z]{3,4}")
_SUMMARY_CHARACTERS = 120


class NotFoundError(InputError):
    """The workspace has no such node or image."""


@dataclass(frozen=True)
class Brief:
    label: str
    name: str
    name_en: str | None
    degree: int


@dataclass(frozen=True)
class Match(Brief):
    matched: str
    """The name, English name or alias that the text was found in."""
    summary: str
    """The beginning of the description."""


@dataclass(frozen=True)
class Matches:
    total: int
    matches: list[Match]


@dataclass(frozen=True)
class Neighbour(Brief):
    sources: list[str]
    """Who gave the edge."""
    reviewed: bool


@dataclass(frozen=True)
class Neighbours:
    relation: str
    direction: Direction
    """`out` where the node is the head."""
    total: int
    neighbours: list[Neighbour]
    """One page of them, the best-connected first."""


@dataclass(frozen=True)
class Property:
    key: str
    value: Any
    sources: list[str]
    reviewed: bool


@dataclass(frozen=True)
class Node(Brief):
    aliases: list[str]
    description: Property | None
    properties: list[Property]
    images: list[str]
    sources: list[str]
    relations: list[Neighbours]


@dataclass(frozen=True)
class Alike(Brief):
    similarity: float
    """The cosine of the embeddings. It does not make two drugs or foods interchangeable."""


@dataclass(frozen=True)
class ModelStatus:
    trained: bool
    command: str
    """What trains it."""


class Explorer:
    """Nodes are named exactly, by label and name, as `search` gives them."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._search_of, self._outline_of = lru_cache(1)(NameSearch), lru_cache(1)(Outline.of)

    def search(self, text: str, *, label: str | None = None, offset: int = 0, limit: int = 20) -> Matches:
        """The nodes with the text in a name or alias, whatever its letter case, width or traditional characters."""
        check_text(text, MAX_NAME_CHARACTERS)
        linker = self._workspace.linker()
        graph, found = linker.snapshot, self._search_of(linker).find(text)
        nodes = [node for node in found if label in (None, graph.keys[node].label)]
        matches = [
            Match(*_brief(graph, node), found[node], _summary(graph.nodes["description"][node]))
            for node in nodes[_page(offset, limit)]
        ]
        return Matches(len(nodes), matches)

    def node(self, label: str, name: str, *, limit: int = 20) -> Node:
        """All that the graph says of a node, with up to `limit` neighbours for each relation and direction."""
        graph, node = self._locate(label, name)
        stored, properties = graph.properties(node), {}
        for key, value in stored.items():
            if not is_reserved(key) and key != "name_en":
                sources = property_sources(stored, key)
                properties[key] = Property(key, value, sources, is_reviewed(sources))
        directions: tuple[Direction, ...] = ("out", "in")
        groups = (
            _neighbours(graph, node, relation, direction, _page(0, limit))
            for direction in directions
            for relation in dict.fromkeys([*RELATIONS, *graph.relations])
            if relation in graph.relations
        )
        return Node(
            *_brief(graph, node),
            aliases=graph.nodes["aliases"][node].to_list(),
            description=properties.pop("description", None),
            properties=list(properties.values()),
            images=list(filter(_STORED_IMAGE.fullmatch, graph.nodes["images"][node])),
            sources=sources_of(stored),
            relations=[group for group in groups if group.total],
        )

    def neighbours(
        self, label: str, name: str, relation: str, direction: Direction = "out", *, offset: int = 0, limit: int = 20
    ) -> Neighbours:
        """A page of a node's neighbours by one relation."""
        return _neighbours(*self._locate(label, name), relation, direction, _page(offset, limit))

    def similar(self, label: str, name: str, *, top: int = 10) -> list[Alike]:
        """The nodes of the same label whose embeddings lie nearest."""
        graph, _ = self._locate(label, name)
        nearest = self._workspace.embed.similar(name, label=label, top=top)
        found = ((graph.ids.get(NodeKey(other.label, other.name)), other.similarity) for other in nearest)
        return [Alike(*_brief(graph, node), similarity) for node, similarity in found if node is not None]

    def image(self, name: str, *, side: int = 480) -> bytes:
        """One of a node's `images` as a JPEG, which any browser shows, upright and at most `side` pixels each way."""
        path = self._workspace.home.images / name
        if not _STORED_IMAGE.fullmatch(name) or not path.is_file():
            raise NotFoundError("the workspace has no such image")
        picture, content = open_image(path, side), io.BytesIO()
        picture.thumbnail((side, side))
        picture.save(content, "JPEG", quality=88)
        return content.getvalue()

    def schema(self) -> Outline:
        """The labels with their properties, and which relations join which labels."""
        return self._outline_of(self._workspace.snapshot())

    def models(self) -> dict[str, ModelStatus]:
        """For each task, and for the answer bank, whether it has been trained. No model is loaded to tell."""
        home = self._workspace.home

        def status(command: str, *files: str) -> ModelStatus:
            return ModelStatus(any(any(home.models.glob(file)) for file in files), f"medkg {command}")

        return {
            "embeddings": status("embed train", "embeddings.safetensors"),
            "qa": status("qa train FILE", "qa-hybrid.safetensors", "qa-mkan.safetensors"),
            "bank": ModelStatus(home.answers.exists(), "medkg qa index FILE"),
            "herbs": status("herbs train FILE", "herbs.safetensors"),
            "adr": status("adr train FILE", "adr/*.safetensors"),
            "depression": status("depression train FILE", "depression/*.safetensors"),
        }

    def _locate(self, label: str, name: str) -> tuple[Snapshot, int]:
        graph = self._workspace.snapshot()
        if (node := graph.ids.get(NodeKey(label, name))) is None:
            raise NotFoundError(f"the graph has no node with the label {label!r} and the name {name!r}")
        return graph, node


def _page(offset: int, limit: int) -> slice:
    if min(offset, limit) < 0:
        raise InputError("the offset and the limit must be at least 0")
    return slice(offset, offset + limit)


def _brief(graph: Snapshot, node: int) -> tuple[str, str, str | None, int]:
    return *graph.keys[node], graph.nodes["name_en"][node] or None, int(graph.degrees[node])


def _summary(description: str) -> str:
    return description[:_SUMMARY_CHARACTERS] + ("…" if len(description) > _SUMMARY_CHARACTERS else "")


def _neighbours(graph: Snapshot, node: int, relation: str, direction: Direction, page: slice) -> Neighbours:
    edges, end = (graph.outgoing(node, relation), 2) if direction == "out" else (graph.incoming(node, relation), 0)
    shown = edges[np.argsort(-graph.degrees[edges[:, end]], kind="stable")[page]].tolist()
    given = ((edge[end], graph.source_lists[edge[3]]) for edge in shown)
    neighbours = [Neighbour(*_brief(graph, other), sources, is_reviewed(sources)) for other, sources in given]
    return Neighbours(relation, direction, len(edges), neighbours)
