"""The routes. They parse, call the workspace, and return its typed results."""

from importlib.metadata import version
from typing import Annotated

from fastapi import APIRouter, Body, Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer

from medkg.api import herbs, social
from medkg.api.gate import Gate
from medkg.errors import InputError, MedkgError
from medkg.graph.catalog import Stats
from medkg.graph.linker import Mention
from medkg.qa.answering import Answer
from medkg.qa.results import Ranking
from medkg.workspace import Workspace


def create_app(workspace: Workspace, token: str) -> FastAPI:
    if not token.strip():
        raise InputError("the token is empty")
    # The interactive docs are off because they load scripts from a CDN.
    app = FastAPI(title="medkg", version=version("medkg"), docs_url=None, redoc_url=None)
    app.add_middleware(Gate, token=token)
    # The gate checks the token; this dependency only tells OpenAPI about it.
    v1 = APIRouter(prefix="/v1", dependencies=[Depends(HTTPBearer(auto_error=False))])

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @v1.post("/ask")
    def ask(
        question: Annotated[str, Body(examples=["百日咳有哪些症状？"])], top: Annotated[int, Body(ge=0, le=20)] = 3
    ) -> Answer:
        """The graph's facts in answer to a question, and up to `top` answers from the bank, with their paths."""
        return workspace.ask(question, top)

    @v1.post("/qa/rank")
    def rank(
        question: Annotated[str, Body(examples=["痛风怎么办"])],
        candidates: Annotated[list[str], Body(examples=[["少吃高嘌呤食物", "多晒太阳"]])],
        model: Annotated[str | None, Body()] = None,
    ) -> Ranking:
        """A score for each candidate answer, and its paths."""
        return workspace.qa.rank(question, candidates, model)

    @v1.post("/link")
    def link(text: Annotated[str, Body(embed=True, examples=["没有发烧，但是咳嗽"])]) -> dict[str, list[Mention]]:
        """The graph's nodes that a text mentions."""
        return {"mentions": workspace.link(text)}

    @v1.get("/stats")
    def stats() -> Stats:
        """Nodes by label, and edges by relation."""
        return workspace.stats()

    herbs.add_routes(v1, workspace)
    social.add_routes(v1, workspace)

    @app.exception_handler(MedkgError)
    async def refuse(request: Request, error: MedkgError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 422 if isinstance(error, InputError) else 503)

    @app.exception_handler(RequestValidationError)
    async def explain(request: Request, error: RequestValidationError) -> JSONResponse:
        # The default reply repeats the input, which may be a patient's words, or not valid Unicode.
        problems = (f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors())
        return JSONResponse({"detail": "; ".join(problems)}, 422)

    app.include_router(v1)
    return app
