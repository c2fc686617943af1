"""Signs of an emergency in a question."""

import re
from importlib import resources

from medkg.text.negation import negated_spans

_LINES = resources.files(__package__).joinpath("emergency-signs.txt").read_text("utf-8").splitlines()
_SIGNS = re.compile("|".join(line for line in _LINES if line and not line.startswith("#")))


def shows_emergency(folded: str) -> bool:
    spans = [sign.span() for sign in _SIGNS.finditer(folded)]
    return not all(negated_spans(folded, spans))
