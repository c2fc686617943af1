"""Finding columns by their usual spellings."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from medkg.errors import InputError
from medkg.files.cells import Cell

Spellings = Mapping[str, Sequence[str]]
"""For each field, the headers that mean it, best first. A field's own name always does."""
Columns = Mapping[str, str]
"""The header that the user names for a field. An empty one leaves the field unread."""


def header_key(header: Cell) -> str:
    """A header without what people vary: case, width, spaces and punctuation."""
    return _key(str(header)[:200])


def match_header(header: Iterable[Cell], spellings: Spellings, columns: Columns | None) -> dict[str, int]:
    """The position of each field that a row names. A column that the user names is no other field's."""
    keys, fields, columns = list(map(header_key, header)), dict[str, int](), columns or {}
    for field in sorted(spellings, key=lambda field: field not in columns):
        names = map(header_key, [columns[field]] if field in columns else [field, *spellings[field]])
        free = (keys.index(name) for name in names if name and name in keys and keys.index(name) not in fields.values())
        if (position := next(free, None)) is not None:
            fields[field] = position
    return fields


def check_fields(columns: Columns | None, spellings: Spellings) -> None:
    if unknown := (columns or {}).keys() - spellings.keys():
        raise InputError(f"--column takes the fields {', '.join(spellings)}, and not {min(unknown)!r}")


@lru_cache(4096)
def _key(header: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", header).casefold())
