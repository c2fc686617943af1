"""The `adr` commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from medkg.cli.context import Session
from medkg.cli.output import print_table, say
from medkg.cli.social import Trained, print_notes, print_quality, taking, training_options

if TYPE_CHECKING:
    from medkg.tasks.adr.prediction import Prediction
    from medkg.tasks.adr.signals import Signals
    from medkg.tasks.adr.training import Evaluation, TrainingReport

Files = Annotated[list[Path], Argument(help="Tables with the columns text and label.")]
_PAIRS_SHOWN = 30


def _model_options(
    encoder: Annotated[str | None, Option(help="A Hugging Face name or a folder. [FacebookAI/roberta-base]")] = None,
    frozen: Annotated[float | None, Option(help="The share of its layers that are not tuned. [a third]")] = None,
    word_encoder: Annotated[
        str | None, Option(help="Gives word vectors; or none. [sentence-transformers/all-MiniLM-L6-v2]")
    ] = None,
    sentiment: Annotated[Path | None, Option(help="A SentiWordNet file, for capsule. [VADER's words]")] = None,
    negatives: Annotated[float | None, Option(help="Negatives for each positive in an epoch; 0 for all.")] = None,
    members: Annotated[int | None, Option(help="Networks to average. [3 for the papers' models]")] = None,
) -> None: ...


@taking(_model_options, training_options)
def train(
    session: Session,
    files: Files,
    dev: Annotated[Path | None, Option(help="Posts to choose the threshold on. [held out]")] = None,
    model: Annotated[str, Option(help="encoder, capsule, multichannel or tfidf.")] = "encoder",
    **options: Any,
) -> None:
    """Train a classifier of posts that report an adverse reaction.

    Features of capsule: words, characters, pos, drug, sentiment. Of multichannel: pos, sentiment, position.
    Of encoder and tfidf: graph.
    """
    with session.workspace() as workspace:
        report = workspace.adr.train(*files, dev=dev, model=model, **options)
    session.show(report, _print_training)


@taking()
def evaluate(session: Session, files: Files, model: Trained = None, **options: Any) -> None:
    """Measure a trained model on labelled posts."""
    with session.workspace() as workspace:
        result = workspace.adr.evaluate(*files, model=model, **options)
    session.show(result, _print_evaluation)


@taking()
def predict(
    session: Session,
    file: Annotated[Path | None, Argument(help="A table with a column text.")] = None,
    text: Annotated[str | None, Option(help="One post, in place of a file.")] = None,
    model: Trained = None,
    **options: Any,
) -> None:
    """Judge each post, and find its drugs and effects."""
    if (text is None) == (file is None):
        raise BadParameter("give either a file or --text")
    with session.workspace() as workspace:
        for prediction in (
            workspace.adr.predict_file(file, model=model, **options)
            if file
            else [workspace.adr.predict(text or "", model=model, device=options["device"])]
        ):
            session.show(prediction, print_prediction)


@taking()
def signals(
    session: Session,
    file: Annotated[Path, Argument(help="A table with a column text, and perhaps author and label.")],
    table: Annotated[Path | None, Option("--table", "--out", help="Write .csv, .xlsx, .parquet or .jsonl.")] = None,
    plot: Annotated[Path | None, Option(help="Draw .png, .svg or .pdf.")] = None,
    reports: Annotated[
        str | None, Option(help="Count the posts marked by labels or model, or all. [labels, if there are any]")
    ] = None,
    min_cases: int = 3,
    model: Trained = None,
    **options: Any,
) -> None:
    """Count drug-effect pairs, with PRR and ROR. Those that the drug's label lacks come first."""
    with session.workspace() as workspace:
        found = workspace.adr.signals(
            file, reports=reports, min_cases=min_cases, table=table, plot=plot, model=model, **options
        )
    session.show(found, print_signals)


def print_prediction(prediction: "Prediction") -> None:
    place = f"{prediction.id or prediction.line}: " if prediction.id or prediction.line else ""
    if prediction.reason:
        say(f"{place}not scored: {prediction.reason}")
        return
    verdict = "adverse reaction" if prediction.label else "none found"
    paired = {name for pair in prediction.pairs for name in (pair.drug, pair.effect)}
    others = (term for term in (*prediction.drugs, *prediction.effects) if term.negated or term.title not in paired)
    parts = [f"{p.drug} + {p.effect} ({p.status}{', an indication' * p.indication})" for p in prediction.pairs]
    parts += dict.fromkeys(term.title + " (negated)" * term.negated for term in others)
    say(f"{place}{verdict} ({prediction.probability:.2f})  {'; '.join(parts)}".rstrip())


def print_signals(found: "Signals") -> None:
    from medkg.tasks.adr.signals import GROUPS

    say(f"{found.cases:,} cases from {found.rows:,} posts; reports chosen by: {found.reports}.")
    for name, title in GROUPS.items():
        if group := [pair for pair in found.pairs if pair.group == name]:
            say(f"\n{title}" + f" ({_PAIRS_SHOWN} of {len(group):,}; --table has all)" * (len(group) > _PAIRS_SHOWN))
            rows = [
                (s.drug, s.effect, s.cases, s.prr or "no other drug", s.ror or "", "yes" * s.signal,
                 " ".join(str(example.line) for example in s.examples))
                for s in group[:_PAIRS_SHOWN]
            ]  # fmt: skip
            print_table(("drug", "effect", "cases", "PRR", "ROR", "signal", "example rows"), rows)
    say("" if found.pairs else "No pair has enough cases.")
    print_notes(f"{count:,} posts were left out: {reason}" for reason, count in found.left_out.items())
    say(found.notice)


def _print_training(report: "TrainingReport") -> None:
    say(
        f"Trained {report.model} on {report.rows:,} posts, {report.positives:,} of them positive. "
        f"On the {report.dev_rows:,} posts that chose the threshold, {report.threshold:.2f}:"
    )
    print_quality(report.dev)
    print_notes(report.notes)


def _print_evaluation(result: "Evaluation") -> None:
    say(f"{result.model} on {result.rows:,} posts, {result.positives:,} of them positive:")
    print_quality(result)
    say(f"Calibration error {result.calibration_error:.3f}")
    print_notes(result.notes)


COMMANDS = (train, evaluate, predict, signals)
