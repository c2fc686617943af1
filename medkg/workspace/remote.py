"""A Neo4j other than the workspace's: a source to load, or the target of a copy."""

import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

from medkg.errors import InputError, StoreError
from medkg.graph import statements
from medkg.graph.store import Store

_SCHEME = re.compile(r"[a-zA-Z][\w+]+://")
_URI = re.compile(r"(?:bolt|neo4j)(?:\+s|\+ssc)?://((?:[\w.-]+|\[[\da-fA-F:.]+\])(?::\d{1,5})?)/?")


def is_uri(text: str) -> bool:
    return bool(_SCHEME.match(text))


@dataclass(frozen=True)
class Remote:
    """Its login. What is left out comes from `MEDKG_REMOTE_USERNAME`, `_PASSWORD` and `_DATABASE`.

    The workspace's own settings never stand in, since that would hand its password to another server.
    """

    username: str | None = None
    password: str | None = field(default=None, repr=False)
    database: str | None = None

    def name(self, uri: str) -> str:
        """What the database is called as a source."""
        return "/".join(filter(None, (_address(uri), self._setting("database"))))

    @contextmanager
    def opened(self, uri: str) -> Iterator[Store]:
        from medkg.graph.neo4j_store import Neo4jStore

        _address(uri)
        password = self._setting("password")
        auth = (self._setting("username") or "neo4j", password) if password else None
        with closing(Neo4jStore(uri, auth, self._setting("database"))) as store:
            try:
                store.read(statements.PING)
            except StoreError as error:
                raise type(error)(str(error).replace("NEO4J_", "MEDKG_REMOTE_")) from None
            yield store

    def _setting(self, name: str) -> str | None:
        return getattr(self, name) or os.environ.get(f"MEDKG_REMOTE_{name.upper()}") or None


def _address(uri: str) -> str:
    if found := _URI.fullmatch(uri):
        return found[1]
    # The URI is not repeated, as it may hold a password.
    raise InputError(
        "write the other Neo4j's URI as bolt://HOST:PORT or neo4j://HOST:PORT, with nothing else in it; its login "
        "goes in MEDKG_REMOTE_USERNAME and MEDKG_REMOTE_PASSWORD, and its database in MEDKG_REMOTE_DATABASE"
    )
