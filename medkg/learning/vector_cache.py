"""Vectors from an encoder, kept by the content that they came from."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from medkg.errors import MedkgError
from medkg.progress import Progress

Vectors = NDArray[np.float32]
_ITEMS_A_COMMIT = 256


def cached_vectors(
    folder: Path,
    encoder: str,
    items: Sequence[str],
    encode: Callable[[list[str]], Vectors],
    stage: str,
    progress: Progress,
) -> Vectors:
    """A vector for each item; `encode` sees only new ones. Work is kept as it goes, so a stopped run loses little."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"vectors-{_digest(encoder_identity(encoder)).hex()}.sqlite"
    with _opened(path) as database:
        keys = {item: _digest(item) for item in items}
        query = "SELECT content, vector FROM vectors WHERE content = ?"
        with database:
            database.execute("BEGIN")  # One lock on the file, rather than one for each item.
            known = dict(row for key in keys.values() for row in database.execute(query, [key]))
        # Items of like length share a batch, and so waste no padding.
        missing = sorted((item for item, key in keys.items() if key not in known), key=len)
        for start in range(0, len(missing), _ITEMS_A_COMMIT):
            progress(stage, start, len(missing))
            batch = missing[start : start + _ITEMS_A_COMMIT]
            fresh = {keys[item]: row.tobytes() for item, row in zip(batch, encode(batch).astype("<f2"), strict=True)}
            with database:
                database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", fresh.items())
            known.update(fresh)
            progress(stage, start + len(batch), len(missing))
    return np.stack([np.frombuffer(known[keys[item]], "<f2") for item in items]).astype(np.float32)


def encoder_identity(encoder: str) -> str:
    """A local folder may be overwritten with another model, so its files are part of its identity."""
    files = sorted(file for file in Path(encoder).rglob("*") if file.is_file()) if Path(encoder).is_dir() else []
    return repr([encoder, *((file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files)])


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, timeout=600)) as database:
            database.execute("CREATE TABLE IF NOT EXISTS vectors (content BLOB PRIMARY KEY, vector BLOB)")
            yield database
    except sqlite3.Error as error:
        raise MedkgError(f"{path}: {error}. It is only a cache, and may be deleted") from None


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogateescape"), digest_size=16).digest()
