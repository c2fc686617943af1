"""Which nodes a written name stands for."""

import csv
from collections import defaultdict
from collections.abc import Iterable
from importlib import resources
from typing import NamedTuple

from medkg.graph.schema import NodeKey, label_order
from medkg.graph.snapshot import Snapshot
from medkg.text.folding import fold

EVERYDAY_SYNONYMS = resources.files(__package__) / "everyday-synonyms.csv"


class Sense(NamedTuple):
    nodes: list[int]
    """Positions in `Lexicon.keys`, best first: an exact spelling, then the order of `schema.LABELS`."""
    is_alias: bool
    ambiguous: bool
    """Whether this is an alias of differently named nodes, none of which may be assumed."""


class Lexicon:
    """Names and aliases under their folded spelling. A node's own name beats any alias."""

    def __init__(self, snapshot: Snapshot, *, everyday: bool = False) -> None:
        """`everyday` lays the package's synonyms beneath the graph's own names and aliases."""
        self.keys = list(snapshot.keys)
        """The snapshot's nodes, and after them the everyday complaints and diseases that it lacks."""
        self._names = _index(enumerate(snapshot.nodes["name"].to_list()))
        self._english = _index(enumerate(snapshot.nodes["name_en"].to_list()))
        aliases = enumerate(snapshot.nodes["aliases"].to_list())
        self._aliases = _index((node, alias) for node, group in aliases for alias in group)
        self._retracted = {(name, fold(alias)) for name, alias in snapshot.retracted_aliases}
        for row in everyday_synonyms() if everyday else ():
            spellings = [row["name"], row["name_en"], *row["aliases"].split("|")]
            self._lay_beneath(NodeKey(row["label"], row["name"]), [fold(text) for text in spellings if text])

    def spellings(self) -> list[str]:
        return list(self._names | self._english | self._aliases)

    def look_up(self, written: str) -> Sense | None:
        folded = fold(written.strip())
        nodes = self._names.get(folded) or self._english.get(folded) or self._aliases.get(folded)
        if not nodes:
            return None
        keys = self.keys
        ranked = sorted(set(nodes), key=lambda node: (keys[node].name != written, label_order(keys[node].label), node))
        is_alias = folded not in self._names
        return Sense(ranked, is_alias, is_alias and len({keys[node].name for node in nodes}) > 1)

    def _lay_beneath(self, key: NodeKey, synonyms: list[str]) -> None:
        """Synonyms stand for the first of them that names a node. Aliases are too often wrong to be followed."""
        named = (index[name] for index in (self._names, self._english) for name in synonyms if name in index)
        if (nodes := next(named, None)) is None:
            nodes = [len(self.keys)]
            self.keys.append(key)
            if synonyms[0] not in self._aliases:
                self._names[synonyms[0]] = nodes
        for synonym in synonyms:
            if (self.keys[nodes[0]].name, synonym) not in self._retracted:
                self._aliases.setdefault(synonym, nodes)


def everyday_synonyms() -> Iterable[dict[str, str]]:
    return csv.DictReader(EVERYDAY_SYNONYMS.read_text("utf-8").splitlines())


def _index(entries: Iterable[tuple[int, str]]) -> dict[str, list[int]]:
    index: dict[str, list[int]] = defaultdict(list)
    for node, spelling in entries:
        if spelling:
            index[fold(spelling)].append(node)
    return dict(index)
