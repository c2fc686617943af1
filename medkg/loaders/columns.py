"""What the triple and node tables share: labels as people write them, and extra columns as properties."""

from collections.abc import Iterator
from functools import lru_cache

from medkg.files.cells import SPREADSHEET_ERRORS
from medkg.files.tables import Entry, Table, header_key
from medkg.graph.provenance import Properties
from medkg.graph.schema import LABELS, is_reserved
from medkg.loaders.records import Skip

_STANDARD = {header_key(label): label for label in LABELS}


def standard_label(written: str) -> str:
    """`disease` and `BODY_PART` are the standard labels; any other label stays as written."""
    return _STANDARD.get(header_key(written), written)


@lru_cache(1000)
def _property_name(header: str) -> str:
    return "_".join(header.lower().split())


def properties_of(entry: Entry) -> Properties:
    return {key: cell for header, cell in entry.others.items() if not is_reserved(key := _property_name(header))}


def name_fault(name: str, what: str = "name") -> str | None:
    """Why a cell names nothing, if it does not."""
    if name in SPREADSHEET_ERRORS:
        return f"the {what} is a spreadsheet's error"
    return None if name else f"the {what} is empty"


def left_out(table: Table) -> Iterator[Skip]:
    """The columns and rows that were passed over, once the table has been read."""
    for header in table.others:
        if table.header and is_reserved(_property_name(header)):
            yield Skip(table.header.line, "column", "medkg keeps this property name for itself", header)
    titles = [row for row in table.document.top[: table.start] if row != table.header and row.line]
    for line, cells in (*titles, *table.remarks.values()):
        yield Skip(line, "row", "read as a title, a header, a total or a note", " ".join(map(str, cells)).strip())
