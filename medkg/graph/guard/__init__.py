"""Cypher from a client that is trusted with reading the graph, and with nothing else.

The engines refuse writes and stop slow matches. They count procedures and LOAD CSV as reads, and neither stops work
inside one expression, so `allowed` and `work` refuse those beforehand.
"""

import orjson

from medkg.errors import QueryError, StoreError, StoreUnavailableError
from medkg.graph.guard import allowed, syntax, work
from medkg.graph.limits import Limits
from medkg.graph.store import READ_ONLY, Parameters, Row, Store


def run(store: Store, query: str, parameters: Parameters, limits: Limits) -> list[Row]:
    try:
        orjson.dumps([query, dict(parameters)], option=orjson.OPT_STRICT_INTEGER)
    except TypeError as error:
        raise QueryError(f"the query or a parameter cannot be sent: {error}") from None
    text, parts = syntax.parse(query)
    allowed.check(parts)
    work.check(parts, parameters)
    try:
        return store.read_within(text, parameters, limits)
    except StoreUnavailableError:
        raise
    except StoreError as error:
        raise QueryError(allowed.ONLY_READS if str(error) == READ_ONLY else str(error)) from None
