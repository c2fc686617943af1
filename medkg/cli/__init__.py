"""The command line. Commands parse, call the workspace, and print."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Callable, Iterable
from typing import Any

import typer

from medkg.cli import adr, answers, depression, embed, fetching, graph, herbs, qa, serving
from medkg.cli.context import common_options, with_session
from medkg.errors import MedkgError

app = typer.Typer(
    help="A medical knowledge graph, its embeddings, and answers drawn from it.",
    callback=common_options,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
_GROUPS: dict[str, tuple[Iterable[Callable[..., Any]], str]] = {
    "embed": (embed.COMMANDS, "Train, evaluate, query and export embeddings."),
    "qa": (qa.COMMANDS, "Train answer rankers, and keep the answer bank."),
    "herbs": (herbs.COMMANDS, "Review traditional Chinese prescriptions."),
    "adr": (adr.COMMANDS, "Find adverse drug reactions in posts."),
    "depression": (depression.COMMANDS, "Screen timelines for depression risk, for research."),
}


def _register(group: typer.Typer, commands: Iterable[Callable[..., None]]) -> typer.Typer:
    for command in commands:
        group.command()(with_session(command))
    return group


_register(app, (serving.demo, fetching.fetch, graph.load, graph.unload, graph.copy))
_register(app, (graph.stats, graph.sources, graph.cypher, graph.snapshot))
_register(app, (answers.link, answers.ask, serving.serve))
for _name, (_commands, _help) in _GROUPS.items():
    app.add_typer(_register(typer.Typer(help=_help, no_args_is_help=True), _commands), name=_name)


def main() -> None:
    # Whatever the locale or code page, output is UTF-8, and so are arguments that the locale could not decode.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="surrogateescape")
    # Torch then asks Linux for huge pages, which spares a large graph a quarter of its training time in page faults.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    # Imports and inputs make millions of objects that last, which the collector would walk again and again, and once
    # more on the way out. Triton, which torch may import, prints pages of "leaks" if that last walk is left out.
    gc.set_threshold(100_000)
    atexit.register(lambda: None if "triton" in sys.modules else gc.freeze())
    try:
        app(prog_name="medkg", windows_expand_args=False)
    except (MedkgError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1)
