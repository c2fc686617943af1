"""Commands that end in a running server: serve and demo."""

import contextlib
import os
import secrets
import socket
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from medkg.cli.adr import print_prediction, print_signals
from medkg.cli.answers import print_answer
from medkg.cli.context import Session
from medkg.cli.depression import print_risk
from medkg.cli.output import say
from medkg.errors import InputError

if TYPE_CHECKING:
    from medkg.workspace import Workspace
    from medkg.workspace.demo import SocialSamples

Port = Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")]
_LOOPBACK = "127.0.0.1"


def serve(
    session: Session,
    port: Port = 8000,
    host: Annotated[str, Option(help="The address to listen on. Put TLS in front of any but loopback.")] = _LOOPBACK,
) -> None:
    """Serve the HTTP API. Requests need the token in MEDKG_TOKEN; one is made if it is not set."""
    with session.workspace() as workspace:
        _serve(session, workspace, host, port)


def demo(
    session: Session, serve: Annotated[bool, Option(help="Serve the API at the end.")] = True, port: Port = 8000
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
            _serve(session, workspace, _LOOPBACK, port)


def _print_social(samples: "SocialSamples") -> None:
    for post, prediction in samples.reactions.items():
        say(f"\n> {post}")
        print_prediction(prediction)
    say("\n> adr signals")
    print_signals(samples.signals)
    say("\n> depression predict")
    print_risk(samples.risk)
    say(f"{samples.risk.notice}\n\n{samples.note}\nWrote {' and '.join(samples.charts)}")


def _serve(session: Session, workspace: "Workspace", host: str, port: int) -> None:
    import uvicorn

    from medkg.api import create_app

    chosen = os.environ.get("MEDKG_TOKEN", "").strip()
    token = chosen or secrets.token_urlsafe(24)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"cannot listen on {host}:{port} ({error.strerror}); choose another with --port") from None
    # Asyncio does this only for sockets of its own making. Without it, each reply on a kept connection waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    workspace.link("")  # Fails now if the store is unreachable, and spares the first request the wait.
    url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
    shown = "$MEDKG_TOKEN" if chosen else token
    example = f"""curl {url}/v1/ask -H "Authorization: Bearer {shown}" --json '{{"question": "百日咳有哪些症状？"}}'"""
    session.show(
        {"url": url, "token": None if chosen else token}, lambda _: say(f"Serving {url} token={shown}\n  {example}")
    )
    with listener, contextlib.suppress(KeyboardInterrupt):
        config = uvicorn.Config(create_app(workspace, token), log_level="warning", access_log=False)
        uvicorn.Server(config).run([listener])
