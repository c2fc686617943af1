"""The routes of prescription review."""

from typing import Any, Self

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field, model_validator

from medkg.tasks.herbs.results import Completion, Review
from medkg.workspace import Workspace

MAX_BATCH = 1000
Entries = list[str | dict[str, Any]]


class _Request(BaseModel):
    # A misspelt "patient" must not pass for a patient with no conditions.
    model_config = ConfigDict(extra="forbid")

    patient: str | list[str] | None = Field(None, examples=[["pregnant"]])
    allergy: str | list[str] | None = None


class _One(BaseModel):
    text: str | None = Field(None, examples=["炙甘草6g 醋甘遂1g"])
    herbs: Entries | None = Field(None, description="One entry a herb, in place of `text`.")

    @model_validator(mode="after")
    def _either(self) -> Self:
        if (self.text is None) == (self.herbs is None):
            raise ValueError("give either text or herbs")
        return self


class _Reviewing(_Request):
    form: str | None = None
    convention: str | None = None
    daily_grams: float | None = None


class ReviewRequest(_One, _Reviewing):
    pass


class BatchRequest(_Reviewing):
    prescriptions: list[str | Entries] = Field(max_length=MAX_BATCH, examples=[["附子10g 半夏9g", ["人参", "白术"]]])


class SuggestRequest(_One, _Request):
    top: int = Field(10, ge=1, le=1000)


def add_routes(v1: APIRouter, workspace: Workspace) -> None:
    @v1.post("/herbs/review")
    def review(request: ReviewRequest) -> Review:
        """What to look at in a prescription, and why."""
        return workspace.herbs.review(
            request.text or request.herbs or "", **request.model_dump(exclude={"text", "herbs"})
        )

    @v1.post("/herbs/review-batch")
    def review_batch(request: BatchRequest) -> list[Review]:
        """A review for each prescription, in order."""
        return workspace.herbs.review_all(**request.model_dump())

    @v1.post("/herbs/suggest")
    def suggest(request: SuggestRequest) -> Completion:
        """The herbs likeliest to complete a prescription."""
        return workspace.herbs.suggest(
            request.text or request.herbs or "", **request.model_dump(exclude={"text", "herbs"})
        )
