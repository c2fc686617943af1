"""The routes that read trained embeddings."""

from typing import Annotated

from fastapi import APIRouter, Body

from medkg.embeddings.results import MissingLink, Similar
from medkg.workspace import Workspace

Name = Annotated[str, Body(description="A node's name or alias.", examples=["肺炎"])]
Label = Annotated[str | None, Body(description="Needed only where several labels have the name.")]
Top = Annotated[int, Body(ge=1, le=100)]


def add_routes(v1: APIRouter, workspace: Workspace) -> None:
    @v1.post("/embed/similar")
    def similar_nodes(
        name: Name, label: Label = None, among: Annotated[str | None, Body()] = None, top: Top = 10
    ) -> list[Similar]:
        """The nodes nearest to one, among those of its own label or of the label `among`."""
        return workspace.embed.similar(name, label=label, among=among, top=top)

    @v1.post("/embed/predict")
    def missing_links(
        name: Name, relation: Annotated[str | None, Body()] = None, label: Label = None, top: Top = 10
    ) -> list[MissingLink]:
        """A node's likeliest missing links, `top` for each relation and direction. They are guesses, not facts."""
        return workspace.embed.predict(name, relation, label=label, top=top)
