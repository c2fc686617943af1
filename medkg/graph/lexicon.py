"""Which nodes a written name stands for."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from medkg.graph.schema import label_order
from medkg.graph.snapshot import Snapshot
from medkg.text.folding import fold


class Sense(NamedTuple):
    nodes: list[int]
    """Best first: an exact spelling, then the order of `schema.LABELS`."""
    is_alias: bool
    ambiguous: bool
    """Whether this is an alias of differently named nodes, none of which may be assumed."""


class Lexicon:
    """Names and aliases under their folded spelling. A node's own name beats any alias."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._keys = snapshot.keys
        self._names = _index(enumerate(snapshot.nodes["name"].to_list()))
        self._english = _index(enumerate(snapshot.nodes["name_en"].to_list()))
        aliases = enumerate(snapshot.nodes["aliases"].to_list())
        self._aliases = _index((node, alias) for node, group in aliases for alias in group)

    def spellings(self) -> list[str]:
        return list(self._names | self._english | self._aliases)

    def look_up(self, written: str) -> Sense | None:
        folded = fold(written.strip())
        nodes = self._names.get(folded) or self._english.get(folded) or self._aliases.get(folded)
        if not nodes:
            return None
        keys = self._keys
        ranked = sorted(set(nodes), key=lambda node: (keys[node].name != written, label_order(keys[node].label), node))
        is_alias = folded not in self._names
        return Sense(ranked, is_alias, is_alias and len({keys[node].name for node in nodes}) > 1)


def _index(entries: Iterable[tuple[int, str]]) -> dict[str, list[int]]:
    index: dict[str, list[int]] = defaultdict(list)
    for node, spelling in entries:
        if spelling:
            index[fold(spelling)].append(node)
    return dict(index)
