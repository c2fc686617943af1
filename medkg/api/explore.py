"""The routes for looking around the graph."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from fastapi import APIRouter, Body, Path, Query, Response
from starlette.exceptions import HTTPException

from medkg.graph.outline import Outline
from medkg.graph.schema import MAX_NAME_CHARACTERS
from medkg.workspace import Workspace
from medkg.workspace.explore import Alike, Direction, Matches, ModelStatus, Neighbours, Node, NotFoundError

MAX_PAGE, MAX_OFFSET = 200, 1_000_000_000
Label = Annotated[str, Query(max_length=MAX_NAME_CHARACTERS, examples=["Disease"])]
Name = Annotated[str, Query(description="The node's own name, exactly as search gives it.", examples=["百日咳"])]
Limit = Annotated[int, Query(ge=0, le=MAX_PAGE, description="The most neighbours for a relation and direction.")]


def add_routes(v1: APIRouter, workspace: Workspace) -> None:
    # The text is in the body, which proxies do not log, since people type more than names into a search box.
    @v1.post("/search")
    def search(
        text: Annotated[str, Body(max_length=MAX_NAME_CHARACTERS, examples=["流感"])],
        label: Annotated[str | None, Body(description="Only nodes of this label.", examples=["Disease"])] = None,
        offset: Annotated[int, Body(ge=0, le=MAX_OFFSET)] = 0,
        limit: Annotated[int, Body(ge=0, le=MAX_PAGE)] = 20,
    ) -> Matches:
        """The nodes with the text in a name, an English name or an alias, best first."""
        return workspace.explore.search(text, label=label, offset=offset, limit=limit)

    @v1.get("/node")
    def node(label: Label, name: Name, limit: Limit = 20) -> Node:
        """A node's description, properties, images and sources, and the first of its neighbours by each relation."""
        with _or_404():
            return workspace.explore.node(label, name, limit=limit)

    @v1.get("/neighbours")
    def neighbours(
        label: Label,
        name: Name,
        relation: Annotated[str, Query(max_length=MAX_NAME_CHARACTERS, examples=["HAS_SYMPTOM"])],
        direction: Annotated[Direction, Query(description="`out` where the node is the head.")] = "out",
        offset: Annotated[int, Query(ge=0, le=MAX_OFFSET)] = 0,
        limit: Limit = 20,
    ) -> Neighbours:
        """A page of a node's neighbours by one relation, the best-connected first."""
        with _or_404():
            return workspace.explore.neighbours(label, name, relation, direction, offset=offset, limit=limit)

    @v1.get("/similar")
    def similar(label: Label, name: Name, top: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 10) -> list[Alike]:
        """The nodes of the same label whose embeddings lie nearest. This needs `medkg embed train`."""
        with _or_404():
            return workspace.explore.similar(label, name, top=top)

    @v1.get("/images/{name}", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
    def image(
        name: Annotated[str, Path(description="One of a node's `images`.", examples=[f"{'0' * 64}.jpg"])],
        side: Annotated[int, Query(ge=16, le=2048, description="The most pixels each way.")] = 480,
    ) -> Response:
        """An image, upright and as a JPEG."""
        with _or_404():
            return Response(workspace.explore.image(name, side=side), media_type="image/jpeg")

    @v1.get("/schema")
    def schema() -> Outline:
        """The labels with their properties, and which relations join which labels, with counts."""
        return workspace.explore.schema()

    @v1.get("/models")
    def models() -> dict[str, ModelStatus]:
        """For each task, whether its model is trained, and the command that trains it."""
        return workspace.explore.models()


@contextmanager
def _or_404() -> Iterator[None]:
    try:
        yield
    except NotFoundError as error:
        raise HTTPException(404, str(error)) from None
