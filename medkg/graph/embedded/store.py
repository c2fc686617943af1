"""The embedded engine as a store."""

import contextlib
import os
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock
import orjson

from medkg.errors import StoreUnavailableError
from medkg.graph import statements
from medkg.graph.embedded.long_names import check_labels
from medkg.graph.embedded.relay import BROKEN, Relayed, relaying
from medkg.graph.embedded.resting import resting_revision
from medkg.graph.limits import Limits
from medkg.graph.store import Parameters, Row, Run, Store, StoreBusyError
from medkg.progress import Progress, silent

_POLL_SECONDS, _SECONDS_TO_NOTICE, _SECONDS_TO_STOP = 0.02, 0.1, 5
_WAITING = "Waiting for another medkg command"


@dataclass(frozen=True)
class Bolt:
    uri: str
    user: str
    password: str | None
    file: str
    """Holds the same, and only its owner can read it."""


class EmbeddedStore(Store):
    """The engine admits one process. So a command opens the database only while it uses it, and others queue.

    A server keeps it open, for Bolt's sake, and then everyone else works through that server.
    """

    def __init__(self, folder: Path, progress: Progress = silent) -> None:
        self._folder, self._progress = folder, progress
        self._lock = filelock.FileLock(folder.with_suffix(".lock"))
        self._notice = folder.with_name("serving.json")
        self._thread = threading.local()

    def read(self, query: str, parameters: Parameters | None = None) -> list[Row]:
        with self._reached() as store:
            return store.read(query, parameters)

    def read_within(self, query: str, parameters: Parameters, limits: Limits) -> list[Row]:
        with self._reached() as store:
            return store.read_within(query, parameters, limits)

    def write(self, query: str, parameters: Parameters | None = None) -> list[Row]:
        check_labels(query)
        return super().write(query, parameters)

    @contextmanager
    def transaction(self) -> Iterator[Run]:
        with self._reached() as store, store.transaction() as run:
            yield run

    def revision(self) -> str:
        with self._reached() as store:
            return store.revision()

    def resting_revision(self) -> str | None:
        # A lock that is taken raises an OSError too.
        with contextlib.suppress(OSError, UnicodeError), self._lock.acquire(blocking=False):
            return resting_revision(self._folder)
        return None

    def unwrap(self, value: Any) -> Any:
        with self._reached() as store:
            return store.unwrap(value)

    @contextmanager
    def at_hand(self) -> Iterator[None]:
        with self._reached():
            yield

    @contextmanager
    def held(self, *, wait: bool = True) -> Iterator[None]:
        with self._reached(wait) as store, store.held(wait=wait):
            yield

    @contextmanager
    def warming_up(self) -> Iterator[None]:
        """The first query loads most of the engine's classes, which takes about a second."""

        def first_query() -> None:
            with self.held(wait=False):
                self.read(statements.READ_HEADER)

        if not self._notice.exists():
            from medkg.graph.embedded.jvm import start_jvm

            start_jvm()
        with ThreadPoolExecutor(1) as background:
            background.submit(first_query)  # Whatever fails here fails again, and is reported, in the first real use.
            yield

    @contextmanager
    def served(self, bolt_port: int = 0) -> Iterator[Bolt]:
        """Keep the database open to Bolt and to other commands. If another server does that already, use it."""
        from medkg.graph.embedded.bolt import speaking_bolt
        from medkg.graph.embedded.database import Database

        with self._reach(wait=True) as store, contextlib.ExitStack() as stack:
            if isinstance(store, Database):
                bolt = stack.enter_context(speaking_bolt(store, bolt_port))
                notice = {"bolt": bolt, "relay": stack.enter_context(relaying(store)), "folder": self._inode()}
                stack.callback(self._notice.unlink, missing_ok=True)
                with os.fdopen(os.open(self._notice, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                    file.write(orjson.dumps(notice))
            yield Bolt(**orjson.loads(self._notice.read_bytes())["bolt"], file=str(self._notice))

    @contextmanager
    def _reached(self, wait: bool = True) -> Iterator[Store]:
        if store := getattr(self._thread, "store", None):
            yield store
            return
        with self._reach(wait) as self._thread.store:
            try:
                yield self._thread.store
            finally:
                self._thread.store = None

    @contextmanager
    def _reach(self, wait: bool) -> Iterator[Store]:
        with contextlib.ExitStack() as stack:
            if not (store := self._server()):
                from medkg.graph.embedded.jvm import start_jvm

                start_jvm()  # Before the lock is taken, so that others wait less.
                store = self._queue(wait, stack)
            yield stack.enter_context(closing(store))

    def _queue(self, wait: bool, stack: contextlib.ExitStack) -> Store:
        from medkg.graph.embedded.database import Database

        unheard, waited = time.monotonic(), False
        store: Store | None = None
        while not store:
            try:
                stack.enter_context(self._lock.acquire(timeout=_SECONDS_TO_NOTICE, poll_interval=_POLL_SECONDS))
            except filelock.Timeout:
                if store := self._server():
                    break
                if not wait:
                    raise StoreBusyError from None
                self._progress(_WAITING, 0, 1)
                unheard, waited = (unheard if self._notice.exists() else time.monotonic()), True
                if time.monotonic() - unheard > _SECONDS_TO_STOP:
                    raise StoreUnavailableError(
                        f"`medkg serve` has {self._folder} open as another user or in another container; "
                        "run this command there"
                    ) from None
            else:
                self._notice.unlink(missing_ok=True)  # A killed server's.
                store = Database(self._folder)
        if waited:
            self._progress(_WAITING, 1, 1)
        return store

    def _server(self) -> Store | None:
        try:
            notice = orjson.loads(self._notice.read_bytes())
            # A copy of a served workspace has the notice too, and must not be taken for the original.
            return Relayed(**notice["relay"]) if notice["folder"] == self._inode() else None
        except (*BROKEN, orjson.JSONDecodeError):
            return None

    def _inode(self) -> str:
        status = self._folder.stat()
        return f"{status.st_dev}:{status.st_ino}"
