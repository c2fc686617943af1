"""Loading prescriptions: how often herbs go together and with symptoms. Named formulas become nodes instead."""

import base64
import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import combinations, product

import numpy as np
from numpy.typing import NDArray

from medkg.errors import InputError
from medkg.files.documents import Document
from medkg.files.tables import find_table
from medkg.graph.schema import EdgeKey, NodeKey
from medkg.loaders import triples
from medkg.loaders.herbs.core import core
from medkg.loaders.herbs.layouts import Written, find_prescriptions, understand
from medkg.loaders.herbs.terms import HERB, between, herb, listed
from medkg.loaders.records import Edge, Hints, Node, Record, Skip, Tally
from medkg.text.prescriptions import Item, Prescription

CORPUS = "Corpus"
"""The label of a node that holds the fingerprints of a loaded file, by which held-out prescriptions are told."""
_SAMPLE = 50


def fingerprint(prescription: Prescription) -> int:
    """The same for the same herbs in any order and spelling."""
    names = sorted({core().standard(item.name) for item in prescription.items})
    return int.from_bytes(hashlib.blake2b("|".join(names).encode(), digest_size=7).digest())


def unpacked(fingerprints: str) -> NDArray[np.int64]:
    return np.frombuffer(base64.b64decode(fingerprints), "<i8")


def read(document: Document, hints: Hints) -> Iterator[Record] | None:
    if hints.format:
        rows = find_prescriptions(document, hints.columns)
        return _records(document, rows) if rows else None
    try:
        rows = None if _is_graph_table(document, hints) else find_prescriptions(document, hints.columns, lines=False)
        sample = [understand(row.herbs, core().knows).items for row in (rows or [])[:_SAMPLE]]
    except InputError:
        return None  # It may well be a table of another kind, whose own loader will say what is wrong.
    known = sum(core().knows(item.name) for items in sample for item in items)
    return _records(document, rows) if rows and known > max(len(sample), sum(map(len, sample)) / 2) else None


def _is_graph_table(document: Document, hints: Hints) -> bool:
    """Triples or nodes may have a column of text that names herbs."""
    nodes = find_table(document, {"name": [], "label": []}, ["name", "label"])
    return bool(hints.label or nodes or triples.read(document, hints))


def _understood(document: Document, row: Written) -> Prescription:
    try:
        return understand(row.herbs, core().knows)
    except InputError as error:
        raise document.error(row.line, str(error)) from None


def _records(document: Document, rows: list[Written]) -> Iterator[Record]:
    pairs: Counter[tuple[str, str]] = Counter()
    uses: Counter[tuple[str, str]] = Counter()
    herbs, fingerprints = set(), set()
    prescriptions = [_understood(document, row) for row in rows]
    written = Counter(item.name for prescription in prescriptions for item in prescription.items)
    standard = {name: core().standard(name) for name in written}
    # In running text, an unknown word that is one character or never recurs is likelier a slip than a herb.
    doubtful = {name for name, count in written.items() if (count < 2 or len(name) < 2) and not core().knows(name)}
    for row, prescription in zip(rows, prescriptions, strict=True):
        slips = [item for item in prescription.items if item.name in doubtful and isinstance(row.herbs, str)]
        for text in (*prescription.unread, *(item.written for item in slips)):
            yield Skip(row.line, "text", "it was not understood", text)
        items = [item for item in prescription.items if item not in slips]
        if not (names := sorted({standard[item.name] for item in items})):
            yield Skip(row.line, "row", "it names no herb")
        elif "formula" in row.about:
            yield from _formula(row, items)
        else:
            herbs.update(names)
            pairs.update(combinations(names, 2))
            uses.update(product(names, set(listed(row.about.get("symptoms")))))
            fingerprints.add(fingerprint(prescription))
    yield from (Node(0, herb(name)) for name in sorted(herbs))
    yield from (Tally(0, between(one, "CO_OCCURS_WITH", other), count) for (one, other), count in sorted(pairs.items()))
    for (name, symptom), count in sorted(uses.items()):
        yield Tally(0, EdgeKey(HERB, name, "PRESCRIBED_FOR", "Symptom", symptom), count)
    if fingerprints:
        yield _corpus(fingerprints)


def _formula(row: Written, items: list[Item]) -> Iterator[Record]:
    formula = NodeKey("Formula", row.about["formula"])
    yield Node(row.line, formula, (), {key: row.about[key] for key in ("description", "book") if key in row.about})
    for item in items:
        dose = {"dose": item.dose.written} if item.dose else None
        yield Edge(row.line, EdgeKey(*formula, "HAS_INGREDIENT", HERB, core().standard(item.name)), dose)


def _corpus(fingerprints: Iterable[int]) -> Node:
    packed = np.array(sorted(fingerprints), "<i8").tobytes()
    name = f"prescriptions {hashlib.blake2b(packed, digest_size=6).hexdigest()}"
    return Node(0, NodeKey(CORPUS, name), (), {"fingerprints": base64.b64encode(packed).decode()})
