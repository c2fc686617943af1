"""Tables of triples, with or without labels and a header. A `retract` column makes rows remove facts."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cache

from medkg.files.documents import Document, Row
from medkg.files.tables import Entry, Table, find_table, header_key
from medkg.graph.schema import ALIAS, LABELS, RELATIONS, UNTYPED, EdgeKey
from medkg.loaders.columns import left_out, name_fault, properties_of, standard_label
from medkg.loaders.records import Edge, Hints, Record, Retraction, Skip
from medkg.text.numbers import read_number
from medkg.text.truth import yes_or_no

_HEADS = ("h", "subject", "source", "from", "start", "src", "entity1", "头实体", "实体1", "主语", "主体", "起点", "头")
_TAILS = ("t", "object", "target", "to", "end", "dst", "entity2", "尾实体", "实体2", "宾语", "客体", "终点", "尾")
_RELATIONS = ("r", "rel", "predicate", "relationship", "relation type", "edge", "关系", "关系类型", "谓语", "谓词")


def _spellings(end: str, names: tuple[str, ...]) -> dict[str, list[str]]:
    kinds = ("type", "label", "类型", "标签")
    return {
        end: [*names, *(f"{name} {word}" for name in (end, *names) for word in ("name", "entity", "名称"))],
        f"{end}_type": [f"{name} {kind}" for name in (end, *names) for kind in kinds],
    }


_COLUMNS = {
    **_spellings("head", (*_HEADS, "node1")),
    **_spellings("tail", (*_TAILS, "node2")),
    "relation": [*_RELATIONS, "type"],
    "retract": ["retracted", "remove", "delete", "撤回", "是否撤回", "删除", "是否删除"],
}
_TRIPLE = ("head", "relation", "tail")
_BARE_LAYOUTS: dict[int, list[tuple[str, ...]]] = {
    3: [_TRIPLE, ("head", "tail", "relation"), ("relation", "head", "tail")],
    5: [
        ("head_type", "head", "relation", "tail_type", "tail"),
        ("head", "head_type", "relation", "tail", "tail_type"),
        ("head", "relation", "tail", "head_type", "tail_type"),
    ],
}


def read(document: Document, hints: Hints) -> Iterator[Record] | None:
    table = find_table(document, _COLUMNS, _TRIPLE, hints.columns)
    return _records(table, hints) if table else None


def read_bare(document: Document, hints: Hints) -> Iterator[Record] | None:
    """Three or five columns with no header. This is the last format tried, since so much looks like it."""
    widths = Counter(width for row in document.top if (width := _width(row)) > 1)
    width = max(widths, key=lambda width: (widths[width], width in _BARE_LAYOUTS), default=0)
    if width not in _BARE_LAYOUTS or document.objects() is not None:
        return None
    start = next(at for at, row in enumerate(document.rows) if _width(row) > 1)
    full = [row.cells for row in document.rows[start : start + 1000] if _width(row) == width]

    def fit(layout: tuple[str, ...]) -> tuple[int, int]:
        if width == 3:
            known = sum(str(cells[layout.index("relation")]).upper() in RELATIONS for cells in full)
            return 2 * known > len(full), layout == _TRIPLE
        labels = [str(cells[at]) for cells in full for at, field in enumerate(layout) if field.endswith("_type")]
        return sum(standard_label(label) in LABELS for label in labels), -len(set(labels))

    layout, *rivals = sorted(_BARE_LAYOUTS[width], key=fit, reverse=True)
    relations = [str(cells[layout.index("relation")]) for cells in full]
    # A relation column is words, and repeats itself.
    if 2 * sum(any(map(str.isalpha, name)) for name in relations) <= len(full) or len(set(relations)) > 500:
        return None
    # Nor is it the most varied column by far, as the tails are where the relation comes last.
    misplaced = width == 3 and len(set(relations)) > 10 * len({str(cells[2]) for cells in full})
    if misplaced or fit(rivals[0]) == fit(layout):
        raise document.error(
            document.rows[start].line, f"cannot tell the columns apart; add a header: {','.join(layout)}"
        )
    start += _is_header(document, document.rows[start], layout)
    table = Table(document, start, {field: at for at, field in enumerate(layout)})
    return _records(table, hints)


def _is_header(document: Document, row: Row, layout: tuple[str, ...]) -> bool:
    """Whether the first row is a header of which only the relation is known, such as 疾病,关系,内容."""
    known = {header_key(name): field for field, names in _COLUMNS.items() for name in (field, *names) if len(name) > 1}
    found = {at: known[key] for at, key in enumerate(map(header_key, row.cells)) if key in known}
    if len(found) < 2 and "relation" not in found.values():
        # Parquet always has a header, and pandas numbers the columns that have no names.
        return row.line == 0 or row.cells == list(map(str, range(len(layout))))
    if found != {layout.index("relation"): "relation"}:
        absent = next((field for field in _TRIPLE if field not in found.values()), "head")
        raise document.error(
            row.line, f"the header has no column for the {absent}; name it with --column {absent}=HEADER"
        )
    return True


def _width(row: Row) -> int:
    return max(at for at, cell in enumerate(row.cells, 1) if cell)


def _records(table: Table, hints: Hints) -> Iterator[Record]:
    entries = list(table.entries())
    key_of = _typing(entries, hints)
    for entry in entries:
        if fault := _fault(table, entry):
            yield Skip(entry.line, "row", fault, " ".join(map(entry.text, _TRIPLE)).strip())
        elif hints.format == "retractions" or _retracts(table, entry):
            key = key_of(entry)
            alias = key._replace(relation=ALIAS, tail_label="")
            yield Retraction(entry.line, alias if key.relation.upper() == ALIAS else key)
        else:
            yield Edge(entry.line, key_of(entry), _properties(table, entry) if entry.others else None)
    yield from left_out(table)


def _fault(table: Table, entry: Entry) -> str | None:
    fault = None
    for field in _TRIPLE:
        if not isinstance(cell := entry.fields.get(field), str):
            raise table.error(entry.line, f"expected one {field} in this row")
        fault = fault or name_fault(cell, field)
    return fault


def _retracts(table: Table, entry: Entry) -> bool:
    mark = entry.text("retract").lower()
    if mark in ("", "x", "撤回", "删除"):
        return bool(mark)
    # A cross ticks a box for some, and says no for others.
    if mark in "×✗✘" or (retracts := yes_or_no(mark)) is None:
        raise table.error(entry.line, f"retract must be yes or no, and is {mark!r}")
    return retracts


def _properties(table: Table, entry: Entry) -> dict[str, object]:
    properties = properties_of(entry)
    if "weight" in properties:
        if (weight := read_number(str(properties["weight"]))) is None:
            raise table.error(entry.line, f"weight must be a number such as 0.5, and is {properties['weight']!r}")
        properties["weight"] = weight
    return properties


def _typing(entries: list[Entry], hints: Hints) -> Callable[[Entry], EdgeKey]:
    """How this table's rows become keys. A missing label comes from a standard relation in which the name occurs."""
    written = {entry.text("relation") for entry in entries} - {""}
    # `treated_by` among foreign relations is that file's own word, and need not mean TREATED_BY.
    all_standard = all(name.upper() in RELATIONS or name.upper() == ALIAS for name in written)
    label_of = cache(standard_label)

    @cache
    def typed(head: str, relation: str, tail: str) -> tuple[str, str, str]:
        ends = RELATIONS.get(relation.upper())
        if ends and (relation in RELATIONS or all_standard or ends == (label_of(head), label_of(tail))):
            return label_of(head) or ends[0], relation.upper(), label_of(tail) or ends[1]
        return label_of(head), relation, label_of(tail)

    def types(entry: Entry) -> tuple[str, str, str]:
        return typed(entry.text("head_type"), entry.text("relation"), entry.text("tail_type"))

    @cache
    def labels_by_name() -> dict[str, set[str]]:
        labels = defaultdict(set)
        for entry in entries:
            head, _, tail = types(entry)
            labels[entry.text("head")].add(head)
            labels[entry.text("tail")].add(tail)
        return labels

    def guess(name: str) -> str:
        known = labels_by_name()[name] - {""}
        return known.pop() if len(known) == 1 else label_of(hints.label or UNTYPED)

    def key_of(entry: Entry) -> EdgeKey:
        (head_label, relation, tail_label), head, tail = types(entry), entry.text("head"), entry.text("tail")
        return EdgeKey(head_label or guess(head), head, relation, tail_label or guess(tail), tail)

    return key_of
