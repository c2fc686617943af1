"""Keeping a snapshot as new as the store."""

import contextlib
import math
import threading
import time
from pathlib import Path

from medkg.errors import InputError
from medkg.graph.snapshot import Snapshot
from medkg.graph.store import Store, StoreBusyError

_TRUSTED_SECONDS = 1.0


class SnapshotCache:
    """Holds a snapshot in memory and in a file, and scans the store again only when its revision has moved."""

    def __init__(self, store: Store, path: Path) -> None:
        self._store, self._path = store, path
        self._lock = threading.Lock()
        self._snapshot: Snapshot | None = None
        self._checked = -math.inf

    def current(self) -> Snapshot:
        with self._lock:
            if time.monotonic() - self._checked > _TRUSTED_SECONDS:
                asked, resting = time.monotonic(), self._store.resting_revision()
                # While another command changes the embedded store, the graph as it was before is the right one.
                with contextlib.suppress(StoreBusyError):
                    self._snapshot = (self._kept(resting) if resting else None) or self._from_store()
                self._checked = asked
            assert self._snapshot is not None
            return self._snapshot

    def distrust(self) -> None:
        """Make the next use check the store, as it must after a write of our own."""
        with self._lock:
            self._checked = -math.inf

    def _kept(self, revision: str) -> Snapshot | None:
        if self._snapshot is not None and self._snapshot.revision == revision:
            return self._snapshot
        if Snapshot.revision_of(self._path) == revision:
            with contextlib.suppress(InputError):
                if (saved := Snapshot.load(self._path)).revision == revision:
                    return saved
        return None

    def _from_store(self) -> Snapshot:
        with self._store.held(wait=self._checked == -math.inf):
            if kept := self._kept(self._store.revision()):
                return kept
            scanned = Snapshot.scan(self._store)
        with contextlib.suppress(OSError):  # A full or read-only disk costs only the next command's time.
            scanned.save(self._path)
        return scanned
