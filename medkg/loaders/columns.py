"""What the triple and node tables share: labels as people write them, and extra columns as properties."""

from collections.abc import Iterator

from medkg.files.tables import Entry, Table, header_key
from medkg.graph.provenance import Properties
from medkg.graph.schema import LABELS, is_reserved
from medkg.loaders.records import Skip

_STANDARD = {header_key(label): label for label in LABELS}


def standard_label(written: str) -> str:
    """`disease` and `BODY_PART` are the standard labels; any other label stays as written."""
    return _STANDARD.get(header_key(written), written)


def _property_name(header: str) -> str:
    return "_".join(header.lower().split())


def properties_of(entry: Entry) -> Properties:
    return {key: cell for header, cell in entry.others.items() if not is_reserved(key := _property_name(header))}


def reserved_columns(table: Table) -> Iterator[Skip]:
    for header in table.others:
        if is_reserved(_property_name(header)):
            yield Skip(table.document.rows[0].line, "column", "medkg keeps this property name for itself", header)
