"""What the disease-site formats share: a disease with texts and lists, and the debris that scraping leaves."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from medkg.files.documents import Document, to_cell
from medkg.graph.schema import RELATIONS, EdgeKey, NodeKey
from medkg.loaders.records import Edge, Node, Record, Skip

_PLACEHOLDER = re.compile(r"\W*|暂无.{0,4}|无")
# GBK bytes read as Latin-1.
_GARBLED = re.compile("[\u00a1-\u00ff]{4}|\ufffd")


@lru_cache(maxsize=1 << 16)
def fault(name: str) -> str | None:
    """Why a scraped name cannot identify a node, if it cannot."""
    if _PLACEHOLDER.fullmatch(name):
        return "a placeholder, not a name"
    if name.endswith(("...", "…")):
        return "the name is cut short with ..."
    return "the text is garbled" if _GARBLED.search(name) else None


def disease_records(
    line: int,
    name: str,
    texts: Mapping[str, str],
    links: Iterable[tuple[str, Sequence[str]]],
    aliases: Sequence[str] = (),
) -> Iterator[Record]:
    """One disease: `texts` are its properties, and `links` pairs a standard relation with the names of its tails."""
    if reason := fault(name) if name else "the record has no name":
        yield Skip(line, "row", reason, name)
        yield from (Skip(line, "edge", "its disease was skipped", tail) for _, tails in links for tail in tails)
        return
    properties = {}
    for key, text in texts.items():
        if _GARBLED.search(text, 0, 40):
            yield Skip(line, "property", "the text is garbled", f"{key} of {name}")
        elif not _PLACEHOLDER.fullmatch(text):
            properties[key] = text
    yield from (Skip(line, "alias", reason, alias) for alias in aliases if (reason := fault(alias)))
    yield Node(line, NodeKey("Disease", name), [alias for alias in aliases if not fault(alias)], properties)
    for relation, tails in links:
        label = RELATIONS[relation][1]
        for tail in tails:
            if (
                reason := "a disease listed as its own complication"
                if (label, tail) == ("Disease", name)
                else fault(tail)
            ):
                yield Skip(line, "edge", reason, tail)
            else:
                yield Edge(line, EdgeKey("Disease", name, relation, label, tail))


class JsonRecord:
    """A JSON object whose values are reached by dotted paths. Absent and null values are empty."""

    def __init__(self, document: Document, line: int, value: Any) -> None:
        self._document, self._line, self._value = document, line, value

    def text(self, path: str) -> str:
        cell = to_cell(self._get(path))
        return cell if isinstance(cell, str) else "\n".join(cell)

    def name(self, path: str) -> str:
        if isinstance(self._get(path), list):
            raise self._document.error(self._line, f"{path} must be one name, and is a list")
        return self.text(path)

    def names(self, path: str) -> list[str]:
        value = self._get(path) or []
        items = value if isinstance(value, list) else [value]
        if any(isinstance(item, dict | list) for item in items) or not isinstance(value, list | str):
            raise self._document.error(self._line, f"{path} must be a list of names")
        return list(to_cell(items))

    def _get(self, path: str) -> Any:
        value = self._value
        for key in path.split("."):
            if not isinstance(value, dict):
                raise self._document.error(self._line, f"expected a JSON object that holds {key!r}")
            if (value := value.get(key)) is None:
                return None
        if isinstance(value, dict):
            raise self._document.error(self._line, f"{path} must be text or a list, and is an object")
        return value
