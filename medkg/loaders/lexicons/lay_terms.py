"""The ADR lexicon of Nikfarjam et al.: a UMLS id, a term and its origin a row, under a page of notes."""

import re
from collections import defaultdict
from collections.abc import Iterator

from medkg.files.documents import Document, Row
from medkg.graph.schema import NodeKey
from medkg.loaders.lexicons.terms import JUNK, is_junk, term
from medkg.loaders.records import Hints, Node, Record, Skip

_CONCEPT = re.compile(r"[cC]\d{6,7}")
_NOTES_ROWS = 40
# Shorter terms are abbreviations, most of which are also words: "pat", "sob", "dic".
_LEAST_LETTERS = 4


def read(document: Document, hints: Hints) -> Iterator[Record] | None:
    top = () if document.values else document.top[:_NOTES_ROWS]
    start = next((at for at, row in enumerate(top) if _is_entry(row)), None)
    rows = document.rows[start:] if start is not None else []
    last = {next(str(cell) for cell in reversed(row.cells) if cell).upper() for row in rows[:100] if _is_entry(row)}
    # Triples between UMLS ids also have three columns, but never so few values in the last.
    if not rows or any(map(_CONCEPT.fullmatch, last)):
        return None
    known = hints.format or last <= {"SIDER", "CHV", "COSTART", "DIEGO_LAB"}
    return _records(rows) if known else None


def _is_entry(row: Row) -> bool:
    return len(row.cells) > 1 and not any(row.cells[3:]) and _CONCEPT.fullmatch(str(row.cells[0])) is not None


def _records(rows: list[Row]) -> Iterator[Record]:
    """A concept's first term names its node, and the others are aliases."""
    concepts: dict[str, tuple[int, list[str]]] = {}
    for row in rows:
        name = term(row.cells[1]) if _is_entry(row) else ""
        if not name:
            yield Skip(row.line, "row", "it has no UMLS id or no term", str(row.cells[0]))
        elif len(name) < _LEAST_LETTERS or is_junk(name):
            yield Skip(row.line, "alias", JUNK, name)
        else:
            concepts.setdefault(str(row.cells[0]).upper(), (row.line, []))[1].append(name)
    ids = defaultdict(list)
    for concept, (_, names) in concepts.items():
        ids[names[0]].append(concept)
    for line, (name, *aliases) in concepts.values():
        # A property of its own, since one called `umls` would replace SIDER's.
        yield Node(line, NodeKey("Symptom", name), aliases, {"lay_umls": ids[name]})
