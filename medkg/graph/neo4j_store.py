"""A Neo4j server as a store."""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

import neo4j
from neo4j import exceptions, graph

from medkg.errors import InputError, QueryError, StoreError, StoreUnavailableError
from medkg.graph import statements
from medkg.graph.limits import Budget, Limits
from medkg.graph.store import READ_ONLY, Parameters, Row, Run, Store, edge_end

_CONNECT_SECONDS = 3
_SECONDS_TO_REMEMBER_A_FAILURE = 0.5
_UNREACHABLE = (
    exceptions.ServiceUnavailable,
    exceptions.SessionExpired,
    exceptions.DatabaseUnavailable,
    exceptions.ConnectionAcquisitionTimeoutError,
)
_ENDS = "UNWIND $ids AS id MATCH (n) WHERE elementId(n) = id RETURN id, labels(n) AS labels, n.name AS name"

# Hints such as "this label does not exist" would go to the terminal. Asking for none fails on Neo4j 4, a likely source.
logging.getLogger("neo4j.notifications").addHandler(logging.NullHandler())


class Neo4jStore(Store):
    def __init__(self, uri: str, auth: tuple[str, str] | None = None, database: str | None = None) -> None:
        if "@" in uri:
            raise InputError("leave the user and password out of the URI; set NEO4J_USERNAME and NEO4J_PASSWORD")
        self._connect = partial(
            neo4j.GraphDatabase.driver,
            uri,
            auth=auth,
            connection_timeout=_CONNECT_SECONDS,
            telemetry_disabled=True,
            # A pooled connection is tried before each use, so a restarted server costs no failed call.
            liveness_check_timeout=0,
        )
        try:
            self._address = urlsplit(uri).netloc
            self._driver = self._connect()
        except (exceptions.ConfigurationError, ValueError):
            raise InputError(f"{uri!r} is not a Neo4j URI such as bolt://localhost:7687") from None
        self._database = database
        # In a cluster, this makes each read wait for the writes that this process has made.
        self._bookmarks = neo4j.GraphDatabase.bookmark_manager()
        self._gave_up = -math.inf
        self._ends: WeakKeyDictionary[graph.Graph, dict[str, Row]] = WeakKeyDictionary()

    def read(self, query: str, parameters: Parameters | None = None) -> list[Row]:
        with self._reading() as transaction:
            return _rows(transaction.run(query, dict(parameters or {})))

    def read_within(self, query: str, parameters: Parameters, limits: Limits) -> list[Row]:
        with self._reading(limits) as transaction:
            try:
                _check_plan(transaction.run(f"EXPLAIN {query}", dict(parameters)).consume())
                rows = _rows(transaction.run(query, dict(parameters)), limits.rows + 1)
            except exceptions.ClientError as error:
                if "TransactionTimedOut" in error.code:
                    raise limits.too_slow() from None
                raise
        limits.check_rows(len(rows))
        budget = Budget(limits)
        return [self.plain(row, budget) for row in rows]

    def write(self, query: str, parameters: Parameters | None = None) -> list[Row]:
        # With no transaction around it, as CALL ... IN TRANSACTIONS needs.
        with self._session(neo4j.WRITE_ACCESS) as session:
            return _rows(session.run(query, dict(parameters or {})))

    @contextmanager
    def transaction(self) -> Iterator[Run]:
        with self._session(neo4j.WRITE_ACCESS) as session, session.begin_transaction() as transaction:
            yield lambda query, parameters: _rows(transaction.run(query, dict(parameters)))

    def revision(self) -> str:
        # A bookmark encodes the database's id and its last transaction. SHOW DATABASES gives
        # lastCommittedTxn as null on a single server.
        with self._session(neo4j.READ_ACCESS) as session:
            session.run("RETURN 1").consume()
            return " ".join(sorted(session.last_bookmarks().raw_values))

    def index_vectors(self, label: str, dimension: int) -> None:
        for statement in statements.vector_index(label, dimension):
            self.write(statement)

    def fail_within(self, seconds: float) -> None:
        self._driver.close()
        self._driver = self._connect(connection_acquisition_timeout=seconds)

    def close(self) -> None:
        self._driver.close()

    def unwrap(self, value: Any) -> Any:
        match value:
            case graph.Node():
                return {**value, "_labels": sorted(value.labels)}
            case graph.Relationship():
                head, tail = map(self._end, value.nodes)
                return {**value, "_type": value.type, "_head": head, "_tail": tail}
            case graph.Path():
                steps = zip(value.relationships, value.nodes[1:], strict=True)
                return [value.start_node, *(part for step in steps for part in step)]
        return str(value)

    def _end(self, node: Any) -> Row | None:
        """The server sends an edge's ends as bare ids, so those that the result lacks are fetched, all at once."""
        if node.labels:
            return edge_end(node.labels, node.get("name"))
        if node.graph not in self._ends:
            rows = self.read(_ENDS, {"ids": [other.element_id for other in node.graph.nodes if not other.labels]})
            self._ends[node.graph] = {row["id"]: edge_end(row["labels"], row["name"]) for row in rows}
        return self._ends[node.graph].get(node.element_id)

    @contextmanager
    def _reading(self, limits: Limits | None = None) -> Iterator[neo4j.Transaction]:
        with self._session(neo4j.READ_ACCESS, limits.rows + 1 if limits else -1) as session:
            transaction = session.begin_transaction(timeout=limits.seconds if limits else None)
            yield transaction
            # Read mode only routes in a cluster; never committing is what keeps this a read.
            transaction.rollback()

    @contextmanager
    def _session(self, mode: str, rows: int = -1) -> Iterator[neo4j.Session]:
        away = f"cannot reach Neo4j at {self._address}; check that it runs, then repeat the command"
        # Callers that queued behind one that timed out must not each wait as long again.
        if time.monotonic() - self._gave_up < _SECONDS_TO_REMEMBER_A_FAILURE:
            raise StoreUnavailableError(away)
        try:
            with self._driver.session(
                database=self._database, default_access_mode=mode, bookmark_manager=self._bookmarks, fetch_size=rows
            ) as session:
                yield session
        except exceptions.AuthError:
            raise StoreError(
                f"Neo4j at {self._address} refused the login; set NEO4J_USERNAME and NEO4J_PASSWORD"
            ) from None
        except _UNREACHABLE as error:
            self._gave_up = time.monotonic()
            raise StoreUnavailableError(away) from error
        except (exceptions.Neo4jError, exceptions.DriverError) as error:
            refused = isinstance(error, exceptions.ClientError) and error.code.endswith("Statement.AccessMode")
            raise StoreError(READ_ONLY if refused else getattr(error, "message", None) or str(error)) from error


def _check_plan(summary: neo4j.ResultSummary) -> None:
    """The server's own reading of the query, which counts LOAD CSV as a read."""
    steps = [summary.plan or {}]
    for step in steps:
        steps += step.get("children", ())
    if summary.query_type != "r" or any(step.get("operatorType", "").startswith("LoadCSV") for step in steps):
        raise QueryError("Cypher over HTTP only reads the graph")


def _rows(result: neo4j.Result, most: int | None = None) -> list[Row]:
    keys = result.keys()
    return [dict(zip(keys, tuple.__iter__(record), strict=True)) for record in islice(result, most)]
