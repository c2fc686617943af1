"""The whole reply to a question: urgent advice, the graph's facts, and the bank's answers."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from medkg.errors import MedkgError
from medkg.graph.linker import Linker, Mention
from medkg.qa.emergency import shows_emergency
from medkg.qa.facts import Inquiry
from medkg.qa.messages import message
from medkg.qa.pairs import check_question
from medkg.qa.results import Fact, Query, RankedAnswer, Suspect
from medkg.text.folding import fold, has_chinese

_MOST_PLAIN_TOKENS = 16

Search = Callable[[Query], tuple[list[RankedAnswer], list[str]]]
"""Gives the bank's answers, and the keys of messages to add."""


@dataclass(frozen=True)
class Answer:
    urgent: str | None
    """Advice to get help at once. When present, show it before all else."""
    mentions: list[Mention]
    facts: list[Fact]
    diseases: list[Suspect]
    """Where the question lists symptoms: the diseases that have them, best first."""
    answers: list[RankedAnswer]
    notes: list[str]
    """What is missing, in conflict or unchecked. Show these with the facts."""
    english: dict[str, str]
    """The English names of the nodes in `facts`, where the graph has them."""
    disclaimer: str


def answer(linker: Linker, question: str, search: Search | None = None, top: int = 3) -> Answer:
    check_question(question)
    mentions, chinese = linker.link(question), has_chinese(question)
    inquiry = Inquiry(linker, question, mentions)
    short = len(re.findall(r"[a-z0-9']+|\w", inquiry.masked)) <= _MOST_PLAIN_TOKENS
    query = Query(question, top, short and inquiry.recognised, mentions)
    answers: list[RankedAnswer] = []
    keys: list[str] = []
    try:
        # The bank's answers about a disease's drugs name those that treat it, the opposite of what is asked.
        if search and not (short and inquiry.asks_what_to_avoid):
            answers, keys = search(query)
    except MedkgError as error:  # A damaged model must not cost the facts, or the advice to get help.
        inquiry.notes.append(message("bank_failed", chinese, cause=error))
    if unfinished := linker.snapshot.unfinished:
        inquiry.notes.insert(0, message("unfinished", chinese, sources=", ".join(unfinished)))
    if answers:
        keys.append("other_patients")
    elif not inquiry.understood:
        keys.insert(0, inquiry.failure)
    return Answer(
        urgent=message("urgent", chinese) if shows_emergency(fold(question)) else None,
        mentions=mentions,
        facts=list(inquiry.facts.values()),
        diseases=inquiry.suspects,
        answers=answers,
        notes=list(dict.fromkeys([*inquiry.notes, *(message(key, chinese) for key in keys)])),
        english=inquiry.english,
        disclaimer=message("disclaimer", chinese),
    )
