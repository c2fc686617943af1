"""The one interface over Neo4j and the embedded engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from medkg.graph.limits import Budget, Limits
from medkg.graph.schema import label_order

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
    def read_within(self, query: str, parameters: Parameters, limits: Limits) -> list[Row]:
        """The same, as `plain` rows, and stopped at the limits. `guard.run` adds what the engines cannot enforce."""

    def write(self, query: str, parameters: Parameters | None = None) -> list[Row]:
        """Run a statement in a transaction of its own."""
        with self.transaction() as run:
            return run(query, parameters or {})

    @abstractmethod
    def transaction(self) -> AbstractContextManager[Run]:
        """Run several statements that commit together. They are never retried."""

    @abstractmethod
    def revision(self) -> str:
        """A value that names this database and changes with every commit, whichever client made it."""

    def resting_revision(self) -> str | None:
        """The same, where it can be told without opening a store that is closed."""
        return None

    def index_vectors(self, label: str, dimension: int) -> None:
        """Let Cypher search a label's `embedding`, where the engine can."""
        return

    def fail_within(self, seconds: float) -> None:
        """From now on, give up this soon on a server that does not answer. Call it before any other thread runs."""
        return

    def close(self) -> None:
        return

    @contextmanager
    def at_hand(self) -> Iterator[None]:
        """Keep the store open for several calls."""
        yield

    @contextmanager
    def held(self, *, wait: bool = True) -> Iterator[None]:
        """The same, and if it is embedded, let no other command write. Without `wait`, raise `StoreBusyError`."""
        yield

    @contextmanager
    def warming_up(self) -> Iterator[None]:
        """Get ready in the background, while the caller does work that needs no store."""
        yield

    def unwrap(self, value: Any) -> Any:
        """One of the engine's own values as a map, an iterator or a scalar, whose parts may still be the engine's."""
        return str(value)

    def plain(self, value: Any, budget: Budget | None = None) -> Any:
        """A result as JSON values, the same from both engines.

        A node is its properties with `_labels`, an edge its properties with `_type`, `_head` and `_tail`, and a path
        a list of both.
        """
        if budget:
            budget.spend(value)
        if value is None or type(value) in {str, int, float, bool}:
            return value
        if isinstance(value, dict):
            return {key: self.plain(item, budget) for key, item in value.items() if key != "_provenance"}
        if type(value) is list or isinstance(value, Iterator):
            return [self.plain(item, budget) for item in value]
        return self.plain(self.unwrap(value), budget)


class StoreBusyError(Exception):
    """Another command has the embedded store."""


def edge_end(labels: Iterable[str], name: object) -> Row:
    return {"label": min(labels, key=label_order, default=None), "name": name}
