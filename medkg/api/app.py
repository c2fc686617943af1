"""The application: its routes put together, and those that tell how the server is."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from importlib.metadata import version

from anyio.to_thread import current_default_thread_limiter
from fastapi import APIRouter, Depends, FastAPI
from fastapi.responses import PlainTextResponse
from fastapi.security import HTTPBearer

from medkg.api import console, cypher, embeddings, errors, explore, herbs, questions, social
from medkg.api.gate import Gate
from medkg.api.metrics import Metrics
from medkg.errors import InputError, StoreError
from medkg.graph.catalog import Stats
from medkg.graph.limits import Limits
from medkg.workspace import Workspace

_STORE_SECONDS = 2.5
# Every busy thread takes a turn at the interpreter before the event loop has its next one.
_THREADS = 6
_ABOUT = (
    "A medical knowledge graph: questions, Cypher, prescription review, adverse reactions and a depression screen. "
    "What is sent is neither stored nor logged. Replies are information, not medical advice."
)


@dataclass(frozen=True)
class Status:
    status: str = "ok"


def create_app(workspace: Workspace, token: str, limits: Limits | None = None) -> FastAPI:
    if not token.strip():
        raise InputError("the token is empty")
    workspace.store.fail_within(_STORE_SECONDS)
    # The interactive docs are off because they load scripts from a CDN.
    app = FastAPI(
        title="medkg", version=version("medkg"), description=_ABOUT, docs_url=None, redoc_url=None, lifespan=_running
    )
    metrics = Metrics()
    app.add_middleware(Gate, token=token)
    app.add_middleware(metrics.counting)
    errors.install(app)
    # The gate checks the token; this dependency only tells OpenAPI about it.
    bearer = [Depends(HTTPBearer(auto_error=False))]
    v1 = APIRouter(prefix="/v1", dependencies=bearer, responses=errors.documented(401, 404, 409, 413, 422, 503))

    @app.get("/health")
    async def health() -> Status:
        """Whether the server is alive. It does not ask the store."""
        return Status()

    @app.get("/ready", responses=errors.documented(503))
    def ready() -> Status:
        """Whether the store answers."""
        try:
            workspace.store.revision()
        except StoreError:
            raise StoreError("the store does not answer") from None  # Needs no token, so it names no address.
        return Status()

    @app.get("/metrics", dependencies=bearer, responses=errors.documented(401), response_class=PlainTextResponse)
    async def prometheus() -> bytes:
        """Counts and times of requests, in Prometheus's text format."""
        return metrics.text()

    @v1.get("/stats")
    def stats() -> Stats:
        """Nodes by label, and edges by relation."""
        return workspace.stats()

    @v1.get("/sources")
    def sources() -> dict[str, int]:
        """Each loaded source, with the number of nodes and retractions that it gave."""
        return workspace.sources()

    cypher.add_routes(v1, workspace, limits or Limits())
    for routes in (questions, explore, embeddings, herbs, social):
        routes.add_routes(v1, workspace)
    app.include_router(v1)
    console.mount(app)
    return app


@asynccontextmanager
async def _running(app: FastAPI) -> AsyncIterator[None]:
    current_default_thread_limiter().total_tokens = _THREADS
    yield
