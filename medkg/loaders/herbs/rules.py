"""Tables of herb rules, a row a herb: the format of the core rules, and of a hospital's own."""

from collections.abc import Iterator

from medkg.errors import InputError
from medkg.files.cells import unpacked
from medkg.files.documents import Document
from medkg.files.tables import Table, find_table, header_key
from medkg.loaders.columns import left_out, name_fault, properties_of, standard_label
from medkg.loaders.herbs.terms import HERB, RULES, herb
from medkg.loaders.records import Hints, Node, Record, Skip, split_aliases

_ANY_NAME = ("name", "名称")
_COLUMNS = {
    "herb": ["药名", "中药", "中药名", "饮片", "饮片名称", "药材", *_ANY_NAME],
    "label": [],
    "aliases": ["alias", "别名"],
    "min_g": ["min", "min dose", "dose min", "最小剂量", "最小剂量g", "剂量下限", "剂量下限g", "最小用量"],
    "max_g": ["max", "max dose", "dose max", "最大剂量", "最大剂量g", "剂量上限", "剂量上限g", "最大用量"],
    "toxicity": ["毒性"],
    "use": ["限制"],
    "preparation": ["煎法", "特殊煎法"],
    "avoid": ["禁用", "禁忌人群", "禁用人群"],
    "caution": ["慎用", "慎用人群"],
    "note": ["basis", "备注", "依据"],
    "override": ["覆盖", "覆盖理由"],
}
# A hospital's export of prescriptions may have these columns too.
_ALSO_IN_EXPORTS = {"herb", "label", "note", "preparation"}


def read(document: Document, hints: Hints) -> Iterator[Record] | None:
    table = find_table(document, _COLUMNS, ["herb"], hints.columns)
    if table is None or not (hints.format or table.fields.keys() - _ALSO_IN_EXPORTS or _only_preparation(table)):
        return None
    labels = {standard_label(entry.text("label") or hints.label or "") for entry in table.entries(strict=False)}
    headers = {header_key(cell) for row in document.top[: table.start] for cell in row.cells}
    of_herbs = hints.format or "max_g" in table.fields or not headers.intersection(_ANY_NAME)
    return _records(table) if labels == {HERB} or (labels <= {""} and of_herbs) else None


def _only_preparation(table: Table) -> bool:
    return "preparation" in table.fields and not table.others


def _records(table: Table) -> Iterator[Record]:
    line = table.header.line if table.header else 0
    yield from (Skip(line, "column", "it is kept as a property, and is no rule", header) for header in table.others)
    seen: dict[str, dict[str, object]] = {}
    for entry in table.entries():
        if fault := name_fault(name := entry.text("herb")):
            yield Skip(entry.line, "row", fault, name)
            continue
        try:
            rules = {key: stored(unpacked(cell)) for key, stored in RULES.items() if (cell := entry.fields.get(key))}
            if rules.get("min_g", 0) > rules.get("max_g", float("inf")):
                raise InputError("the least dose is above the greatest")
            # A later row would else replace the earlier one's rule, and silently lose it.
            if twice := [
                key for key, value in rules.items() if seen.setdefault(name, {}).setdefault(key, value) != value
            ]:
                raise InputError(f"{name} has another {twice[0]} in an earlier row; give each herb one row")
        except InputError as error:
            raise table.error(entry.line, str(error)) from None
        texts = {key: text for key in ("note", "override") if (text := entry.text(key))}
        aliases = split_aliases(unpacked(entry.fields.get("aliases", "")))
        yield Node(entry.line, herb(name), aliases, properties_of(entry) | rules | texts)
    yield from left_out(table)
