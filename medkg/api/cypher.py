"""The route for Cypher. Queries have threads of their own, so slow ones never hold up another route."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any

from fastapi import APIRouter, Body, HTTPException

from medkg.api.errors import documented
from medkg.graph.limits import Limits
from medkg.workspace import Workspace

_AT_ONCE, _SECONDS_TO_STOP = 4, 2
_EXAMPLE = "MATCH (:Disease {name: $name})-[:HAS_SYMPTOM]->(s) RETURN s.name AS symptom"


def add_routes(v1: APIRouter, workspace: Workspace, limits: Limits) -> None:
    threads, places = ThreadPoolExecutor(_AT_ONCE, "cypher"), asyncio.Semaphore(_AT_ONCE)

    @v1.post("/cypher", responses=documented(400, 429))
    async def cypher(
        query: Annotated[str, Body(examples=[_EXAMPLE])],
        parameters: Annotated[dict[str, Any] | None, Body(examples=[{"name": "百日咳"}])] = None,
    ) -> list[dict[str, Any]]:
        """The rows of a query that only reads the graph. One that passes a limit is refused, never cut short."""
        try:
            await asyncio.wait_for(places.acquire(), limits.seconds)
        except TimeoutError:
            raise HTTPException(429, f"{_AT_ONCE} other queries are running; try again") from None
        running = asyncio.wrap_future(threads.submit(workspace.cypher_within, limits, query, parameters))
        # A place is free again only when the engine has really stopped, whether or not the client still waits.
        running.add_done_callback(lambda _: places.release())
        running.add_done_callback(asyncio.Future.exception)  # Or a late failure would be logged, with the query.
        try:
            return await asyncio.wait_for(asyncio.shield(running), limits.seconds + _SECONDS_TO_STOP)
        except TimeoutError:
            raise limits.too_slow() from None
