"""Commands that read text: link and ask."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

from medkg.cli.context import Session
from medkg.cli.options import Encoding
from medkg.cli.output import print_table, say

if TYPE_CHECKING:
    from medkg.graph.linker import Mention
    from medkg.qa.answering import Answer
    from medkg.qa.results import EvidencePath


def link(
    session: Session,
    text: Annotated[str | None, Argument()] = None,
    file: Annotated[Path | None, Option(help="A table with a column of texts.")] = None,
    column: Annotated[str | None, Option(help="That column's header. [text]")] = None,
    encoding: Encoding = None,
) -> None:
    """Find the graph's nodes in a text."""
    if (text is None) == (file is None):
        raise BadParameter("give either a text or --file")
    with session.workspace() as workspace:
        for mentions in workspace.link_file(file, column, encoding) if file else [workspace.link(text or "")]:
            session.show({"mentions": mentions}, lambda result: _print_mentions(result["mentions"]))


def ask(
    session: Session,
    question: str,
    top: Annotated[int, Option(min=0, max=20, help="How many answers to take from the bank.")] = 3,
) -> None:
    """Answer a question with facts from the graph, and with answers from the bank."""
    with session.workspace() as workspace:
        session.show(workspace.ask(question, top), lambda answer: print_answer(answer, question))


def print_answer(answer: "Answer", question: str) -> None:
    from medkg.text.folding import has_chinese

    names = {} if has_chinese(question) else answer.english
    if answer.urgent:
        say(f"!! {answer.urgent}\n")
    tails = defaultdict(list)
    for fact in answer.facts:
        tails[fact.head, fact.relation, _origin(fact.sources, fact.reviewed)].append(names.get(fact.tail, fact.tail))
    for (head, relation, origin), group in tails.items():
        say(f"{names.get(head, head)}  {relation}  {origin}\n  {(', ' if names else '、').join(group)}")
    for ranked in answer.answers:
        say(f"\n#{ranked.id}  score {ranked.score:.1f}  {_origin([ranked.source], ranked.reviewed)}")
        say(f"  Q: {' '.join(ranked.question.split())}\n  A: {' '.join(ranked.text.split())}")
        for path in ranked.paths:
            say(f"    {path.weight:.2f}  {describe_path(path)}")
    for note in answer.notes:
        say(f"* {note}")
    if answer.facts or answer.answers:
        say(answer.disclaimer)


def describe_path(path: "EvidencePath") -> str:
    steps = (
        f" -{edge.relation}-> {name}" if edge.tail == name else f" <-{edge.relation}- {name}"
        for edge, name in zip(path.edges, path.nodes[1:], strict=True)
    )
    return path.nodes[0] + ("".join(steps) or " (in both)")


def _origin(sources: list[str], reviewed: bool) -> str:
    return f"[{', '.join(sources)}{'' if reviewed else '; unreviewed'}]"


def _print_mentions(mentions: list["Mention"]) -> None:
    def meaning(mention: "Mention") -> str:
        return mention.name or "ambiguous: " + ", ".join(candidate.name for candidate in mention.candidates)

    rows = [(m.text, m.start, m.end, m.label or "", meaning(m), "negated" if m.negated else "") for m in mentions]
    print_table(("text", "start", "end", "label", "name", ""), rows)
