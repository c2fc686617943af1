"""The shape of a graph: which labels it has, with which properties, and how they are joined."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Self

import orjson
import polars as pl

from medkg.graph.schema import label_order
from medkg.graph.snapshot import Snapshot


@dataclass(frozen=True)
class LabelOutline:
    label: str
    nodes: int
    properties: list[str]
    """Those that any of its nodes has."""


@dataclass(frozen=True)
class Pattern:
    head: str
    relation: str
    tail: str
    edges: int


@dataclass(frozen=True)
class Outline:
    labels: list[LabelOutline]
    patterns: list[Pattern]
    """The commonest first."""

    @classmethod
    def of(cls, graph: Snapshot) -> Self:
        labels, keys = graph.nodes["label"], defaultdict[str, set[str]](set)
        described = graph.nodes.select("label", "properties", pl.col("description") != "")
        for label, properties, has_description in described.iter_rows():
            keys[label].update(orjson.loads(properties), ["description"] if has_description else ())
        counts = dict(labels.value_counts().iter_rows())
        heads, relations, tails = graph.edges[:, :3].T
        edges = pl.DataFrame({"head": labels.gather(heads), "relation": relations, "tail": labels.gather(tails)})
        patterns = edges.group_by(pl.all()).len().sort(-pl.col("len").cast(pl.Int64), "relation", "head", "tail")
        return cls(
            [
                LabelOutline(label, counts[label], ["name", *sorted(keys[label] - {"_provenance"})])
                for label in sorted(keys, key=label_order)
            ],
            [Pattern(head, graph.relations[at], tail, count) for head, at, tail, count in patterns.iter_rows()],
        )
