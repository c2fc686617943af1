"""How long a query from an untrusted client may run, and how much it may return."""

from dataclasses import dataclass

from medkg.errors import QueryError

_CHARACTERS_A_VALUE = 50


@dataclass(frozen=True)
class Limits:
    seconds: float = 10
    rows: int = 10_000
    values: int = 500_000
    """In the whole result, a text counting as one more for every 50 characters."""

    def too_slow(self) -> QueryError:
        return QueryError(f"the query ran past the limit of {self.seconds:g} s; narrow it, or use `medkg cypher`")

    def check_rows(self, count: int) -> None:
        if count > self.rows:
            raise QueryError(f"the query gives more than {self.rows:,} rows; add LIMIT, or use `medkg cypher`")


class Budget:
    """Counts the values of a result as they are converted, so that a vast one is never built."""

    def __init__(self, limits: Limits) -> None:
        self._limit = self._left = limits.values

    def spend(self, value: object) -> None:
        self._left -= 1 + (len(value) // _CHARACTERS_A_VALUE if isinstance(value, str) else 0)
        if self._left < 0:
            raise QueryError(f"the result holds more than {self._limit:,} values; return less, or use `medkg cypher`")
