"""What the `adr` and `depression` commands share: options, and how quality is printed."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from medkg.cli.output import print_table, say

if TYPE_CHECKING:
    from medkg.tasks.social.quality import Quality

Trained = Annotated[str | None, Option(help="A model that was trained here. [the last one]")]
Encoding = Annotated[str | None, Option(help="The file's encoding. [detected]")]
Features = Annotated[str | None, Option(help="Use only these of the model's features, split by commas.")]
Without = Annotated[list[str] | None, Option(help="Features to switch off, for an ablation.")]
WordVectors = Annotated[Path | None, Option(help="A GloVe or word2vec file. [word2vec on the training text]")]
Corpus = Annotated[Path | None, Option(help="More posts for word2vec; they need no labels.")]


def print_quality(quality: "Quality") -> None:
    names = ("f1", "precision", "recall", "auc")
    print_table(("", "value (95% interval)"), [(name, quality.estimate(name)) for name in names])


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(f"Note: {note}.")
