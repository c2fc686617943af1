"""The routes for linking, questions and ranking."""

from collections.abc import Callable
from typing import Annotated, TypeVar

from fastapi import APIRouter, Body
from pydantic import BaseModel

from medkg.errors import InputError
from medkg.graph.linker import Mention
from medkg.qa.answering import Answer
from medkg.qa.results import Ranking
from medkg.workspace import Workspace

MAX_QUESTIONS, MAX_TEXTS = 100, 1000
Result = TypeVar("Result")
Top = Annotated[int, Body(ge=0, le=20, description="How many answers from the bank.")]


class Linked(BaseModel):
    mentions: list[Mention]


def add_routes(v1: APIRouter, workspace: Workspace) -> None:
    @v1.post("/ask")
    def ask(question: Annotated[str, Body(examples=["百日咳有哪些症状？"])], top: Top = 3) -> Answer:
        """The graph's facts in answer to a question, and up to `top` answers from the bank, with their paths."""
        return workspace.ask(question, top)

    @v1.post("/ask-batch")
    def ask_batch(
        questions: Annotated[list[str], Body(max_length=MAX_QUESTIONS, examples=[["痛风不能吃什么", "哮喘挂什么科"]])],
        top: Top = 3,
    ) -> list[Answer]:
        """An answer for each question, in order."""
        return _each(questions, lambda question: workspace.ask(question, top))

    @v1.post("/qa/rank")
    def rank(
        question: Annotated[str, Body(examples=["痛风怎么办"])],
        candidates: Annotated[list[str], Body(examples=[["少吃高嘌呤食物", "多晒太阳"]])],
        model: Annotated[str | None, Body()] = None,
    ) -> Ranking:
        """A score for each candidate answer, and its paths."""
        return workspace.qa.rank(question, candidates, model)

    @v1.post("/link")
    def link(text: Annotated[str, Body(embed=True, examples=["没有发烧，但是咳嗽"])]) -> Linked:
        """The graph's nodes that a text mentions."""
        return Linked(mentions=workspace.link(text))

    @v1.post("/link-batch")
    def link_batch(
        texts: Annotated[list[str], Body(embed=True, max_length=MAX_TEXTS, examples=[["头疼", "否认高血压"]])],
    ) -> list[Linked]:
        """The mentions of each text, in order."""
        return _each(texts, link)


def _each(texts: list[str], call: Callable[[str], Result]) -> list[Result]:
    results: list[Result] = []
    try:
        for text in texts:
            results.append(call(text))
    except InputError as error:
        raise type(error)(f"item {len(results) + 1}: {error}") from None
    return results
