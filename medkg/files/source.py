"""A file's bytes and text, unpacked, from the start as often as they are asked for."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import IO

from medkg.errors import InputError
from medkg.files import limits

_BLOCK = 1 << 18
_HEAD_BYTES = 1 << 20
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "big5hkscs", "cp1252")
# What Chinese turns into when it is read as Western text.
_GARBLED = re.compile("(?:[\xa1-\xff][^\0-\xa0]?){3}")
# A line of Chinese in UTF-8, which another encoding may well accept, as other characters.
_UTF8_LINE = re.compile(rb"(?<![^\r\n])[ -~\t]*+(?:[\xe3-\xe9\xef][\x80-\xbf]{2}[ -~\t]*+){4,}+(?![^\r\n])")
_REMEDY = "save it as UTF-8, or pass --encoding"


class LineError(InputError):
    """A fault at a known line of a text."""

    def __init__(self, path: Path, line: int, cause: str) -> None:
        super().__init__(f"{path}, line {line}: {cause}")


class Source:
    """A pipe can be read only once, so it is kept in memory."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path, self._given_encoding = path, encoding
        self._piped: bytes | None = None
        if not path.is_file():
            with self._reading(), path.open("rb") as pipe:
                self._piped = b"".join(self._within_limit(pipe))
        with self.opened() as file:
            self.is_plain_file = self._piped is None and not isinstance(file, gzip.GzipFile)
            # The byte over tells chardet that the file goes on, perhaps inside a character.
            self.head = file.read(_HEAD_BYTES + 1)

    @contextmanager
    def opened(self) -> Iterator[IO[bytes]]:
        with self._reading(), self.path.open("rb") if self._piped is None else io.BytesIO(self._piped) as file:
            packed = file.read(2) == b"\x1f\x8b"
            file.seek(0)
            yield gzip.GzipFile(fileobj=file) if packed else file  # type: ignore[misc]

    def check_size(self, *, text: bool = True) -> None:
        """Refuse a file that is too large to hold, without holding it."""
        rows = cells = 0
        with self.opened() as file:
            limits.check_size(self.path, size := self.path.stat().st_size)
            if self.is_plain_file and (size <= limits.MAX_ROWS or not text):
                return
            for block in self._within_limit(file):
                if text:
                    rows += block.count(b"\n") or block.count(b"\r")
                    cells += len(block) - len(block.translate(None, b"\t,;|"))
                    limits.check_size(self.path, 0, rows, rows + cells)

    def content(self) -> bytes:
        self.check_size(text=False)
        with self.opened() as file:
            return file.read()

    @cached_property
    def encoding(self) -> str:
        if self._given_encoding:
            return self._given_encoding
        import chardet

        found = chardet.detect(
            self.head, include_encodings=_ENCODINGS, max_bytes=_HEAD_BYTES, no_match_encoding=None, compat_names=False
        )
        if found["encoding"] is None:
            kind = f"it looks like {found['mime_type'] or 'binary data'}"
            raise InputError(f"{self.path}: not a table or text ({kind}); unpack it, {_REMEDY}")
        # Only the head was seen, and what follows a head of ASCII is UTF-8.
        return found["encoding"].replace("ascii", "utf-8")

    @cached_property
    def sample(self) -> str:
        """The start of the text."""
        return next(self.blocks(long_lines=True), "")[:_BLOCK]

    def lines(self) -> Iterator[str]:
        """Each line with its end."""
        return (line for block in self.blocks() for line in io.StringIO(block, newline=""))

    def blocks(self, *, long_lines: bool = False) -> Iterator[str]:
        """The text in runs of whole lines. With `long_lines`, a line past the limit is cut up instead of refused."""
        line, most = 1, limits.MAX_LINE_CHARACTERS
        with self.opened() as file:
            try:
                # Bad bytes are let through and then looked for, since the decoder cannot say on which line they are.
                text = io.TextIOWrapper(file, self.encoding, errors="surrogateescape", newline="")
                while block := text.read(_BLOCK):
                    block += (rest := text.readline(most))
                    if len(rest) == most and not long_lines:
                        cause = f"longer than the limit of {most:,} characters"
                        raise LineError(self.path, line + _ends(block[:_BLOCK]), cause)
                    self._check_text(block, line)
                    line += _ends(block)
                    # Files that were joined end to end have a mark each.
                    yield block.removeprefix("\ufeff").replace("\n\ufeff", "\n")
            except UnicodeError as error:
                line += _ends(error.object[: error.start]) if isinstance(error, UnicodeEncodeError) else 0
                raise LineError(self.path, line, f"not valid {self.encoding}; {_REMEDY}") from None
            except LookupError:
                raise InputError(f"unknown encoding {self.encoding!r}") from None

    def _check_text(self, block: str, line: int) -> None:
        block.encode()
        if self._given_encoding or self.encoding.startswith("utf"):
            return
        if self.encoding == "cp1252" and (found := _GARBLED.search(block)):
            cause = f"the text is garbled ({found[0]}); {_REMEDY}"
            raise LineError(self.path, line + _ends(block[: found.start()]), cause)
        if mixed := _UTF8_LINE.search(content := block.encode(self.encoding, "replace")):
            cause = f"this line is UTF-8 and others are {self.encoding}; save each part of the file in one encoding"
            raise LineError(self.path, line + _ends(content[: mixed.start()].decode("latin-1")), cause)

    def _within_limit(self, file: IO[bytes]) -> Iterator[bytes]:
        size = 0
        for block in iter(partial(file.read, _BLOCK), b""):
            limits.check_size(self.path, size := size + len(block))
            yield block

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"{self.path}: cannot be read: {getattr(error, 'strerror', None) or error}") from None


def read_bytes(path: Path) -> bytes:
    return Source(path).content()


def _ends(text: str) -> int:
    return text.count("\n") or text.count("\r")
