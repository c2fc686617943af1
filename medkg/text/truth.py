"""Yes and no, as people write them in a table."""

import re

from medkg.text.folding import fold

_WORDS = dict.fromkeys(["1", "yes", "y", "true", "t", "是", "对", "正确"], True)
_WORDS |= dict.fromkeys(["0", "no", "n", "false", "f", "否", "错", "错误"], False)


def yes_or_no(written: str) -> bool | None:
    """None for anything else."""
    return _WORDS.get(re.sub(r"[.,]0+$", "", fold(written).strip()))
