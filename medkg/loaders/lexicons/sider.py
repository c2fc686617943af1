"""SIDER's tables: drug names, ATC classes, side effects and indications. None has a header."""

import re
from collections import defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from medkg.errors import InputError
from medkg.files.cells import is_remark
from medkg.files.documents import Document, Row, read_documents
from medkg.files.tables import MAX_TITLE_ROWS
from medkg.graph.schema import EdgeKey, NodeKey
from medkg.loaders.lexicons.terms import JUNK, is_junk, term
from medkg.loaders.records import Edge, Hints, Node, Record, Skip

_COMPOUND = re.compile(r"CID[01ms]\d{8}", re.IGNORECASE)
_ATC = re.compile(r"[A-Z]\d\d([A-Z]{1,2}|[A-Z]{2}\d\d)?")
_CONCEPT = re.compile(r"C\d{7}")
_NAMES_FILE = "drug_names*"


class _Fact(NamedTuple):
    line: int
    compound: str
    found_as: str
    """The UMLS id of the words on the label."""
    level: str
    concept: str
    name: str
    method: str


def read(document: Document, hints: Hints) -> Iterator[Record] | None:
    if (row := _first_row(document)) is None:
        return None
    first = [str(cell) for cell in row.cells]
    if len(first) == 2:
        return _classes(document) if _ATC.fullmatch(first[1]) else _drugs(document)
    # The table of frequencies has ten columns, and ends like that of side effects.
    if len(first) in (6, 10) and _CONCEPT.fullmatch(first[2]):
        return _edges(document, "Symptom")
    return _edges(document, "Disease") if len(first) == 7 and _CONCEPT.fullmatch(first[1]) else None


def _drugs(document: Document) -> Iterator[Record]:
    for line, (_, written) in _full_rows(document):
        name = term(written)
        yield Skip(line, "row", JUNK, name) if is_junk(name) else Node(line, NodeKey("Drug", name))


def _classes(document: Document) -> Iterator[Record]:
    names, codes = _drug_names(document), defaultdict(set)
    for line, (compound, code) in _full_rows(document):
        if name := names.get(str(compound)):
            codes[name].add(str(code))
        else:
            yield Skip(line, "row", "its drug has no usable name", str(compound))
    for name, group in codes.items():
        yield Node(document.top[0].line, NodeKey("Drug", name), properties={"atc": sorted(group)})


def _edges(document: Document, label: str) -> Iterator[Record]:
    """Each fact stands twice: as the label words it (LLT), and under its preferred terms (PT), which become nodes."""
    names, indications = _drug_names(document), label == "Disease"
    facts = [
        _Fact(line, str(cells[0]), str(cells[1 if indications else 2]), *map(str, cells[-3:]), str(cells[2]))  # type: ignore[call-arg]
        for line, cells in _full_rows(document)
    ]
    if indications:
        # The others are conditions that the label only mentions, contraindications among them.
        unsure = (fact for fact in facts if fact.method != "NLP_indication" and fact.level == "PT")
        yield from (Skip(fact.line, "row", "the label mentions it, but not as an indication") for fact in unsure)
        facts = [fact for fact in facts if fact.method == "NLP_indication"]
    yield from _conditions(facts, label)
    given: set[tuple[str, str]] = set()
    for fact in facts:
        drug, name = names.get(fact.compound), term(fact.name)
        if fact.level != "PT" or is_junk(name):
            continue
        if drug is None:
            yield Skip(fact.line, "row", "its drug has no usable name", fact.compound)
        elif (drug, name) not in given:
            given.add((drug, name))
            treats = EdgeKey(label, name, "TREATED_WITH", "Drug", drug)
            yield Edge(fact.line, treats if indications else EdgeKey("Drug", drug, "HAS_SIDE_EFFECT", label, name))


def _conditions(facts: list[_Fact], label: str) -> Iterator[Node]:
    """Preferred terms, with the labels' wordings as aliases and the UMLS ids of both."""
    preferred: dict[str, dict[str, _Fact]] = defaultdict(dict)
    wordings: dict[str, str] = {}
    for fact in facts:
        if fact.level != "PT":
            wordings[fact.found_as] = fact.name
        elif not is_junk(name := term(fact.name)):
            preferred[fact.found_as].setdefault(name, fact)
    concepts, aliases, lines = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set), dict[str, int]()
    for group in preferred.values():
        for name, fact in group.items():
            concepts[name].add(fact.concept)
            lines.setdefault(name, fact.line)
    own = {concept for group in concepts.values() for concept in group}
    for found_as, group in preferred.items():
        wording = term(wordings.get(found_as, ""))
        if found_as not in own:
            # Under several terms an alias would be ambiguous, and they are listed together anyway.
            nearest = max(group, key=lambda name: SequenceMatcher(None, wording, name).ratio())
            concepts[nearest].add(found_as)
            aliases[nearest].update(() if is_junk(wording) else [wording])
    for name, line in lines.items():
        yield Node(line, NodeKey(label, name), sorted(aliases[name]), {"umls": sorted(concepts[name])})


def _first_row(document: Document) -> Row | None:
    """The first under any titles, without the empty cells that a spreadsheet leaves at its end."""
    rows = () if document.values else document.top[:MAX_TITLE_ROWS]
    row = next((row for row in rows if _COMPOUND.fullmatch(str(row.cells[0]))), None)
    return row and Row(row.line, row.cells[: max(at for at, cell in enumerate(row.cells, 1) if cell)])


def _full_rows(document: Document) -> Iterator[Row]:
    if (first := _first_row(document)) is None:
        raise InputError(f"{document.name}: no row begins with a compound id, as SIDER's do")
    width = len(first.cells)
    for line, cells in document.rows:
        if line >= first.line and not is_remark(cells):
            if len(cells) < width or any(cells[width:]):
                raise document.error(line, f"{len(cells)} cells where the table has {width} columns")
            yield Row(line, cells[:width])


def _drug_names(document: Document) -> dict[str, str]:
    """The other tables know a drug only by its compound id."""
    file = min(Path(document.name).parent.glob(_NAMES_FILE), default=None)
    if file is None:
        raise InputError(f"{document.name}: SIDER's drug_names.tsv must be in the same folder, to name the drugs")
    rows = _full_rows(read_documents(file)[0])
    return {str(cells[0]): name for _, cells in rows if not is_junk(name := term(cells[-1]))}
