"""Finding nodes by any part of a name, an English name or an alias."""

import polars as pl

from medkg.graph.linker import Linker
from medkg.text.folding import fold

_NAME, _ENGLISH, _ALIAS = range(3)


class NameSearch:
    def __init__(self, linker: Linker) -> None:
        self._lexicon, self._snapshot = linker.lexicon, linker.snapshot
        nodes = linker.snapshot.nodes.with_row_index("node").with_columns(degree=pl.Series(linker.snapshot.degrees))
        spellings = pl.concat(
            [
                nodes.select("node", "degree", written="name", kind=_NAME),
                nodes.select("node", "degree", written="name_en", kind=_ENGLISH),
                nodes.select("node", "degree", written="aliases", kind=_ALIAS).explode("written"),
            ]
        ).filter(pl.col("written") != "")
        folded = pl.Series(list(map(fold, spellings["written"])), dtype=pl.String)
        self._spellings = spellings.with_columns(folded=folded)

    def find(self, text: str) -> dict[int, str]:
        """Nodes, each with the spelling that matched.

        First comes what the linker would read the text as, then whole matches, beginnings and the rest. Within each,
        names come before aliases, and better-connected nodes first.
        """
        if not (wanted := " ".join(fold(text).split())):
            return {}
        folded, sense = pl.col("folded"), self._lexicon.look_up(text)
        found = (
            self._spellings.filter(folded.str.contains(wanted, literal=True))
            .sort(folded != wanted, ~folded.str.starts_with(wanted), "kind", -pl.col("degree"), "node", "written")
            .unique("node", keep="first", maintain_order=True)
        )
        # An everyday synonym is no spelling in the graph, and may stand for a node that the graph lacks.
        meant = {node: text.strip() for node in (sense.nodes if sense else ()) if node < len(self._snapshot.nodes)}
        return meant | dict(zip(found["node"].to_list(), found["written"].to_list(), strict=True))
