"""The core rules that ship with medkg, and the herb that a written name stands for under them."""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from medkg.files.documents import read_documents
from medkg.graph.lexicon import Lexicon
from medkg.graph.provenance import Properties
from medkg.graph.snapshot import Snapshot
from medkg.loaders import triples
from medkg.loaders.herbs import rules
from medkg.loaders.herbs.terms import HERB
from medkg.loaders.records import Edge, Hints, Node
from medkg.text.herb_names import CURED, RAW, stems

CORE_RULES = Path(__file__).with_name("core-rules-model-written")
_SLIPS = str.maketrans("已巳", "己己")


class HerbNames:
    """The lexicon of some herbs. It is asked about every stretch of a prescription, so a miss is quick."""

    def __init__(self, herbs: Iterable[tuple[str, str, list[str]]]) -> None:
        """For each herb its name, English name and aliases. An empty name leaves the herb to its aliases."""
        columns = pl.Schema({"name": pl.String(), "name_en": pl.String(), "aliases": pl.List(pl.String)})
        nodes = pl.DataFrame(list(herbs), columns, orient="row").with_columns(label=pl.lit(HERB))
        self._lexicon = Lexicon(Snapshot("", nodes, [], [], np.empty((0, 4), np.int64), [], []))
        self.spellings = frozenset(self._lexicon.spellings())

    def rows(self, folded: str) -> list[int]:
        sense = self._lexicon.look_up(folded) if folded in self.spellings else None
        return sorted(sense.nodes) if sense else []


class Core:
    def __init__(self) -> None:
        [herbs], [relations] = (read_documents(CORE_RULES / name, "utf-8") for name in ("herbs.csv", "relations.csv"))
        nodes = [record for record in rules.read(herbs, Hints()) or () if isinstance(record, Node)]
        edges = [record for record in triples.read(relations, Hints()) or () if isinstance(record, Edge)]
        self.herbs: Mapping[str, Properties] = {node.key.name: node.properties or {} for node in nodes}
        self.parents = {key.head: key.tail for _, key, _ in edges if key.relation == "PROCESSED_FROM"}
        self.pairs = {(key.head, key.tail): said or {} for _, key, said in edges if key.relation == "INCOMPATIBLE_WITH"}
        names, listed = HerbNames((node.key.name, "", list(node.aliases)) for node in nodes), list(self.herbs)
        self.spellings = {text: tuple(listed[row] for row in names.rows(text)) for text in names.spellings}
        """Each name and alias, with every herb that it may mean."""

    def resolve(self, folded: str, process: str = "") -> tuple[str, ...]:
        """The herbs that a name may mean, also with its processing or cut. `process` is what a note says of that."""
        folded = folded.translate(_SLIPS)
        if names := self.spellings.get(folded):
            return self.processed(names, process, folded) if process else names
        for prefix, stem in stems(folded):
            if names := self.spellings.get(stem):
                return self.processed(names, process if process in RAW else prefix or process, stem)
        return ()

    def knows(self, folded: str) -> bool:
        return bool(self.resolve(folded))

    def standard(self, folded: str) -> str:
        """The standard name where there is just one, and else the name as it is."""
        names = self.resolve(folded)
        return names[0] if len(names) == 1 else folded

    def processed(self, names: Iterable[str], process: str, stem: str) -> tuple[str, ...]:
        """Those forms of these herbs that the processing gives, where a form has rules of its own."""
        return tuple(dict.fromkeys(self._form(name, process, stem) for name in names))

    def ancestors(self, name: str) -> list[str]:
        parent = self.parents.get(name)
        return [parent, *self.ancestors(parent)] if parent else []

    def _form(self, name: str, process: str, stem: str) -> str:
        if process in RAW:
            rawest = [name, *self.ancestors(name)][-1]
            if {"raw", "external"}.intersection(self.herbs.get(rawest, {}).get("use", ())):
                return rawest
        elif stem.startswith(RAW):
            return name
        prefixes = (process, process[-1:], "制" if process.endswith(CURED) else "")
        forms = (self.spellings.get(prefix + base, ()) for prefix in prefixes if prefix for base in (stem, name))
        return next((form[0] for form in forms if len(form) == 1), name)


@cache
def core() -> Core:
    return Core()
