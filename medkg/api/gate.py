"""What a request must pass before it is parsed: the token, and the size limit."""

import secrets

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from medkg.api.errors import problem

MAX_BODY_BYTES = 1 << 20
_GUARDED = ("/v1", "/metrics")


class Gate:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and _guarded(scope) and not self._authorised(scope):
            refusal = problem(401, "send the header Authorization: Bearer TOKEN", {"WWW-Authenticate": "Bearer"})
            await refusal(scope, receive, send)
            return
        received = 0

        async def limited() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > MAX_BODY_BYTES:
                raise HTTPException(413, f"the request is larger than the limit of {MAX_BODY_BYTES >> 20} MB")
            return message

        await self._app(scope, limited, send)

    def _authorised(self, scope: Scope) -> bool:
        scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and secrets.compare_digest(given.encode("latin-1"), self._token)


def _guarded(scope: Scope) -> bool:
    """The app may be mounted under a prefix, which routing leaves out."""
    path: str = scope["path"]
    return path.startswith(_GUARDED) or path.removeprefix(scope.get("root_path", "")).startswith(_GUARDED)
