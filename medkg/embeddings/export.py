"""Vectors as files for other tools."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import quote

import numpy as np
import polars as pl

from medkg.embeddings.trained import Trained
from medkg.errors import InputError
from medkg.files.atomic import replacing, write_bytes
from medkg.files.writing import TABLE_SUFFIXES, write_table
from medkg.graph.schema import NodeKey


def export(trained: Trained, keys: Sequence[NodeKey], path: Path, format: str | None = None) -> list[Path]:
    """Write the vectors of these nodes, and return the files written. The suffix tells the format."""
    suffix = path.suffix.lower()
    format = format or ("table" if suffix in TABLE_SUFFIXES else _BY_SUFFIX.get(suffix))
    if format not in _WRITERS or (format == "table" and suffix not in TABLE_SUFFIXES):
        suffixes = ", ".join([*TABLE_SUFFIXES, *filter(None, _BY_SUFFIX)])
        raise InputError(f"cannot export to {path.name}: end it in {suffixes}, or in nothing for the projector")
    rows = [trained.ids[key] for key in keys]
    parts = trained.nodes if len(trained.nodes) > 1 else {}
    nodes = pl.DataFrame(
        {"label": [key.label for key in keys], "name": [key.name for key in keys], "vector": trained.vectors[rows]}
        | {part: parts[part][rows] for part in sorted(parts, reverse=True)}
    )
    return _WRITERS[format](nodes, _relations(trained), path)


def _relations(trained: Trained) -> pl.DataFrame:
    """A row for each relation and, where it has parameters of its own, for each inverse."""
    parameters, count = dict(trained.relation), len(trained.relations)
    directions = len(next(iter(parameters.values()), trained.relations)) // count
    columns = {"relation": trained.relations * directions, "inverse": np.arange(count * directions) >= count}
    if "normal" in parameters:
        parameters["normal"] = parameters["normal"] / np.linalg.norm(parameters["normal"], axis=1, keepdims=True)
    if (allowed := parameters.pop("allowed", None)) is not None:
        columns["labels"] = [[trained.labels[at] for at in np.flatnonzero(row)] for row in allowed]
    return pl.DataFrame(columns | dict(sorted(parameters.items())))


def _table(nodes: pl.DataFrame, relations: pl.DataFrame, path: Path) -> list[Path]:
    beside = path.with_suffix(f".relations{path.suffix}")
    write_table(nodes, path)
    write_table(relations, beside)
    return [path, beside]


def _npz(nodes: pl.DataFrame, relations: pl.DataFrame, path: Path) -> list[Path]:
    relations = relations.with_columns(pl.col(pl.List(pl.String)).list.join("|"))
    columns = [
        *nodes,
        *(part if part.name == "relation" else part.alias(f"relation_{part.name}") for part in relations),
    ]
    arrays = {c.name: c.to_numpy().astype(str) if c.dtype == pl.String else c.to_numpy() for c in columns}
    with replacing(path) as file:
        np.savez(file, allow_pickle=False, **arrays)
    return [path]


def _word2vec(nodes: pl.DataFrame, relations: pl.DataFrame, path: Path) -> list[Path]:
    """A word is `Label:name`. The format has no room for white space, so that and % are written as in a URL."""
    words = (re.sub(r"[\s%]", lambda found: quote(found.group()), ":".join(key)) for key in nodes[:, :2].iter_rows())
    lines = map(" ".join, zip(words, _numbers(nodes, " "), strict=True))
    write_bytes(path, "\n".join(["{} {}".format(*nodes["vector"].to_numpy().shape), *lines, ""]).encode())
    return [path]


def _projector(nodes: pl.DataFrame, relations: pl.DataFrame, folder: Path) -> list[Path]:
    metadata = ("\t".join(" ".join(cell.split()) for cell in row) for row in nodes.select("label", "name").iter_rows())
    contents = {
        "tensors.tsv": _numbers(nodes, "\t"),
        "metadata.tsv": ["label\tname", *metadata],
        "projector_config.pbtxt": [
            'embeddings { tensor_name: "medkg" tensor_path: "tensors.tsv" metadata_path: "metadata.tsv" }'
        ],
    }
    for name, lines in contents.items():
        write_bytes(folder / name, "\n".join([*lines, ""]).encode())
    return [folder / name for name in contents]


def _numbers(nodes: pl.DataFrame, separator: str) -> list[str]:
    return (
        pl.DataFrame(nodes["vector"].to_numpy(), orient="row")
        .write_csv(include_header=False, separator=separator)
        .splitlines()
    )


_WRITERS: dict[str | None, Callable[[pl.DataFrame, pl.DataFrame, Path], list[Path]]] = {
    "table": _table,
    "npz": _npz,
    "word2vec": _word2vec,
    "projector": _projector,
}
_BY_SUFFIX = {".npz": "npz", ".txt": "word2vec", ".vec": "word2vec", "": "projector"}
