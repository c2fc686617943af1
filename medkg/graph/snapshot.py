"""The whole graph as arrays, for everything that must not ask the database row by row."""

import io
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import orjson
import polars as pl
from numpy.typing import NDArray

from medkg.errors import InputError
from medkg.files.atomic import write_bytes
from medkg.files.writing import parquet_bytes
from medkg.graph import catalog, statements
from medkg.graph.bulk import collector_paused
from medkg.graph.portion import is_alias
from medkg.graph.provenance import Properties, as_texts, sources_of
from medkg.graph.schema import FORMAT, EdgeKey, NodeKey
from medkg.graph.store import Store

Ids = NDArray[np.int64]
_TEXTS = pl.List(pl.String)
_NODE_COLUMNS = pl.Schema(
    {
        "label": pl.String(),
        "name": pl.String(),
        "name_en": pl.String(),
        "aliases": _TEXTS,
        "description": pl.String(),
        "images": _TEXTS,
        "properties": pl.String(),
    }
)
_EDGE_COLUMNS = ("relation", "tail", "sources")


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Nodes are numbered in order of label and name, and edges are sorted, so both stores give equal snapshots."""

    revision: str
    nodes: pl.DataFrame
    relations: list[str]
    source_lists: list[list[str]]
    edges: Ids
    """One row an edge: head, relation, tail, and an index into `source_lists`."""
    retracted_aliases: list[list[str]]
    """Each a node's name and an alias, which the everyday synonyms must not bring back."""
    unfinished: list[str]
    """The sources that it holds only in part. While there are any, a fact's absence says nothing."""

    @cached_property
    def keys(self) -> list[NodeKey]:
        return list(map(NodeKey, self.nodes["label"].to_list(), self.nodes["name"].to_list()))

    @cached_property
    def ids(self) -> dict[NodeKey, int]:
        return {key: node for node, key in enumerate(self.keys)}

    @cached_property
    def labels(self) -> dict[str, range]:
        """Each label's nodes."""
        runs = self.nodes["label"].rle().struct.unnest().select("value", "len", end=pl.col("len").cum_sum())
        return {label: range(end - count, end) for label, count, end in runs.iter_rows()}

    @cached_property
    def degrees(self) -> Ids:
        return np.bincount(self.edges[:, [0, 2]].ravel(), minlength=len(self.nodes))

    def properties(self, node: int) -> Properties:
        stored: Properties = orjson.loads(self.nodes["properties"][node])
        description = self.nodes["description"][node]
        return {**stored, "description": description} if description else stored

    def outgoing(self, node: int, relation: str) -> Ids:
        return self._of_type(self.edges[self._starts[node] : self._starts[node + 1]], relation)

    def incoming(self, node: int, relation: str) -> Ids:
        order, starts = self._by_tail
        return self._of_type(self.edges[order[starts[node] : starts[node + 1]]], relation)

    def _of_type(self, edges: Ids, relation: str) -> Ids:
        wanted = self.relations.index(relation) if relation in self.relations else -1
        return edges[np.flatnonzero(edges[:, 1] == wanted)]

    @cached_property
    def _starts(self) -> Ids:
        return np.searchsorted(self.edges[:, 0], np.arange(len(self.nodes) + 1))

    @cached_property
    def _by_tail(self) -> tuple[Ids, Ids]:
        order = np.argsort(self.edges[:, 2], kind="stable")
        return order, np.searchsorted(self.edges[order, 2], np.arange(len(self.nodes) + 1))

    @classmethod
    @collector_paused()
    def scan(cls, store: Store) -> Self:
        with store.held():
            # Taken first: if an edit lands during the scan, the next check sees a newer revision.
            revision = store.revision()
            owned, unfinished = catalog.owned_labels(store), set(catalog.unfinished(store))
            node_rows = store.read(statements.SCAN_NODES)
            edge_rows = store.read(statements.SCAN_EDGES)
            retracted = [EdgeKey(*orjson.loads(row["key"])) for row in store.read(statements.READ_RETRACTIONS)]
            unfinished.update(catalog.unfinished(store))  # On Neo4j, a load may have begun during the scan.
        keys = {
            row["id"]: (catalog.main_label(row["labels"], owned), str(row["properties"].pop("name")))
            for row in node_rows
            if row["labels"]
        }
        stored = {keys[row["id"]]: row["properties"] for row in node_rows if row["id"] in keys}
        numbers = {key: node for node, key in enumerate(sorted(stored))}
        ids = {store_id: numbers[key] for store_id, key in keys.items()}
        nodes = pl.DataFrame([_node_row(*key, stored[key]) for key in numbers], _NODE_COLUMNS, orient="row")

        groups = [
            (ids[r["head"]], r["relation"], tuple(sources_of(r)), r["tails"]) for r in edge_rows if r["head"] in ids
        ]
        relations = {name: at for at, name in enumerate(sorted({group[1] for group in groups}))}
        lists = {names: at for at, names in enumerate(sorted({group[2] for group in groups}))}
        fans = np.array([(head, relations[relation], 0, lists[sources]) for head, relation, sources, _ in groups])
        edges = np.repeat(fans.reshape(-1, 4).astype(np.int64), [len(group[3]) for group in groups], axis=0)
        edges[:, 2] = [ids.get(tail, -1) for group in groups for tail in group[3]]
        edges = edges[edges[:, 2] >= 0]
        triples = (edges[:, 0] * len(relations) + edges[:, 1]) * len(nodes) + edges[:, 2]
        order = np.lexsort((edges[:, 3], triples))
        edges = edges[order[np.diff(triples[order], prepend=-1) > 0]]
        aliases = sorted([key.head, key.tail] for key in retracted if is_alias(key))
        return cls(revision, nodes, list(relations), list(map(list, lists)), edges, aliases, sorted(unfinished))

    def save(self, path: Path) -> None:
        """One Parquet file: a row a node, with its outgoing edges as lists."""
        edges = pl.DataFrame(self.edges, ["node", *_EDGE_COLUMNS], orient="row").group_by("node").agg(pl.all())
        numbered = self.nodes.with_columns(node=pl.int_range(pl.len(), dtype=pl.Int64))
        about = {"format": FORMAT, "revision": self.revision, "relations": self.relations, "sources": self.source_lists}
        about |= {"retracted_aliases": self.retracted_aliases, "unfinished": self.unfinished}
        frame = numbered.join(edges, on="node", how="left", maintain_order="left")
        write_bytes(path, parquet_bytes(frame, compression="lz4", metadata={"medkg": orjson.dumps(about).decode()}))

    @staticmethod
    def revision_of(path: Path) -> str | None:
        """Reads only the file's end."""
        with suppress(OSError, KeyError, pl.exceptions.PolarsError), path.open("rb") as file:
            return str(orjson.loads(pl.read_parquet_metadata(file)["medkg"])["revision"])
        return None

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            content = path.read_bytes()
            about = orjson.loads(pl.read_parquet_metadata(io.BytesIO(content))["medkg"])
            if about["format"] != FORMAT:
                raise InputError(f"{path}: a snapshot of format {about['format']}; upgrade medkg to read it")
            frame, aliases, unfinished = pl.read_parquet(content), about["retracted_aliases"], about["unfinished"]
        except (OSError, KeyError, pl.exceptions.PolarsError) as error:
            raise InputError(f"{path}: not a readable snapshot ({error}); `medkg snapshot` writes one") from None
        linked = frame.select("node", *_EDGE_COLUMNS).drop_nulls()
        heads = np.repeat(linked["node"].to_numpy(), linked["tail"].list.len().to_numpy())
        edges = np.column_stack([heads, *(linked[name].explode().drop_nulls().to_numpy() for name in _EDGE_COLUMNS)])
        nodes = frame.select(_NODE_COLUMNS.names())
        return cls(about["revision"], nodes, about["relations"], about["sources"], edges, aliases, unfinished)


def _node_row(label: str, name: str, stored: Properties) -> tuple[object, ...]:
    stored.pop("embedding", None)
    aliases, images = as_texts(stored.get("aliases")), as_texts(stored.get("images"))
    english, description = (
        " ".join(as_texts(stored.get("name_en"))),
        " ".join(as_texts(stored.pop("description", None))),
    )
    rest = orjson.dumps(stored, default=str, option=orjson.OPT_SORT_KEYS).decode()
    return label, name, english, aliases, description, images, rest
