"""Herb tables, prescriptions and the core rules."""

from medkg.loaders.herbs import corpus, pharmacopoeia, rules, tcm_mkg
from medkg.loaders.records import Loader

FORMATS: list[tuple[str, Loader]] = [
    ("pharmacopoeia", pharmacopoeia.read),
    ("tcm-mkg", tcm_mkg.read),
    ("herb-rules", rules.read),
    ("prescriptions", corpus.read),
]
