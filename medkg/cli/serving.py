"""Commands that end in a running server: serve and demo."""

import os
import secrets
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from medkg.cli.adr import print_prediction, print_signals
from medkg.cli.answers import print_answer
from medkg.cli.context import Session
from medkg.cli.depression import print_risk
from medkg.cli.output import say

if TYPE_CHECKING:
    from medkg.graph.embedded.store import Bolt
    from medkg.workspace import Workspace
    from medkg.workspace.demo import SocialSamples

Port = Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")]
_QUESTION = """--json '{"question": "百日咳有哪些症状？"}'"""
_LOOPBACK = "127.0.0.1"


def serve(
    session: Session,
    port: Port = 8000,
    host: Annotated[str, Option(help="The address to listen on. Put TLS in front of any but loopback.")] = _LOOPBACK,
    bolt_port: Annotated[int, Option(min=0, max=65535, help="For the embedded store. 0 takes any free port.")] = 0,
    workers: Annotated[int, Option(min=1, help="Processes. Each loads its own copy of the models.")] = 1,
    query_seconds: Annotated[float, Option(min=0.1, max=3600, help="The time limit of Cypher over HTTP.")] = 10,
    query_rows: Annotated[int, Option(min=1, help="The row limit of Cypher over HTTP.")] = 10_000,
) -> None:
    """Serve the console, the API and Bolt. Requests need the token in MEDKG_TOKEN; one is made if it is not set."""
    from medkg.graph.limits import Limits

    limits = Limits(query_seconds, query_rows)
    _serve(session, session.opening(), host=host, port=port, bolt_port=bolt_port, workers=workers, limits=limits)


def demo(
    session: Session,
    serve: Annotated[bool, Option(help="Serve the console and API at the end.")] = True,
    port: Port = 8000,
) -> None:
    """Load the starter pack into ./.medkg-demo (or --home), try each task, train embeddings, and serve."""
    from medkg.workspace.demo import QUESTIONS, demo_workspace, social_samples

    folder = session.home or Path(".medkg-demo")
    with demo_workspace(folder, session.bars) as workspace:
        answers = {question: workspace.ask(question) for question in QUESTIONS}
        session.bars.stop()
        for question, answer in () if session.json else answers.items():
            say(f"\n> {question}")
            print_answer(answer, question)
        social = social_samples(workspace)
        session.bars.stop()
        if not session.json:
            _print_social(social)
        report = workspace.embed.train()
        file = workspace.embed.export(folder / "vectors.parquet")[0]
        hint = f"\nTrained embeddings, and wrote {file}\nAsk your own: medkg --home {folder} ask QUESTION"
        session.show({"answers": answers, "social": social, "training": report, "file": str(file)}, lambda _: say(hint))
        if serve:
            _serve(session, lambda: workspace, host=_LOOPBACK, port=port)


def _print_social(samples: "SocialSamples") -> None:
    for post, prediction in samples.reactions.items():
        say(f"\n> {post}")
        print_prediction(prediction)
    say("\n> adr signals")
    print_signals(samples.signals)
    say("\n> depression predict")
    print_risk(samples.risk)
    say(f"{samples.risk.notice}\n\n{samples.note}\nWrote {' and '.join(samples.charts)}")


def _serve(session: Session, opening: Callable[[], "Workspace"], **options: Any) -> None:
    from medkg.api import server

    chosen = os.environ.get("MEDKG_TOKEN", "").strip()
    token = chosen or secrets.token_urlsafe(24)

    def started(url: str, bolt: "Bolt | None") -> None:
        # With a token of the user's choosing this is likely a service, whose output goes to a log.
        if bolt and chosen:
            bolt = replace(bolt, password=None)
        link = url if chosen else f"{url}/#token={token}"
        header = f"Authorization: Bearer {'$MEDKG_TOKEN' if chosen else token}"
        lines = [
            f"Console  {link}",
            f'API      curl {url}/v1/ask -H "{header}" {_QUESTION}',
        ]
        if bolt:
            lines.append(f"Bolt     {bolt.uri}, user {bolt.user}, password {bolt.password or f'in {bolt.file}'}")
        result = {"url": url, "link": link, "token": None if chosen else token, "bolt": bolt}
        session.show(result, lambda _: say("\n".join(lines)))

    server.serve(opening, server.Options(token=token, **options), started)
