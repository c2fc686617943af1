"""What the lexicons share: one spelling for a term, so that their nodes meet, and the entries that are no terms."""

from importlib import resources

from medkg.files.documents import Cell

JUNK = "it is more often an ordinary word, or is cut short"
_LINES = resources.files(__package__).joinpath("not-terms.txt").read_text("utf-8").splitlines()
_NOT_TERMS = frozenset(word for line in _LINES if not line.startswith("#") for word in line.split())


def term(written: Cell) -> str:
    return " ".join(str(written).lower().split())


def is_junk(name: str) -> bool:
    return len(name) < 3 or name in _NOT_TERMS
