"""Numbers in a table's cell, with either decimal mark and with thousands set apart."""

import math
import re
import unicodedata

from medkg.errors import InputError

_GROUPED = re.compile(r"([-+]?[1-9]\d{0,2}([,. '’])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")
_ROUNDED = re.compile(r"\d(?:[.,]\d{1,8})?E\+[12]\d")
_ONE_GROUP = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def check_id(written: str) -> str:
    """Rows are grouped by their ids, and ids that were rounded would join rows that have nothing in common."""
    if _ROUNDED.fullmatch(written):
        raise InputError(f"a spreadsheet has rounded the id {written}; export the table again with that column as text")
    return written


def read_number(written: str, *, whole: bool = False) -> float | None:
    """None for what is no finite number, and for 1,500, which is two. In a count, which is `whole`, it is 1500."""
    text = unicodedata.normalize("NFKC", written).strip().replace("−", "-")
    if not whole and _ONE_GROUP.fullmatch(text):
        return None if "," in text else float(text)
    if grouped := _GROUPED.fullmatch(text):
        text = f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}"
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return None
    return number if math.isfinite(number) and "_" not in text else None
