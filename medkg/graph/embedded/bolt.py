"""Bolt on loopback, so that Neo4j's drivers and tools reach the embedded database."""

import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import jpype
import orjson

from medkg.errors import InputError
from medkg.graph.embedded.database import Database, java_path, translated

_LOOPBACK, _NAME = "127.0.0.1", "neo4j"


@contextmanager
def speaking_bolt(database: Database, port: int) -> Iterator[dict[str, str]]:
    """Gives the URI, and a login that is made anew each time. The database is closed at the end."""
    kinds, password = jpype.JPackage("com").arcadedb, secrets.token_hex(16)
    with tempfile.TemporaryDirectory(prefix="medkg-bolt-", ignore_cleanup_errors=True) as folder:
        settings = {
            "server.rootPath": java_path(Path(folder)),
            "server.databaseDirectory": java_path(Path(folder, "databases")),
            # The engine always opens an HTTP listener too. Nobody is told this password.
            "server.rootPassword": secrets.token_hex(16),
            "server.httpIncomingHost": _LOOPBACK,
            "server.httpIncomingPort": "0",
            "server.mode": "test",  # "production" hides the reason for a query's failure.
            "server.healthCheck.enabled": False,
            "serverMetrics": False,
            "server.plugins": "Bolt:com.arcadedb.bolt.BoltProtocolPlugin",
            "bolt.host": _LOOPBACK,
            "bolt.port": port,
            "bolt.defaultDatabase": _NAME,
        }
        configuration = kinds.ContextConfiguration()
        for key, value in settings.items():
            configuration.setValue(f"arcadedb.{key}", value)
        server = kinds.server.ArcadeDBServer(configuration)
        try:
            try:
                server.start()
            except jpype.JException as error:
                raise InputError(f"cannot start Bolt on port {port} ({error}); try another --bolt-port") from None
            with translated():
                server.registerDatabase(_NAME, database.java)
                security = server.getSecurity()
                user = {
                    "name": _NAME,
                    "password": str(security.encodePassword(password)),
                    "databases": {"*": ["admin"]},
                }
                security.createUser(kinds.serializer.json.JSONObject(orjson.dumps(user).decode()))
            [bolt] = (plugin for plugin in server.getPlugins() if isinstance(plugin, kinds.bolt.BoltProtocolPlugin))
            yield {"uri": f"bolt://{_LOOPBACK}:{bolt.getPort()}", "user": _NAME, "password": password}
        finally:
            server.stop()
