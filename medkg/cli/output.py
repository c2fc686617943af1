"""Printing: JSON and tables on standard output, progress on standard error."""

import re
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def print_json(value: object) -> None:
    import orjson

    print(orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode(), flush=True)


def say(text: str = "", file: TextIO | None = None) -> None:
    """Print text that may come from data, and so must not steer the terminal."""
    print(_CONTROL.sub(" ", text), file=file, flush=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Columns are padded and never cut; counts go to the right."""
    table = [header, *rows]
    texts = [[f"{cell:,}" if type(cell) is int else " ".join(str(cell).split()) for cell in row] for row in table]
    widths = [min(60, max(map(_width, column))) for column in zip(*texts, strict=True)]
    numeric = [type(cell) is int for cell in table[-1]]
    lines = []
    for row in texts:
        pads = (" " * (width - _width(text)) for text, width in zip(row, widths, strict=True))
        cells = (pad + text if right else text + pad for text, pad, right in zip(row, pads, numeric, strict=True))
        lines.append("  ".join(cells).rstrip())
    say("\n".join(lines))


def _width(text: str) -> int:
    return len(text) + sum(unicodedata.east_asian_width(character) in "WF" for character in text)


class Bars:
    """A `Progress` that draws a bar a stage on a terminal, and writes a line a stage elsewhere."""

    def __init__(self) -> None:
        self._display: Any = None
        self._stages: dict[str, Any] = {}

    def __call__(self, stage: str, done: int, total: int) -> None:
        if not sys.stderr.isatty():
            if stage not in self._stages:
                self._stages[stage] = print(f"{stage}...", file=sys.stderr, flush=True)
            return
        if self._display is None:
            from rich import progress
            from rich.console import Console

            columns = (
                progress.TextColumn("{task.description}", markup=False),
                *progress.Progress.get_default_columns()[1:],
            )
            self._display = progress.Progress(*columns, console=Console(stderr=True), redirect_stdout=False)
            self._display.start()
        if stage not in self._stages:
            self._stages[stage] = self._display.add_task(stage)
        self._display.update(self._stages[stage], completed=done, total=total)

    def stop(self) -> None:
        if self._display is not None:
            self._display.stop()
        self._display, self._stages = None, {}
