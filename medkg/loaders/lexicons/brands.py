"""Tables of a generic drug and its brand names, which become its aliases."""

import html
import re
from collections.abc import Iterator

from medkg.files.documents import Cell, Document
from medkg.files.tables import Table, find_table
from medkg.graph.schema import NodeKey
from medkg.loaders.columns import left_out
from medkg.loaders.lexicons.terms import JUNK, is_junk, term
from medkg.loaders.records import Hints, Node, Record, Skip, split_aliases
from medkg.text.english import is_ordinary_word

_COLUMNS = {
    "generic": ["generic name", "ingredient", "active ingredient", "通用名"],
    "brand": ["brands", "brand name", "brand names", "trade name", "trade names", "商品名"],
}
# "Common name" and "Synonyms" could be those of anything, so these tables are known by their first column.
_DICTIONARY = {"origin": ["medline plus id", "wikipedia link"], "generic": ["common name"], "brand": ["synonyms"]}
_ROUTE = re.compile(
    r"( (injection|topical|ophthalmic|otic|oral|nasal|inhalation|spray|transdermal|patch|rectal|vaginal|buccal"
    r"|sublingual|implant|cream|gel|gum|lozenges|subcutaneous|intravenous|intranasal|urogenital))+$"
)
_MARKUP = re.compile(r"<ref.*?(/>|</ref>|$)|<.*?>|\{\{.*?(\}\}|$)|\(.*?(\)|$)|[®™]")
_NAME = re.compile(r"[^\W_][\w +'/.,-]{0,59}")


def read(document: Document, hints: Hints) -> Iterator[Record] | None:
    for columns in (_COLUMNS, _DICTIONARY):
        if table := find_table(document, columns, list(columns), hints.columns):
            return _records(table)
    return None


def _records(table: Table) -> Iterator[Record]:
    for entry in table.entries():
        generic = _ROUTE.sub("", term(_MARKUP.sub("", entry.text("generic"))))
        if not generic or ":" in generic or (generic.isascii() and is_junk(generic)):
            yield Skip(entry.line, "row", "the generic name is empty, or is no drug's", generic)
            continue
        aliases = []
        for brand in _brands(entry.fields.get("brand", "")):
            if not _NAME.fullmatch(brand):
                yield Skip(entry.line, "alias", "it is markup or a remark", brand)
            elif brand.isascii() and (is_junk(brand) or is_ordinary_word(brand)):
                yield Skip(entry.line, "alias", JUNK, brand)
            else:
                aliases.append(brand)
        yield Node(entry.line, NodeKey("Drug", generic), aliases)
    yield from left_out(table)


def _brands(cell: Cell) -> list[str]:
    if isinstance(cell, str) and cell.startswith("[") and cell.endswith(("']", '"]', "]]")):
        cell = [single or double for single, double in re.findall(r"'([^']*)'|\"([^\"]*)\"", cell)]
    elif isinstance(cell, str):
        cell = split_aliases(_MARKUP.sub("", html.unescape(cell)))
    return [brand for written in cell if (brand := term(written))]
