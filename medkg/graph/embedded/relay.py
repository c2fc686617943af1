"""While a server keeps the embedded database open, other processes of the same user work through it.

Calls cross as JSON, over a local socket or pipe. Its address and key lie in a file that only the owner can read.
"""

import contextlib
import secrets
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import astuple
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, Listener
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

import orjson

from medkg.errors import QueryError, StoreError, StoreUnavailableError
from medkg.graph.limits import Limits
from medkg.graph.store import Parameters, Row, Run, Store, StoreBusyError

if TYPE_CHECKING:
    from medkg.graph.embedded.database import Database

BROKEN = (OSError, EOFError, AuthenticationError)
_ERRORS = {error.__name__: error for error in (QueryError, StoreBusyError)}


class Relayed(Store):
    """The client's side, for one thread. Closing it, or dying, ends its query, its transaction and its turn."""

    def __init__(self, address: str, key: str) -> None:
        self._connection = Client(address, authkey=key.encode())

    def read(self, query: str, parameters: Parameters | None = None) -> list[Row]:
        return list(self._call("read", query, dict(parameters or {})))

    def read_within(self, query: str, parameters: Parameters, limits: Limits) -> list[Row]:
        return list(self._call("read_within", query, dict(parameters), astuple(limits)))

    @contextmanager
    def transaction(self) -> Iterator[Run]:
        with self._block("begin"):
            yield lambda query, parameters: list(self._call("run", query, dict(parameters)))

    def revision(self) -> str:
        return str(self._call("revision"))

    @contextmanager
    def held(self, *, wait: bool = True) -> Iterator[None]:
        with self._block("hold", wait):
            yield

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def _block(self, *call: object) -> Iterator[None]:
        self._call(*call)
        try:
            yield
        except BaseException:
            with contextlib.suppress(StoreError):
                self._call("end", False)
            raise
        self._call("end", True)

    def _call(self, *call: object) -> Any:
        request = orjson.dumps(call)
        try:
            self._connection.send_bytes(request)
            error, value = orjson.loads(self._connection.recv_bytes())
        except BROKEN:
            raise StoreUnavailableError("`medkg serve` had the graph, and has stopped; repeat the command") from None
        except KeyboardInterrupt:
            self.close()  # The reply is still to come, and must not be waited for.
            raise
        if error:
            raise _ERRORS.get(error, StoreError)(value)
        return value


class _Calls:
    """The server's side of one connection. The engine ties a transaction to a thread, so all run on one."""

    def __init__(self, database: "Database") -> None:
        self.read, self.revision, self._database = database.read, database.revision, database
        self.blocks: list[AbstractContextManager[Any]] = []

    def read_within(self, query: str, parameters: Parameters, limits: list[Any]) -> list[Row]:
        return self._database.read_within(query, parameters, Limits(*limits))

    def hold(self, wait: bool) -> None:
        self._enter(self._database.held(wait=wait))

    def begin(self) -> None:
        self.run = self._enter(self._database.transaction())

    def end(self, well: bool) -> None:
        self.blocks.pop().__exit__(*((None, None, None) if well else (StoreError, StoreError(), None)))

    def answer(self, request: bytes) -> bytes:
        name, *arguments = orjson.loads(request)
        try:
            return orjson.dumps([None, getattr(self, name)(*arguments)], default=self._database.plain)
        except Exception as error:
            return orjson.dumps([type(error).__name__, str(error)])

    def _enter(self, block: AbstractContextManager[Any]) -> Any:
        value = block.__enter__()
        self.blocks.append(block)
        return value


@contextmanager
def relaying(database: "Database") -> Iterator[dict[str, str]]:
    """Answer other processes during the block. Gives the arguments of `Relayed`."""
    key, stopped = secrets.token_hex(32), threading.Event()

    def accept() -> None:
        while not stopped.is_set():
            with contextlib.suppress(*BROKEN):
                threading.Thread(target=_attend, args=[listener.accept(), database], daemon=True).start()

    with Listener(backlog=128, authkey=key.encode()) as listener:
        threading.Thread(target=accept, daemon=True).start()
        try:
            yield {"address": str(listener.address), "key": key}
        finally:
            stopped.set()
            with contextlib.suppress(*BROKEN):
                Client(listener.address).close()  # Wakes the thread that is accepting.


def _attend(connection: Connection, database: "Database") -> None:
    from medkg.graph.embedded.jvm import leave_jvm

    calls, requests = _Calls(database), SimpleQueue[bytes]()

    def listen() -> None:
        with contextlib.suppress(*BROKEN), connection:
            while True:
                requests.put(connection.recv_bytes())
        interrupt()
        requests.put(b"")

    with database.interruptible() as interrupt:
        threading.Thread(target=listen, daemon=True).start()
        while request := requests.get():
            with contextlib.suppress(*BROKEN):
                connection.send_bytes(calls.answer(request))
        while calls.blocks:
            with contextlib.suppress(StoreError):
                calls.end(False)
    leave_jvm()
