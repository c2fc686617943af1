"""What a medkg graph holds, and the names that both stores can take."""

import re
from typing import NamedTuple
from urllib.parse import quote

from medkg.errors import InputError

FORMAT = 1

LABELS = (
    "Disease", "Symptom", "Drug", "Herb", "Formula", "Check", "Treatment", "Department", "BodyPart", "Food", "Producer",
)  # fmt: skip
"""The standard labels. A name that several labels hold links to the one that comes first here."""

UNTYPED = "Entity"

RELATIONS = {
    "HAS_SYMPTOM": ("Disease", "Symptom"),
    "HAS_COMPLICATION": ("Disease", "Disease"),
    "IN_DEPARTMENT": ("Disease", "Department"),
    "NEEDS_CHECK": ("Disease", "Check"),
    "TREATED_WITH": ("Disease", "Drug"),
    "TREATED_BY": ("Disease", "Treatment"),
    "SHOULD_EAT": ("Disease", "Food"),
    "SHOULD_AVOID": ("Disease", "Food"),
    "RECOMMENDS_RECIPE": ("Disease", "Food"),
    "AFFECTS": ("Disease", "BodyPart"),
    "HAS_SIDE_EFFECT": ("Drug", "Symptom"),
    "PRODUCES": ("Producer", "Drug"),
    "INCOMPATIBLE_WITH": ("Herb", "Herb"),
    "CO_OCCURS_WITH": ("Herb", "Herb"),
    "PROCESSED_FROM": ("Herb", "Herb"),
    "PRESCRIBED_FOR": ("Herb", "Symptom"),
    "HAS_INGREDIENT": ("Formula", "Herb"),
}
"""The standard relations, with the labels of their head and tail."""

ALIAS = "ALIAS"
"""In a retraction, the relation that stands for "has this alias"."""

MANUAL = "manual"
"""The source of whatever was written in Cypher rather than loaded."""

INTERNAL_PREFIX = "_Medkg"
MAX_NAME_CHARACTERS = 1000
MAX_TYPES = 2000
_MAX_ENCODED_TYPE = 200
# Neo4j expands \u escapes before it parses backticks; the embedded engine reserves the rest.
_UNSAFE = re.compile(r"[\x00-\x1f*,~]|\\[uU]")


class NodeKey(NamedTuple):
    label: str
    name: str


class EdgeKey(NamedTuple):
    head_label: str
    head: str
    relation: str
    tail_label: str
    tail: str


def is_reserved(key: str) -> bool:
    """Whether medkg or an engine gives this property its own meaning."""
    return key in {"name", "aliases", "images", "sources", "embedding"} or key.startswith(("_", "@"))


def label_order(label: str) -> tuple[int, str]:
    return (LABELS.index(label) if label in LABELS else len(LABELS)), label


def check_type_length(name: str) -> None:
    """The embedded engine names files after types, and loses its schema when such a name is too long for the disk."""
    if len(quote(name, safe=" ")) > _MAX_ENCODED_TYPE:
        raise InputError(f"{name[:40]!r} is too long for a label or relation: 200 letters or 22 Chinese characters fit")


def check_type_name(name: str) -> None:
    """Refuse a label or relation type that one of the stores cannot hold, so that a graph fits either."""
    check_type_length(name)
    if unsafe := _UNSAFE.search(name):
        raise InputError(f"a label or relation cannot contain {unsafe.group()!r}, as {name!r} does")
    if name.startswith(INTERNAL_PREFIX) or not name.strip("."):
        raise InputError(f"{name!r} is reserved, and cannot be a label or relation")
