"""Running the application: the socket, the workers, and Bolt when the store is embedded."""

import contextlib
import os
import signal
import socket
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import uvicorn
from fastapi import FastAPI
from uvicorn.supervisors import Multiprocess

from medkg.api.app import create_app
from medkg.api.metrics import SHARED_FOLDER
from medkg.errors import InputError
from medkg.graph.embedded.store import Bolt, EmbeddedStore
from medkg.graph.limits import Limits
from medkg.workspace import Workspace

_SECONDS_TO_FINISH, _SECONDS_TO_START = 10, 120


@dataclass(frozen=True)
class Options:
    host: str
    port: int
    token: str
    bolt_port: int = 0
    workers: int = 1
    limits: Limits | None = None


def serve(opening: Callable[[], Workspace], options: Options, started: Callable[[str, Bolt | None], None]) -> None:
    """Until interrupted. Each worker calls `opening`, which must pickle. `started` is told the URL."""
    # Uvicorn passes SIGTERM on when it has finished, and the embedded database has yet to be closed then.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
        listener = stack.enter_context(_listen(options.host, options.port))
        workspace = stack.enter_context(opening())
        store, host = workspace.store, options.host
        bolt = stack.enter_context(store.served(options.bolt_port)) if isinstance(store, EmbeddedStore) else None
        workspace.link("")  # Fails now if the store is unreachable, and spares the first request the wait.
        configure = partial(
            uvicorn.Config,
            log_level="warning",
            access_log=False,
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
            timeout_worker_healthcheck=_SECONDS_TO_START,
        )
        if options.workers == 1:
            run = partial(
                uvicorn.Server(configure(create_app(workspace, options.token, options.limits))).run, [listener]
            )
        else:
            os.environ[SHARED_FOLDER] = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
            config = configure(partial(_worker, opening, options), factory=True, workers=options.workers)
            run = partial(Multiprocess(config, [listener]).run)
        started(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}", bolt)
        run()


def _worker(opening: Callable[[], Workspace], options: Options) -> FastAPI:
    return create_app(opening(), options.token, options.limits)


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"cannot listen on {host}:{port} ({error.strerror}); choose another with --port") from None
    # Asyncio does this only for sockets of its own making. Without it, each reply on a kept connection waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
