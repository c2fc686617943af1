"""What the `adr` and `depression` commands share: options, and how quality is printed."""

import functools
from collections.abc import Callable, Iterable
from inspect import Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from medkg.cli.context import Session, pairs
from medkg.cli.options import Columns, Device
from medkg.cli.output import print_table, say

if TYPE_CHECKING:
    from medkg.tasks.social.quality import Quality

Trained = Annotated[str | None, Option(help="A model that was trained here. [the last one]")]
Command = Callable[..., None]


def file_options(
    column: Columns = None,
    encoding: Annotated[str | None, Option(help="The file's encoding. [detected]")] = None,
    device: Device = None,
) -> None: ...


def training_options(
    features: Annotated[str | None, Option(help="Use only these of the model's features, split by commas.")] = None,
    without: Annotated[list[str] | None, Option(help="Features to switch off, for an ablation.")] = None,
    word_vectors: Annotated[Path | None, Option(help="A GloVe or word2vec file. [word2vec on the posts]")] = None,
    corpus: Annotated[Path | None, Option(help="More posts for word2vec; they need no labels.")] = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    dropout: float | None = None,
    seed: int | None = None,
) -> None: ...


def taking(*groups: Command) -> Callable[[Command], Command]:
    """Give a command the options of these functions and of `file_options`, in its `**options`."""

    def extend(command: Command) -> Command:
        @functools.wraps(command)
        def run(session: Session, column: list[str] | None, **options: Any) -> None:
            command(session, columns=pairs(column, "--column"), **options)

        given = (one for part in (command, *groups, file_options) for one in signature(part).parameters.values())
        run.__signature__ = Signature([one for one in given if one.kind != one.VAR_KEYWORD])  # type: ignore[attr-defined]
        return run

    return extend


def print_quality(quality: "Quality") -> None:
    names = ("f1", "precision", "recall", "auc")
    print_table(("", "value (95% interval)"), [(name, quality.estimate(name)) for name in names])


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(f"Note: {note}.")
