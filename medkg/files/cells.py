"""Values from any kind of file, as the text that a CSV of the same table would hold."""

import ast
import datetime
import re
import unicodedata
import warnings
from contextlib import suppress
from typing import Any, NamedTuple

import orjson

Cell = str | list[str]

SPREADSHEET_ERRORS = frozenset({"#N/A", "#REF!", "#NAME?", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!"})
_INVISIBLE = "\u200b\u200e\u200f\u202a\u202c\u202d\u2060\ufeff\u00ad\0\x1a"
_TOTAL = r"(?P<total>(?:[合总總小共累] *[计計]|(?:grand |sub)?totals?|sum)(?:[\s:：]*\d[\d,]*\s*\w{0,7}|[:：])?)"
_NOTE = (
    r"(?:[备備]?[注註]\d?|说明|(?:数据|资料)?来源|制表人?|(?:导出|打印|制表)(?:时间|日期)|notes?|source) ?[:：].*"
    r"|(?:exported|generated|printed) (?:on|by|at)\b.*|# .*|\(\d+ rows?(?: affected)?\)|共 ?\d+ ?[条行].{0,2}|```\w*"
)
_RULE = re.compile(r"[-=+:]{3,}")
_REMARK = re.compile(rf"\s*(?:{_TOTAL}|{_NOTE}|(?P<rule>{_RULE.pattern}))\s*", re.IGNORECASE | re.DOTALL)
_LIST = re.compile(r"\[.*]", re.DOTALL)
_NO_COMMA = re.compile(r"""['"]\s+['"]""")
_FIGURE = re.compile(r"[-\d.,%\s]+[g克]?")


class Row(NamedTuple):
    line: int
    cells: list[Any]


def to_cell(value: Any, blanks: bool = False) -> Cell:
    """With `blanks` a list keeps its empty items, as it must where positions matter."""
    return [text for item in value if (text := _scalar(item)) or blanks] if isinstance(value, list) else _scalar(value)


def list_in(value: Any) -> list[Any] | None:
    """A list, also from a cell into which a program wrote one as JSON, or as pandas does."""
    if isinstance(value, str) and _LIST.fullmatch(value := value.strip()):
        with suppress(orjson.JSONDecodeError):
            return list(orjson.loads(value))
        # NumPy leaves out the commas, and Python would then join the items into one.
        if not _NO_COMMA.search(value):
            with suppress(SyntaxError, ValueError, TypeError, RecursionError), warnings.catch_warnings(action="ignore"):
                value = ast.literal_eval(value)
    return value if isinstance(value, list) else None


def unpacked(cell: Cell) -> Cell:
    """A cell, or the list that is written in it."""
    return cell if (items := list_in(cell)) is None else to_cell(items)


def tidy(text: str) -> str:
    """Text without the invisible differences that would make two names of one."""
    if not text.isprintable():
        for character in _INVISIBLE:
            text = text.replace(character, "")
        text = text.replace("\u00a0", " ")
    return unicodedata.normalize("NFC", text)


def is_filled(value: Any) -> bool:
    return bool(value.strip()) if isinstance(value, str) else value is not None


def is_remark(cells: list[Any]) -> bool:
    """Whether a row is one that people add to a table and that holds no data: a total, a note or a rule."""
    first = cells[0] or next(filter(None, cells), "")
    if not isinstance(first, str) or not (found := _REMARK.fullmatch(first)):
        return False
    rest = [str(cell).strip() for cell in cells if is_filled(cell)][1:]
    beside = _FIGURE if found["total"] else _RULE if found["rule"] else None
    return all(beside and beside.fullmatch(cell) for cell in rest)


def _scalar(value: Any) -> str:
    match value:
        case str():
            return tidy(value).strip()
        case None:
            return ""
        case float() if value != value:
            return ""
        case float():
            # A spreadsheet shows 15 digits, and a formula leaves noise in the rest.
            return str(int(value)) if value.is_integer() else f"{value:.15g}"
        case datetime.datetime() if value.time() == datetime.time() and value.tzinfo is None:
            return value.date().isoformat()
        case bytes():
            return _scalar(value.decode(errors="replace"))
        case bool() | dict() | list():
            return orjson.dumps(value, default=str).decode()
    return str(value).strip()
