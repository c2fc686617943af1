"""A Neo4j server as a store."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import neo4j
from neo4j import exceptions, graph

from medkg.errors import InputError, StoreError, StoreUnavailableError
from medkg.graph import statements
from medkg.graph.store import READ_ONLY, Parameters, Row, Run, Store

_CONNECT_SECONDS = 3


class Neo4jStore(Store):
    def __init__(self, uri: str, auth: tuple[str, str] | None = None, database: str | None = None) -> None:
        if "@" in uri:
            raise InputError("leave the user and password out of the URI; set NEO4J_USERNAME and NEO4J_PASSWORD")
        try:
            self._address = urlsplit(uri).netloc
            self._driver = neo4j.GraphDatabase.driver(
                uri, auth=auth, connection_timeout=_CONNECT_SECONDS, notifications_min_severity="OFF"
            )
        except (exceptions.ConfigurationError, ValueError):
            raise InputError(f"{uri!r} is not a Neo4j URI such as bolt://localhost:7687") from None
        self._database = database
        # In a cluster, this makes each read wait for the writes that this process has made.
        self._bookmarks = neo4j.GraphDatabase.bookmark_manager()

    def read(self, query: str, parameters: Parameters | None = None) -> list[Row]:
        with self._session(neo4j.READ_ACCESS) as session:
            transaction = session.begin_transaction()
            rows = _rows(transaction.run(query, dict(parameters or {})))
            # Read mode only routes in a cluster; never committing is what keeps this a read.
            transaction.rollback()
            return rows

    def write(self, query: str, parameters: Parameters | None = None) -> list[Row]:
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

    def close(self) -> None:
        self._driver.close()

    def _unwrap(self, value: Any) -> Any:
        match value:
            case graph.Node():
                return {**value, "_labels": sorted(value.labels)}
            case graph.Relationship():
                return {**value, "_type": value.type}
            case graph.Path():
                steps = zip(value.relationships, value.nodes[1:], strict=True)
                return [value.start_node, *(part for step in steps for part in step)]
        return str(value)

    @contextmanager
    def _session(self, mode: str) -> Iterator[neo4j.Session]:
        try:
            with self._driver.session(
                database=self._database, default_access_mode=mode, bookmark_manager=self._bookmarks, fetch_size=-1
            ) as session:
                yield session
        except exceptions.AuthError:
            raise StoreError(
                f"Neo4j at {self._address} refused the login; set NEO4J_USERNAME and NEO4J_PASSWORD"
            ) from None
        except (exceptions.ServiceUnavailable, exceptions.SessionExpired, exceptions.DatabaseUnavailable) as error:
            raise StoreUnavailableError(
                f"cannot reach Neo4j at {self._address}; check that it runs, then repeat the command"
            ) from error
        except (exceptions.Neo4jError, exceptions.DriverError) as error:
            refused = isinstance(error, exceptions.ClientError) and error.code.endswith("Statement.AccessMode")
            raise StoreError(READ_ONLY if refused else getattr(error, "message", None) or str(error)) from error


def _rows(result: neo4j.Result) -> list[Row]:
    keys = result.keys()
    return [dict(zip(keys, tuple.__iter__(record), strict=True)) for record in result]
