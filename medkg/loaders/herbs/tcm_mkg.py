"""TCM-MKG's two tables of herbs: names, and properties that refer to the names by id."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from medkg.errors import InputError
from medkg.files.documents import Document, read_documents
from medkg.files.tables import Table, find_table
from medkg.loaders.herbs.terms import herb
from medkg.loaders.records import Hints, Node, Record, Skip, split_aliases

_NAMES = {
    "chp_id": [],
    "chinese_herbal_pieces": [],
    "chinese_synonyms": [],
    "pinyin": ["pinyin term"],
    "name_en": ["english term"],
}
_PROPERTIES: dict[str, list[str]] = {"chp_id": [], "medicinal_properties": [], "class": []}
_CLASSES = {"therapeutic nature": "nature", "medicinal flavor": "flavour", "meridian tropism": "meridian"}


def read(document: Document, hints: Hints) -> Iterator[Record] | None:
    if table := _name_table(document):
        return _herbs(table)
    table = find_table(document, _PROPERTIES, list(_PROPERTIES))
    return _properties(table) if table else None


def _name_table(document: Document) -> Table | None:
    return find_table(document, _NAMES, ["chp_id", "chinese_herbal_pieces"])


def _herbs(table: Table) -> Iterator[Record]:
    for entry in table.entries():
        if name := entry.text("chinese_herbal_pieces"):
            texts = {key: text for key in ("pinyin", "name_en") if (text := entry.text(key))}
            yield Node(entry.line, herb(name), split_aliases(entry.text("chinese_synonyms")), texts)
        else:
            yield Skip(entry.line, "row", "the name is empty")


def _properties(table: Table) -> Iterator[Record]:
    names = _names_beside(Path(table.document.name))
    found: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for entry in table.entries():
        name, kind = names.get(entry.text("chp_id")), _CLASSES.get(entry.text("class").lower())
        if name and kind:
            value = re.sub(" (medicinal|meridian|therapeutic)$", "", entry.text("medicinal_properties").lower())
            found[name][kind].append(value)
        else:
            yield Skip(entry.line, "row", "its id or class is unknown", entry.text("chp_id"))
    yield from (
        Node(0, herb(name), (), {key: sorted(set(v)) for key, v in said.items()}) for name, said in found.items()
    )


def _names_beside(path: Path) -> dict[str, str]:
    for file in sorted(path.parent.iterdir()):
        if "herbalpieces" in re.sub(r"[\W_]", "", file.name.lower()) and (
            table := _name_table(read_documents(file)[0])
        ):
            return {entry.text("chp_id"): entry.text("chinese_herbal_pieces") for entry in table.entries()}
    raise InputError(f"{path}: its ids need the table Chinese_herbal_pieces in the same folder")
