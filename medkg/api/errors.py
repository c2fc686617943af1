"""Every failure as one JSON shape, with a code that programs can tell apart."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from medkg.errors import InputError, MedkgError, NotTrainedError, QueryError

Code = Literal[
    "query_refused", "unauthorised", "not_found", "wrong_method", "not_trained", "too_large", "invalid_input", "busy",
    "store_unavailable",
]  # fmt: skip
_CODES: dict[int, tuple[Code, str]] = {
    400: ("query_refused", "The Cypher is wrong, not allowed, or ran past a limit."),
    401: ("unauthorised", "The token is missing or wrong."),
    404: ("not_found", "There is no such route, node or image."),
    405: ("wrong_method", "The route takes another method."),
    409: ("not_trained", "The model is not trained. `detail` names the command that trains it."),
    413: ("too_large", "The body is larger than the limit."),
    422: ("invalid_input", "The input cannot be used."),
    429: ("busy", "Too many queries are running. Try again."),
    503: ("store_unavailable", "The graph cannot be read now. Try again."),
}
_STATUSES = {QueryError: 400, NotTrainedError: 409, InputError: 422, MedkgError: 503}


@dataclass(frozen=True)
class Problem:
    code: Code
    detail: str
    """For people."""


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Problem, "description": _CODES[status][1]} for status in statuses}


def problem(status: int, detail: str, headers: dict[str, str] | None = None) -> JSONResponse:
    # A message may quote input that is not valid Unicode.
    body = asdict(Problem(_CODES[status][0], detail.encode(errors="replace").decode()))
    return JSONResponse(body, status, {"Retry-After": "1"} if status in {429, 503} else headers)


def install(app: FastAPI) -> None:
    @app.exception_handler(MedkgError)
    async def refuse(request: Request, error: MedkgError) -> JSONResponse:
        return problem(next(status for kind, status in _STATUSES.items() if isinstance(error, kind)), str(error))

    @app.exception_handler(HTTPException)
    async def restate(request: Request, error: HTTPException) -> JSONResponse:
        known = error.status_code in _CODES and error.status_code != 400  # FastAPI's 400 is a body that is not JSON.
        return problem(error.status_code if known else 422, error.detail, dict(error.headers or {}))

    @app.exception_handler(RequestValidationError)
    async def explain(request: Request, error: RequestValidationError) -> JSONResponse:
        # The default reply repeats the input, which may be a patient's words.
        return problem(422, "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()))
