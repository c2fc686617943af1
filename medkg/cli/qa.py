"""The `qa` commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from medkg.cli.answers import describe_path
from medkg.cli.context import Session, pairs
from medkg.cli.options import Columns, Device, Encoding, SnapshotFile
from medkg.cli.output import print_table, say

if TYPE_CHECKING:
    from medkg.qa.evaluation import Evaluation
    from medkg.qa.results import Ranking
    from medkg.workspace.qa import BankReport, TrainingReport

Model = Annotated[str | None, Option(help="hybrid or mkan. [hybrid, if it has been trained]")]


def train(
    session: Session,
    file: Path,
    model: Annotated[str, Option(help="hybrid, or the paper's mkan.")] = "hybrid",
    dev: Annotated[Path | None, Option(help="Pairs to calibrate on. [held out from the file]")] = None,
    encoder: Annotated[
        str | None, Option(help="A Hugging Face name, a folder, or none for a quick model. [multilingual MiniLM]")
    ] = None,
    epochs: int | None = None,
    learning_rate: float | None = None,
    batch: int | None = None,
    paths: Annotated[bool, Option(help="Let paths count towards the score.")] = True,
    hops: Annotated[int | None, Option(help="The most edges in a path. [2]")] = None,
    seed: int | None = None,
    column: Columns = None,
    encoding: Encoding = None,
    snapshot: SnapshotFile = None,
    device: Device = None,
) -> None:
    """Train a ranker on a table of questions and answers."""
    with session.workspace() as workspace:
        report = workspace.qa.train(
            file, model, dev=dev, columns=pairs(column, "--column"), encoding=encoding, snapshot=snapshot,
            device=device, encoder=encoder, epochs=epochs, learning_rate=learning_rate, batch=batch, paths=paths,
            hops=hops, seed=seed,
        )  # fmt: skip
    session.show(report, _print_training)


def evaluate(
    session: Session,
    file: Path,
    model: Model = None,
    column: Columns = None,
    encoding: Encoding = None,
    snapshot: SnapshotFile = None,
    device: Device = None,
) -> None:
    """Measure a ranker on pairs that it has not seen, beside BM25 and TF-IDF."""
    with session.workspace() as workspace:
        result = workspace.qa.evaluate(
            file, model, columns=pairs(column, "--column"), encoding=encoding, snapshot=snapshot, device=device
        )
    session.show(result, _print_evaluation)


def rank(
    session: Session,
    file: Path,
    model: Model = None,
    column: Columns = None,
    encoding: Encoding = None,
    device: Device = None,
) -> None:
    """Score the candidates of each row's question."""
    with session.workspace() as workspace:
        for ranking in workspace.qa.rank_file(
            file, model, columns=pairs(column, "--column"), encoding=encoding, device=device
        ):
            session.show(ranking, _print_ranking)


def index(
    session: Session,
    files: Annotated[list[Path] | None, Argument(help="With none, only the index is brought up to date.")] = None,
    source: Annotated[str | None, Option(help="The name to keep them under. [the file's]")] = None,
    mask: Annotated[bool, Option(help="Mask phone, identity and messaging numbers.")] = True,
    replace: Annotated[bool, Option("--replace", help="Drop what the source gave before.")] = False,
    restore: Annotated[bool, Option("--restore", help="Also take answers that were removed by id.")] = False,
    column: Columns = None,
    encoding: Encoding = None,
    device: Device = None,
) -> None:
    """Add questions and answers to the bank that `ask` searches."""
    with session.workspace() as workspace:
        report = workspace.qa.index(
            *files or (), source=source, mask=mask, replace=replace, restore=restore,
            columns=pairs(column, "--column"), encoding=encoding, device=device,
        )  # fmt: skip
    session.show(report, _print_bank)


def remove(
    session: Session,
    ids: Annotated[list[int] | None, Argument(help="As `ask` shows them.")] = None,
    source: Annotated[str | None, Option(help="Remove all of this source.")] = None,
) -> None:
    """Remove answers from the bank."""
    with session.workspace() as workspace:
        session.show(workspace.qa.remove(*ids or (), source=source), _print_bank)


def sources(session: Session) -> None:
    """List the sources of the bank."""
    with session.workspace() as workspace:
        session.show(workspace.qa.sources(), lambda counts: print_table(("source", "answers"), counts.items()))


def _print_training(report: "TrainingReport") -> None:
    say(f"Trained {report.model} on {report.pairs:,} pairs in {report.seconds:.0f} s on {report.device}")
    say(f"Calibrated on {report.dev_pairs:,} others")
    _print_skipped(report.skipped)


def _print_evaluation(result: "Evaluation") -> None:
    names = result.figures[result.model]
    print_table(("", *result.figures), [(name, *(row[name] for row in result.figures.values())) for name in names])
    right, random = result.with_paths["right"], result.with_paths["random"]
    say(f"{result.questions:,} questions, with 95% intervals. Recall is among all the answers of the file.")
    say(f"Paths are shown for {right:.1%} of right answers and {random:.1%} of random ones.")


def _print_ranking(ranking: "Ranking") -> None:
    rows = enumerate(zip(ranking.scores, ranking.paths, strict=True), 1)
    table = [(at, f"{score:.2f}", "; ".join(map(describe_path, paths[:2]))) for at, (score, paths) in rows]
    print_table(("candidate", "score", "paths"), table)


def _print_bank(report: "BankReport") -> None:
    say(f"Added {report.added:,} and removed {report.removed:,}; the bank holds {report.answers:,} answers")
    if report.masked:
        say(f"Masked numbers in {report.masked:,} pairs")
    _print_skipped(report.skipped)
    for note in report.notes:
        say(note)


def _print_skipped(skipped: dict[str, int]) -> None:
    for reason, count in skipped.items():
        say(f"Skipped {count:,} rows: {reason}")


COMMANDS = (train, evaluate, rank, index, remove, sources)
