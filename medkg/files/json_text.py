"""JSON and JSON Lines, as numbered values."""

import io
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import Any

import orjson

from medkg.files import limits
from medkg.files.source import LineError, Source

_START = re.compile(r'\s*(\{\s*["}]|\[\s*[\[{\]"])')


def is_json(source: Source) -> bool:
    return bool(_START.match(source.sample) or {".json", ".jsonl"} & set(map(str.lower, source.path.suffixes)))


class JsonText:
    """A value a line is streamed. One value over the whole file is held, and its items are the values."""

    def __init__(self, source: Source) -> None:
        self._source = source
        lines = (line for block in source.blocks(long_lines=True) for line in io.StringIO(block, newline=""))
        first = list(islice(filter(str.strip, lines), 2))
        self._is_lines = (
            len(first) == 2
            and all(line.lstrip(" ").startswith(first[0].lstrip()[0]) for line in first)
            and any(line.rstrip().endswith("}" if first[0].lstrip()[0] == "{" else "]") for line in first)
            and len(first[0]) < limits.MAX_LINE_CHARACTERS
        )

    @property
    def unit(self) -> str:
        return "line" if self._is_lines else self._whole[0]

    @cached_property
    def text(self) -> str:
        self._source.check_size()
        return "".join(self._source.blocks(long_lines=True))

    def values(self) -> Iterator[tuple[int, Any]]:
        if not self._is_lines:
            return iter(self._whole[1])
        return ((at, self._parsed(line, at)) for at, line in enumerate(self._source.lines(), 1) if not line.isspace())

    @cached_property
    def _whole(self) -> tuple[str, list[tuple[int, Any]]]:
        match self._parsed(self.text, 1) if self.text and not self.text.isspace() else []:
            case list(items) if not any(isinstance(item, str) for item in items):
                return "item", list(enumerate(items, 1))
            case value:
                return "line", [(1, value)]

    def _parsed(self, text: str, line: int) -> Any:
        try:
            return orjson.loads(text.rstrip())
        except orjson.JSONDecodeError as error:
            cause = f"not valid JSON at column {error.colno}: {error.msg}"
            raise LineError(self._source.path, line + error.lineno - 1, cause) from None
