"""The routes for adverse reactions and the depression screen. What is sent is neither stored nor logged."""

from typing import Annotated, Literal

from fastapi import APIRouter, Body
from pydantic import BaseModel

from medkg.errors import InputError
from medkg.graph.linker import check_text
from medkg.tasks.adr.prediction import Prediction
from medkg.tasks.adr.reading import Row
from medkg.tasks.adr.signals import LEAST_CASES, Signals
from medkg.tasks.depression.prediction import Risk
from medkg.tasks.social.posts import MAX_POST_CHARACTERS
from medkg.workspace import Workspace

Model = Annotated[str | None, Body(description="A trained model. The default is the last one trained.")]

_TIMELINE = [
    {"text": "could not sleep again", "time": "2024-03-01 02:10"},
    {"text": "a good walk", "time": "2024-03-02"},
]


class Report(BaseModel):
    text: str
    author: str | int | None = None
    label: Literal[0, 1] | None = None


class TimedPost(BaseModel):
    text: str
    time: str | int | float | None = None


def add_routes(v1: APIRouter, workspace: Workspace) -> None:
    @v1.post("/adr/predict")
    def predict_reactions(
        text: Annotated[str | None, Body(examples=["zoloft gave me a terrible headache"])] = None,
        texts: Annotated[list[str] | None, Body(description="Many posts, in place of `text`.")] = None,
        model: Model = None,
    ) -> Prediction | list[Prediction]:
        """Whether a post reports an adverse drug reaction, with its drugs and effects."""
        if (text is None) == (texts is None):
            raise InputError("send either text or texts")
        if text is None:
            return list(workspace.adr.predict_all(texts or [], model=model))
        return workspace.adr.predict(text, model=model)

    @v1.post("/adr/signals")
    def signals(
        posts: Annotated[list[str | Report], Body(examples=[[{"text": "zoloft gave me a headache", "label": 1}]])],
        reports: Annotated[Literal["labels", "model", "all"] | None, Body()] = None,
        min_cases: Annotated[int, Body()] = LEAST_CASES,
        model: Model = None,
    ) -> Signals:
        """Drug-effect pairs with their counts, PRR and ROR. Posts are numbered from 1."""
        given = (Report.model_construct(text=post) if isinstance(post, str) else post for post in posts)
        rows = [
            Row(post.text, post.label, None if post.author is None else str(post.author), line=line)
            for line, post in enumerate(given, 1)
        ]
        return workspace.adr.signals(rows, reports=reports, min_cases=min_cases, model=model)

    @v1.post("/depression/predict")
    def predict_risk(
        posts: Annotated[
            list[str | TimedPost], Body(description="Texts in time order, or posts with times.", examples=[_TIMELINE])
        ],
        user: Annotated[str | int, Body()] = "",
        followers: Annotated[float | None, Body()] = None,
        day_first: Annotated[bool | None, Body()] = None,
        model: Model = None,
    ) -> Risk:
        """One user's risk, and the posts that weighed most. This is a research screen and no diagnosis."""
        check_text(str(user), MAX_POST_CHARACTERS)
        given = [post if isinstance(post, str) else post.model_dump() for post in posts]
        return workspace.depression.predict(
            given, user=str(user), followers=followers, day_first=day_first, model=model
        )
