"""The formats that `load` reads, in the order in which they are tried."""

from collections.abc import Iterator

from medkg.errors import InputError
from medkg.files.documents import Document
from medkg.loaders import herbs, lexicons, medical_json, net39, nodes, triples, xywy
from medkg.loaders.records import Hints, Loader, Record

FORMATS: list[tuple[str, Loader]] = [
    ("xywy", xywy.read_diseases),
    ("xywy-checks", xywy.read_checks),
    ("xywy-aliases", xywy.read_aliases),
    ("medical-json", medical_json.read),
    ("39net", net39.read),
    *herbs.FORMATS,
    *lexicons.FORMATS,
    ("triples", triples.read),
    ("nodes", nodes.read),
    ("triples", triples.read_bare),
]
FORMAT_NAMES = [*dict(FORMATS), "retractions", "images"]


def read_records(document: Document, hints: Hints) -> tuple[str, Iterator[Record]] | None:
    """The document's format and its records, or None if no loader knows it."""
    if hints.format not in (None, *FORMAT_NAMES):
        raise InputError(f"unknown format {hints.format!r}; choose from {', '.join(FORMAT_NAMES)}")
    wanted = "triples" if hints.format == "retractions" else hints.format
    for name, loader in FORMATS:
        if wanted in (None, name) and (records := loader(document, hints)) is not None:
            return hints.format or name, records
    return None
