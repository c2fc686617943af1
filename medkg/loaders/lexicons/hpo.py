"""The Human Phenotype Ontology's Chinese labels, in the Babelon format. They give Chinese symptoms English names."""

import re
from collections.abc import Iterator

from medkg.files.documents import Document
from medkg.files.tables import Table, find_table
from medkg.graph.lexicon import everyday_synonyms
from medkg.graph.schema import NodeKey
from medkg.loaders.lexicons.terms import is_junk, term
from medkg.loaders.records import Hints, Node, Record, Skip

_COLUMNS: dict[str, list[str]] = {"subject_id": [], "predicate_id": [], "source_value": [], "translation_value": []}
_MODIFIER = re.compile(r".* (onset|inheritance|modifier|course)|(triggered|aggravated|ameliorated) by\b.*|very \w+")


def read(document: Document, hints: Hints) -> Iterator[Record] | None:
    table = find_table(document, _COLUMNS, list(_COLUMNS), hints.columns)
    return _records(table) if table else None


def _records(table: Table) -> Iterator[Record]:
    named: set[str] = set()
    everyday = {alias for row in everyday_synonyms() if row["name_en"] for alias in row["aliases"].split("|")}
    for entry in table.entries():
        english, name = term(entry.text("source_value")), entry.text("translation_value")
        if entry.text("predicate_id") != "rdfs:label" or not english or not name:
            yield Skip(entry.line, "row", "it is not a translated label", english)
        elif is_junk(english) or _MODIFIER.fullmatch(english):
            yield Skip(entry.line, "row", "it describes a symptom, and is none", english)
        elif name in everyday:
            # As a node of its own, 发热 would take its mentions away from the 发烧 that has the facts.
            yield Skip(entry.line, "row", "the everyday synonyms join it already", name)
        elif name in named:
            yield Node(entry.line, NodeKey("Symptom", name), [english])
        else:
            named.add(name)
            yield Node(entry.line, NodeKey("Symptom", name), (), {"name_en": english, "hpo": entry.text("subject_id")})
