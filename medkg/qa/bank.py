"""The answer bank: the user's pairs, each under its source, in one SQLite file."""

import hashlib
import sqlite3
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from medkg.errors import InputError, MedkgError
from medkg.qa.pairs import Pair

FORMAT = 1
_SCHEMA = (
    # An id is never used twice, so an index that is out of date cannot name another answer.
    """CREATE TABLE answers (
        id INTEGER PRIMARY KEY AUTOINCREMENT, source TEXT, digest BLOB, question TEXT, answer TEXT, answer_digest BLOB,
        UNIQUE (source, digest))""",
    "CREATE TABLE removed (answer_digest BLOB PRIMARY KEY)",
    "CREATE TABLE state AS SELECT '' AS revision",
    f"PRAGMA user_version = {FORMAT}",
)
_BUSY_SECONDS = 60


class Entry(NamedTuple):
    id: int
    source: str
    question: str
    answer: str


@dataclass(frozen=True)
class Change:
    added: int = 0
    removed: int = 0
    withheld: int = 0
    """Pairs that were not added because their answer had been removed by its id."""


@dataclass(frozen=True)
class Bank:
    path: Path

    def add(self, sources: Mapping[str, Sequence[Pair]], *, replace: bool = False, restore: bool = False) -> Change:
        rows = {
            (source, _digest(repr(tuple(pair)))): (*pair, _digest(pair.answer))
            for source, pairs in sources.items()
            for pair in pairs
        }
        with self._opened(write=bool(rows)) as database:
            if restore:
                database.executemany("DELETE FROM removed WHERE answer_digest = ?", [row[2:] for row in rows.values()])
            barred = {digest for (digest,) in database.execute("SELECT answer_digest FROM removed")}
            held = set(database.execute("SELECT source, digest FROM answers"))
            gone = [key for key in held if replace and key[0] in sources and key not in rows]
            new = [(*key, *row) for key, row in rows.items() if key not in held and row[2] not in barred]
            database.executemany("DELETE FROM answers WHERE source = ? AND digest = ?", gone)
            database.executemany("INSERT INTO answers VALUES (NULL, ?, ?, ?, ?, ?)", new)
        return Change(len(new), len(gone), sum(row[2] in barred for row in rows.values()))

    def remove(self, ids: Iterable[int]) -> Change:
        """An answer goes from under every question and source, and stays out when its file is indexed again."""
        with self._opened(write=True) as database:
            for number in ids:
                found = database.execute("SELECT answer_digest FROM answers WHERE id = ?", [str(number)]).fetchone()
                if found is None:
                    raise InputError(f"the bank has no answer {number}; nothing was removed")
                database.execute("INSERT OR IGNORE INTO removed VALUES (?)", found)
            return Change(removed=database.execute("DELETE FROM answers WHERE answer_digest IN removed").rowcount)

    def remove_source(self, source: str) -> Change:
        if source not in (sources := self.sources()):
            raise InputError(f"the bank has no source {source!r}; it has {', '.join(sources) or 'none'}")
        with self._opened(write=True) as database:
            return Change(removed=database.execute("DELETE FROM answers WHERE source = ?", [source]).rowcount)

    def sources(self) -> dict[str, int]:
        with self._opened() as database:
            return dict(database.execute("SELECT source, count(*) FROM answers GROUP BY source ORDER BY source"))

    def is_empty(self) -> bool:
        return not self.path.exists() or not self.read(limit=1)[1]

    def ids(self) -> tuple[str, list[int]]:
        """The bank's revision, and the ids of its entries."""
        with self._opened() as database:
            [(revision,)] = database.execute("SELECT revision FROM state")
            return revision, [number for (number,) in database.execute("SELECT id FROM answers")]

    def revision(self) -> str:
        return self.read(limit=0)[0]

    def read(self, ids: Sequence[int] | None = None, *, after: int = 0, limit: int = -1) -> tuple[str, list[Entry]]:
        """The bank's revision, and all entries or those of `ids` that still exist, oldest first."""
        chosen = "" if ids is None else f"AND id IN ({', '.join('?' * len(ids))})"
        query = f"SELECT id, source, question, answer FROM answers WHERE id > ? {chosen} ORDER BY id LIMIT ?"
        with self._opened() as database:
            [(revision,)] = database.execute("SELECT revision FROM state")
            return revision, list(map(Entry._make, database.execute(query, [after, *(ids or ()), limit])))

    @contextmanager
    def _opened(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        """One transaction. Reading a bank that does not exist makes no file."""
        path = self.path if write or self.path.exists() else ":memory:"
        try:
            with closing(sqlite3.connect(path, _BUSY_SECONDS, isolation_level=None)) as database, database:
                database.execute("PRAGMA secure_delete = ON")
                database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                [(found,)] = database.execute("PRAGMA user_version")
                if found > FORMAT:
                    raise InputError(f"{self.path} has format {found} and this medkg reads {FORMAT}; upgrade medkg")
                for statement in () if found else _SCHEMA:
                    database.execute(statement)
                changes = database.total_changes
                yield database
                if database.total_changes > changes:
                    database.execute("UPDATE state SET revision = ?", [uuid.uuid4().hex])
        except sqlite3.Error as error:
            raise MedkgError(f"{self.path}: {error}; the bank was not changed") from None


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()
