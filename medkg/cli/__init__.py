"""The command line. Commands parse, call the workspace, and print."""

import io
import os
import sys

import typer

from medkg.cli import answers, embed, graph, serving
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
embed_app = typer.Typer(help="Train, evaluate, query and export embeddings.", no_args_is_help=True)

for group, commands in (
    (app, (serving.demo, graph.load, graph.unload, graph.stats, graph.sources, graph.cypher, graph.snapshot)),
    (app, (answers.link, answers.ask, serving.serve)),
    (embed_app, (embed.train, embed.evaluate, embed.similar, embed.predict, embed.export, embed.plot)),
):
    for command in commands:
        group.command()(with_session(command))
app.add_typer(embed_app, name="embed")


def main() -> None:
    # Whatever the locale or code page, output is UTF-8, and so are arguments that the locale could not decode.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="surrogateescape")
    # Torch then asks Linux for huge pages, which spares a large graph a quarter of its training time in page faults.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    try:
        app(prog_name="medkg", windows_expand_args=False)
    except (MedkgError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1)
