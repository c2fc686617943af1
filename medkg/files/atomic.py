"""Files that appear whole or not at all."""

import contextlib
import functools
import os
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

_SECONDS_UNTIL_ABANDONED, _TRIES = 3600, 50


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Give a file to write; it takes the place of `path` once the block has ended without error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _sweep(path.parent)
    draft = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        _replace(draft, path)
    except OSError as error:
        # A failed write names no file, and the draft's name would mean nothing to the user.
        raise OSError(error.errno, f"{error.strerror or error}, so this was left as it was", str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write(content)


def _replace(draft: Path, path: Path) -> None:
    """Windows refuses while another process reads the old file, as a server does for a moment."""
    for _ in range(_TRIES if os.name == "nt" else 0):
        with contextlib.suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(0.1)
    draft.replace(path)


@functools.cache
def _sweep(folder: Path) -> None:
    """Remove the drafts that killed commands left, once in a process."""
    for draft in folder.glob(f".{'[0-9a-f]' * 32}.partial"):
        with contextlib.suppress(OSError):
            if time.time() - draft.stat().st_mtime > _SECONDS_UNTIL_ABANDONED:
                draft.unlink()
