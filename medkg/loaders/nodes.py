"""Tables of nodes: a name, and perhaps a label, aliases, a description and any other columns."""

from collections.abc import Iterator

from medkg.files.cells import unpacked
from medkg.files.documents import Document
from medkg.files.tables import Table, find_table
from medkg.graph.schema import UNTYPED, NodeKey
from medkg.loaders.columns import left_out, name_fault, properties_of, standard_label
from medkg.loaders.records import Hints, Node, Record, Skip, split_aliases

_COLUMNS = {
    "name": ["node", "entity", "node name", "entity name", "名称", "名字", "实体", "实体名称", "中文名"],
    "label": ["type", "node type", "entity type", "标签", "类型", "类别", "实体类型"],
    "aliases": ["alias", "synonyms", "synonym", "别名", "同义词", "别称"],
    "description": ["desc", "描述", "简介", "说明"],
    "name_en": ["english", "english name", "英文名", "英文名称"],
}


def read(document: Document, hints: Hints) -> Iterator[Record] | None:
    table = find_table(document, _COLUMNS, ["name"], hints.columns)
    if table is None:
        return None
    # Below the first row, a lone word such as "entity" could as well be a name in a table of triples.
    certain = len(table.fields) > 1 or hints.format or hints.label or table.start == 1
    return _records(table, hints) if certain or len(table.others) not in (2, 4) else None


def _records(table: Table, hints: Hints) -> Iterator[Record]:
    for entry in table.entries():
        if fault := name_fault(name := entry.text("name")):
            yield Skip(entry.line, "row", fault, name)
            continue
        label = standard_label(entry.text("label") or hints.label or UNTYPED)
        texts = {field: text for field in ("description", "name_en") if (text := entry.text(field))}
        aliases = split_aliases(unpacked(entry.fields.get("aliases", "")))
        yield Node(entry.line, NodeKey(label, name), aliases, properties_of(entry) | texts)
    yield from left_out(table)
