"""Who said what about a node or an edge, as pure functions on its stored properties.

`sources` lists everyone who gave the element. `_provenance` is JSON that says who gave each part:

    {"aliases":    {"乙型肝炎": ["xywy_extra"]},
     "images":     {"<hash>.jpg": ["photos"]},
     "properties": {"description": [["older source", "its value"], ["winning source", <CRC-32 of the live value>]]},
     "retracted":  ["an alias that is claimed, but kept out of `aliases`"]}

A live value that no claim accounts for was written in Cypher, and belongs to the source `manual`.
"""

import zlib
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import orjson

from medkg.graph.schema import MANUAL, is_reserved

Properties = dict[str, Any]
_LISTS = ("aliases", "images")


@dataclass(slots=True)
class Attributes:
    """What one source says about one node or edge."""

    aliases: set[str] = field(default_factory=set)
    images: set[str] = field(default_factory=set)
    properties: Properties = field(default_factory=dict)


def claim(stored: Properties | None, source: str, attributes: Attributes | None) -> Properties:
    """The element after `source` has given it. This source's properties now win."""
    if attributes is None and not (stored and stored.keys() - {"sources"}):
        return {"sources": [source] if stored is None else sorted({source, *sources_of(stored)})}
    claims = _Claims(stored)
    claims.sources.add(source)
    if attributes:
        for kind in _LISTS:
            for item in getattr(attributes, kind):
                claims.lists[kind].setdefault(item, set()).add(source)
        for key, value in attributes.properties.items():
            claims.stacks[key] = [*_without(claims.stacks.get(key, []), source), (source, value)]
    return claims.stored()


def withdraw(stored: Properties, source: str) -> Properties | None:
    """The element as if `source` had never given it, or None if nobody else has."""
    if source not in sources_of(stored):
        return stored
    if stored == {"sources": [source]}:
        return None
    claims = _Claims(stored)
    claims.sources.remove(source)
    for kind, items in claims.lists.items():
        claims.lists[kind] = {item: rest for item, sources in items.items() if (rest := sources - {source})}
    claims.stacks = {key: left for key, stack in claims.stacks.items() if (left := _without(stack, source))}
    return claims.stored() if claims.sources or claims.stacks or any(claims.lists.values()) else None


def retract_aliases(stored: Properties, aliases: Collection[str]) -> Properties:
    """The node with exactly these aliases kept out of sight. Their claims stay, so that they can come back."""
    claims = _Claims(stored)
    claims.retracted = set(aliases)
    return claims.stored()


def sources_of(stored: Properties) -> list[str]:
    return as_texts(stored.get("sources")) or [MANUAL]


def property_sources(stored: Properties, key: str) -> list[str]:
    """Who gave the live value of a property."""
    stack = _Claims(stored).stacks[key]
    return sorted(source for source, value in stack if value == stack[-1][1])


def by_source(stored: Properties) -> dict[str, Attributes]:
    """What each source says, also where a later one has overwritten it."""
    claims, said = _Claims(stored), {source: Attributes() for source in sources_of(stored)}
    for alias in as_texts(stored.get("aliases")):
        for source in claims.lists["aliases"][alias]:
            said.setdefault(source, Attributes()).aliases.add(alias)
    for key, stack in claims.stacks.items():
        for source, value in stack:
            said.setdefault(source, Attributes()).properties[key] = value
    return said


def as_texts(value: Any) -> list[str]:
    """A list property, which a hand edit may have made a single value."""
    return [] if value is None else list(map(str, value)) if isinstance(value, list) else [str(value)]


def _without(stack: list[tuple[str, Any]], source: str) -> list[tuple[str, Any]]:
    return [entry for entry in stack if entry[0] != source]


def _checksum(value: Any) -> int:
    return zlib.crc32(orjson.dumps(value, default=str))


class _Claims:
    """Stored properties, opened up and reconciled with any edits made in Cypher."""

    def __init__(self, stored: Properties | None) -> None:
        self.sources = set() if stored is None else set(sources_of(stored))
        stored = stored or {}
        record = orjson.loads(stored.get("_provenance", "{}"))
        self.retracted: set[str] = set(record.get("retracted", ()))
        self.lists: dict[str, dict[str, set[str]]] = {}
        for kind in _LISTS:
            items = [*as_texts(stored.get(kind)), *(self.retracted if kind == "aliases" else ())]
            self.lists[kind] = {item: set(record.get(kind, {}).get(item, [MANUAL])) for item in items}
        self.stacks: dict[str, list[tuple[str, Any]]] = {}
        self.untracked: Properties = {}
        for key, value in stored.items():
            if not is_reserved(key):
                *older, (winner, checksum) = record.get("properties", {}).get(key, [(MANUAL, None)])
                if checksum != _checksum(value):
                    older, winner = _without(older, MANUAL), MANUAL
                self.stacks[key] = [*older, (winner, value)]
            elif key not in {"sources", "_provenance", *_LISTS}:
                self.untracked[key] = value

    def stored(self) -> Properties:
        stored = dict(self.untracked)
        record: dict[str, Any] = {}
        if self.sources - {MANUAL}:
            stored["sources"] = sorted(self.sources)
        for kind, items in self.lists.items():
            if live := sorted(items.keys() - (self.retracted if kind == "aliases" else set())):
                stored[kind] = live
            record[kind] = {item: sorted(sources) for item, sources in items.items() if sources != {MANUAL}}
        record["retracted"] = sorted(self.retracted & self.lists["aliases"].keys())
        record["properties"] = {}
        for key, (*older, (winner, value)) in self.stacks.items():
            stored[key] = value
            if older or winner != MANUAL:
                record["properties"][key] = [*older, (winner, _checksum(value))]
        if record := {key: part for key, part in record.items() if part}:
            stored["_provenance"] = orjson.dumps(record, default=str, option=orjson.OPT_SORT_KEYS).decode()
        return stored
