"""The embedded engine (ArcadeDB) as a store."""

import re
import shutil
import threading
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import arcadedb_embedded as arcadedb
import filelock
import jpype
import orjson
from arcadedb_embedded.type_conversion import convert_java_to_python

from medkg.errors import StoreError
from medkg.files.atomic import write_bytes
from medkg.graph import statements
from medkg.graph.jvm import start_jvm
from medkg.graph.schema import check_type_length
from medkg.graph.store import READ_ONLY, Parameters, Row, Run, Store, StoreBusyError
from medkg.progress import Progress, silent

_IDENTITY = "medkg-id"
_TYPE = r"(?:(?:`[^`]*`)+|\w+)"
_STRING_OR_TYPES = re.compile(
    rf"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`|((?::\s*{_TYPE}(?:\s*&\s*{_TYPE})*\s*)+)"""
)
_JAVA_NOISE = re.compile(r"^(?:Query|Command|Reading the result set) failed: |(?:[a-z]\w*\.)+\w+Exception: ")


class EmbeddedStore(Store):
    """The engine admits one process, so the database is open only while in use, and other processes queue for it.

    Reopening takes milliseconds once the JVM runs. That is what lets commands work beside a running server.
    """

    def __init__(self, folder: Path, progress: Progress = silent) -> None:
        self._folder = folder
        self._progress = progress
        self._threads = threading.RLock()
        self._processes = filelock.FileLock(folder.with_suffix(".lock"))
        self._database: Any = None

    def read(self, query: str, parameters: Parameters | None = None) -> list[Row]:
        with self.held(), _translated():
            return _rows(self._database.query("opencypher", query, _to_java(parameters)))

    def write(self, query: str, parameters: Parameters | None = None) -> list[Row]:
        for types in filter(None, _STRING_OR_TYPES.findall(query)):
            check_type_length(re.sub(r"[\s`]", "", types).lstrip(":"))
        with self.transaction() as run:
            return run(query, parameters or {})

    @contextmanager
    def transaction(self) -> Iterator[Run]:
        with self.held(), _translated(), self._database.transaction():
            yield lambda query, parameters: _rows(self._database.command("opencypher", query, _to_java(parameters)))

    def revision(self) -> str:
        with self.held():
            identity = (self._folder / _IDENTITY).read_text(encoding="ascii")
            return f"{identity}:{self._database.get_java_database().getLastTransactionId()}"

    def index_vectors(self, label: str, dimension: int) -> None:
        """This engine's Cypher has no vector index."""

    def close(self) -> None:
        """Nothing stays open between calls."""

    @contextmanager
    def held(self, *, wait: bool = True) -> Iterator[None]:
        with self._threads:
            if self._database is not None:
                yield
                return
            start_jvm()
            with self._queue(wait), self._open() as self._database:
                try:
                    yield
                finally:
                    self._database = None

    @contextmanager
    def warming_up(self) -> Iterator[None]:
        """The first query loads most of the engine's classes, which takes about a second."""

        def first_query() -> None:
            with self.held(wait=False):
                self.read(statements.READ_HEADER)

        start_jvm()
        with ThreadPoolExecutor(1) as background:
            background.submit(first_query)  # Whatever fails here fails again, and is reported, in the first real use.
            yield

    def _queue(self, wait: bool) -> AbstractContextManager[object]:
        try:
            return self._processes.acquire(timeout=0.1)
        except filelock.Timeout:
            if not wait:
                raise StoreBusyError from None
        stage = "Waiting for another medkg command"
        self._progress(stage, 0, 1)
        lock = self._processes.acquire()
        self._progress(stage, 1, 1)
        return lock

    def _open(self) -> Any:
        with _translated():
            if not self._folder.exists():
                # Made aside and moved, so that a kill never leaves half a database in place.
                draft = self._folder.with_suffix(".new")
                shutil.rmtree(draft, ignore_errors=True)
                arcadedb.create_database(_java_path(draft)).close()
                write_bytes(draft / _IDENTITY, uuid.uuid4().hex.encode())
                draft.rename(self._folder)
            return arcadedb.open_database(_java_path(self._folder))

    def _unwrap(self, value: Any) -> Any:
        kinds = jpype.JPackage("com").arcadedb
        if isinstance(value, kinds.graph.Vertex):
            return {**_properties(value), "_labels": sorted(map(str, kinds.query.opencypher.Labels.getLabels(value)))}
        if isinstance(value, kinds.graph.Edge):
            return {**_properties(value), "_type": str(value.getTypeName())}
        if isinstance(value, kinds.query.opencypher.traversal.TraversalPath):
            first, *nodes = value.getVertices()
            return [first, *(part for step in zip(value.getEdges(), nodes, strict=True) for part in step)]
        return value.isoformat() if hasattr(value, "isoformat") else str(value)


def _java_path(path: Path) -> str:
    """Under an ASCII locale, Python holds the bytes of a Chinese path as surrogates, which Java cannot take."""
    return str(path).encode(errors="surrogateescape").decode()


def _properties(element: Any) -> dict[str, Any]:
    return dict(convert_java_to_python(element.toMap(False)))


def _to_java(parameters: Parameters | None) -> Any:
    """One JSON text crosses into Java far faster than a batch of values does one by one."""
    text = jpype.JString(orjson.dumps(dict(parameters or {})), "UTF-8")
    return jpype.JClass("com.arcadedb.serializer.json.JSONObject")(text).toMap()


def _rows(result: Any) -> list[Row]:
    return [] if result is None else list(result.to_list())


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except (arcadedb.ArcadeDBError, jpype.JException) as error:
        message = _JAVA_NOISE.sub("", str(error))
        raise StoreError(READ_ONLY if "not idempotent" in message else message) from error
