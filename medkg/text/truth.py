"""Yes and no, as people write them in a table."""

from medkg.text.folding import fold
from medkg.text.numbers import read_number

_WORDS = dict.fromkeys(["yes", "y", "true", "t", "是", "是的", "对", "正确", "真", "√", "✓", "✔"], True)
_WORDS |= dict.fromkeys(["no", "n", "false", "f", "否", "不是", "错", "错误", "假", "×", "✗", "✘"], False)


def yes_or_no(written: str) -> bool | None:
    """None for anything else."""
    number = read_number(written)
    return bool(number) if number in (0, 1) else _WORDS.get(fold(written).strip().rstrip(".。"))
