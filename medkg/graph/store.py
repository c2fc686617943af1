"""The one interface over Neo4j and the embedded engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any

Row = dict[str, Any]
Parameters = Mapping[str, Any]
Run = Callable[[str, Parameters], list[Row]]
READ_ONLY = "this query would write; pass --write (in Python, write=True) to allow it"


class Store(ABC):
    """Runs Cypher. Any method may be called from any thread, and raises `StoreError` when the engine refuses."""

    @abstractmethod
    def read(self, query: str, parameters: Parameters | None = None) -> list[Row]:
        """Run a query that may not write."""

    @abstractmethod
    def write(self, query: str, parameters: Parameters | None = None) -> list[Row]:
        """Run a statement in a transaction of its own."""

    @abstractmethod
    def transaction(self) -> AbstractContextManager[Run]:
        """Run several statements that commit together. They are never retried."""

    @abstractmethod
    def revision(self) -> str:
        """A value that names this database and changes with every commit, whichever client made it."""

    @abstractmethod
    def index_vectors(self, label: str, dimension: int) -> None:
        """Let Cypher search a label's `embedding`, where the engine can."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _unwrap(self, value: Any) -> Any:
        """One of the engine's own values as a map, list or text."""

    @contextmanager
    def held(self, *, wait: bool = True) -> Iterator[None]:
        """Keep the store at hand for several calls. Without `wait`, raise `StoreBusyError` rather than queue."""
        yield

    @contextmanager
    def warming_up(self) -> Iterator[None]:
        """Get ready in the background, while the caller does work that needs no store."""
        yield

    def plain(self, value: Any) -> Any:
        """A result as JSON values, the same from both engines.

        A node is its properties with `_labels`, an edge its properties with `_type`, and a path a list of both.
        """
        match value:
            case None | str() | int() | float():
                return value
            case dict():
                return {key: self.plain(item) for key, item in value.items() if key != "_provenance"}
        return [self.plain(item) for item in value] if type(value) is list else self.plain(self._unwrap(value))


class StoreBusyError(Exception):
    """Another command has the embedded store."""
