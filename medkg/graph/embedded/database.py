"""The embedded database, open in this process."""

import re
import shutil
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import arcadedb_embedded as arcadedb
import jpype
import orjson
from arcadedb_embedded.type_conversion import convert_java_to_python

from medkg.errors import StoreError
from medkg.files.atomic import write_bytes
from medkg.graph.embedded.jvm import leave_jvm, start_jvm
from medkg.graph.embedded.long_names import shorten_file_names
from medkg.graph.embedded.resting import IDENTITY, revision_name
from medkg.graph.limits import Budget, Limits
from medkg.graph.store import READ_ONLY, Parameters, Row, Run, Store, StoreBusyError, edge_end

_JAVA_NOISE = re.compile(r"^(?:Query|Command|Reading the result set) failed: |(?:[a-z]\w*\.)+\w+Exception: ")


class Database(Store):
    """The caller holds the folder's lock. Reads run side by side; writes would conflict, so they take turns."""

    def __init__(self, folder: Path) -> None:
        start_jvm()
        with translated():
            if not folder.exists():
                # Made aside and moved, so that a kill never leaves half a database in place.
                draft = folder.with_suffix(".new")
                shutil.rmtree(draft, ignore_errors=True)
                arcadedb.create_database(java_path(draft)).close()
                write_bytes(draft / IDENTITY, uuid.uuid4().hex.encode())
                draft.rename(folder)
            self._identity = (folder / IDENTITY).read_text(encoding="ascii")
            shorten_file_names(folder)
            self._database = arcadedb.open_database(java_path(folder))
        self.java = self._database.get_java_database()
        self._turn = threading.RLock()
        self._kinds = jpype.JPackage("com").arcadedb

    def read(self, query: str, parameters: Parameters | None = None) -> list[Row]:
        with translated():
            return _rows(self._database.query("opencypher", query, _to_java(parameters)))

    def read_within(self, query: str, parameters: Parameters, limits: Limits) -> list[Row]:
        rows: list[Row] = []
        budget = Budget(limits)
        with translated(), self.interruptible() as interrupt:
            timer = threading.Timer(limits.seconds, interrupt)
            timer.start()
            self.java.begin()
            try:
                with closing(self.java.query("opencypher", query, _to_java(parameters))) as result:
                    while result.hasNext():
                        limits.check_rows(len(rows) + 1)
                        row = result.next()
                        rows.append({str(k): self.plain(row.getProperty(k), budget) for k in row.getPropertyNames()})
            except jpype.JException:
                if self._kinds.query.RunningQuery.current().isTerminated():
                    raise limits.too_slow() from None
                raise
            finally:
                timer.cancel()
                self.java.rollbackAllNested()
        return rows

    @contextmanager
    def transaction(self) -> Iterator[Run]:
        with self.held(), translated(), self._database.transaction():
            yield lambda query, parameters: _rows(self._database.command("opencypher", query, _to_java(parameters)))

    def revision(self) -> str:
        return revision_name(self._identity, self.java.getLastTransactionId())

    def close(self) -> None:
        with translated():
            self._database.close()

    @contextmanager
    def held(self, *, wait: bool = True) -> Iterator[None]:
        if not self._turn.acquire(timeout=-1 if wait else 0.1):
            raise StoreBusyError
        try:
            yield
        finally:
            self._turn.release()

    @contextmanager
    def interruptible(self) -> Iterator[Callable[[], None]]:
        """Gives a function with which a short-lived thread stops the queries that this thread runs in the block."""

        def interrupt() -> None:
            running.terminate("medkg")
            leave_jvm()

        kinds = self._kinds.query
        with ExitStack() as stack:
            running = kinds.RunningQuery.current() or stack.enter_context(
                closing(kinds.RunningQueryRegistry().register(*[None] * 5, kinds.RunningQuery.Client.NONE))
            )
            yield interrupt

    def unwrap(self, value: Any) -> Any:
        if isinstance(value, self._kinds.graph.Vertex):
            return {**_properties(value), "_labels": self._labels(value)}
        if isinstance(value, self._kinds.graph.Edge):
            ends = value.getOutVertex(), value.getInVertex()
            head, tail = (edge_end(self._labels(end), convert_java_to_python(end.get("name"))) for end in ends)
            return {**_properties(value), "_type": str(value.getTypeName()), "_head": head, "_tail": tail}
        if isinstance(value, self._kinds.query.opencypher.traversal.TraversalPath):
            first, *nodes = value.getVertices()
            return [first, *(part for step in zip(value.getEdges(), nodes, strict=True) for part in step)]
        if isinstance(value, jpype.JClass("java.util.Map")):
            return {str(key): item for key, item in value.items()}
        if isinstance(value, jpype.JClass("java.util.Collection")):
            return (item for item in value)
        if (converted := convert_java_to_python(value)) is not value:
            return converted
        return value.isoformat() if hasattr(value, "isoformat") else str(value)

    def _labels(self, node: Any) -> list[str]:
        return sorted(map(str, self._kinds.query.opencypher.Labels.getLabels(node)))


def java_path(path: Path) -> str:
    """Under an ASCII locale, Python holds the bytes of a Chinese path as surrogates, which Java cannot take."""
    return str(path).encode(errors="surrogateescape").decode()


@contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except (arcadedb.ArcadeDBError, jpype.JException) as error:
        message = _JAVA_NOISE.sub("", str(error))
        if cause := _disk_fault(error):
            message = f"the embedded store cannot use its files ({cause}); check the disk, and repeat the command"
        raise StoreError(READ_ONLY if "not idempotent" in message else message) from error


def _disk_fault(error: Any) -> str | None:
    while error is not None and not isinstance(error, jpype.JClass("java.io.IOException")):
        error = error.getCause() if isinstance(error, jpype.JException) else error.__cause__
    return error and str(error.getMessage())


def _properties(element: Any) -> dict[str, Any]:
    return dict(convert_java_to_python(element.toMap(False)))


def _to_java(parameters: Parameters | None) -> Any:
    """One JSON text crosses into Java far faster than a batch of values does one by one."""
    text = jpype.JString(orjson.dumps(dict(parameters or {})), "UTF-8")
    return jpype.JClass("com.arcadedb.serializer.json.JSONObject")(text).toMap()


def _rows(result: Any) -> list[Row]:
    return [] if result is None else list(result.to_list())
