"""The `depression` commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from medkg.cli.context import Session
from medkg.cli.output import print_table, say
from medkg.cli.social import Trained, print_notes, print_quality, taking, training_options

if TYPE_CHECKING:
    from medkg.tasks.depression.leaks import Leaks
    from medkg.tasks.depression.prediction import Risk
    from medkg.tasks.depression.training import Evaluation, TrainingReport

_MODELS = "eiam-graph, eiam-dr, eiam-dr-p, eiam-dr-ep, eiam-dr-sep, textcnn, gru, naive-bayes or tfidf."
File = Annotated[Path, Argument(help="One user a line, or a table of user, time and text.")]
DayFirst = Annotated[bool | None, Option("--day-first/--month-first", help="How to read 01/02/2024. [from the file]")]


def _model_options(
    min_posts: Annotated[int | None, Option(help="Fewer give no risk. [10]")] = None,
    max_posts: Annotated[int | None, Option(help="A user's latest are kept. [100]")] = None,
    labelling_posts: Annotated[
        str | None, Option(help="A pattern for posts to drop; '' for none. [a diagnosis]")
    ] = None,
    labelling_words: Annotated[
        str | None, Option(help="A pattern for words to cut; '' for none. [any with 'depress']")
    ] = None,
    optimiser: Annotated[str | None, Option(help="adamw, or the paper's adadelta. [adamw]")] = None,
) -> None: ...


@taking(_model_options, training_options)
def train(
    session: Session,
    file: File,
    dev: Annotated[Path | None, Option(help="Other users, to calibrate on. [a fifth is held out]")] = None,
    model: Annotated[str, Option(help=_MODELS)] = "eiam-graph",
    day_first: DayFirst = None,
    **options: Any,
) -> None:
    """Train a screen on labelled users. Features: posts, emotion, scores, habits, graph, tfidf."""
    with session.workspace() as workspace:
        report = workspace.depression.train(file, dev=dev, model=model, day_first=day_first, **options)
    session.show(report, _print_training)


@taking(_model_options, training_options)
def evaluate(
    session: Session,
    file: File,
    model: Annotated[str | None, Option(help=f"{_MODELS} [the last one trained]")] = None,
    folds: Annotated[int | None, Option(help="Cross-validate, in so many folds. [5]")] = None,
    repeats: Annotated[int | None, Option(help="Cross-validate, so many times. [1]")] = None,
    day_first: DayFirst = None,
    **options: Any,
) -> None:
    """Measure a trained model on users that it has not seen, or else cross-validate; and probe for leaks."""
    with session.workspace() as workspace:
        result = workspace.depression.evaluate(
            file, model=model, folds=folds, repeats=repeats, day_first=day_first, **options
        )
    session.show(result, _print_evaluation)


@taking()
def predict(
    session: Session,
    file: File,
    plot: Annotated[Path | None, Option(help="An image for the highest risks, or a folder for one of each.")] = None,
    model: Trained = None,
    day_first: DayFirst = None,
    **options: Any,
) -> None:
    """Give each user's risk, and the posts that weighed most. This is a research screen and no diagnosis."""
    from medkg.tasks.depression.timelines import NOTICE

    with session.workspace() as workspace:
        risks = workspace.depression.predict_file(file, plot=plot, model=model, day_first=day_first, **options)
        if not session.json:
            say(NOTICE)
        for risk in risks:
            session.show(risk, print_risk)


def print_risk(risk: "Risk") -> None:
    if risk.risk is None:
        say(f"{risk.user}: {risk.reason}")
        return
    say(f"{risk.user}: risk {risk.risk:.2f}, from {len(risk.timeline):,} of {risk.posts:,} posts")
    for evidence in risk.evidence:
        when = f"{evidence.time:%Y-%m-%d}" if evidence.time else f"post {evidence.post}"
        say(f"  {evidence.weight:+.2f}  {when}  {' '.join(evidence.text.split())[:160]}")


def _print_training(report: "TrainingReport") -> None:
    say(
        f"Trained {report.model} on {report.users:,} users, {report.positives:,} of them positive. "
        f"On the {report.dev_users:,} users that calibrated it:"
    )
    print_quality(report.dev)
    _print_leaks(report.leaks, report)


def _print_evaluation(result: "Evaluation") -> None:
    say(f"{result.model}, {result.method}: {result.users:,} users, {result.positives:,} of them positive.")
    print_quality(result)
    _print_leaks(result.leaks, result)


def _print_leaks(leaks: "Leaks", report: "TrainingReport | Evaluation") -> None:
    say()
    rows = [(name.replace("_", " "), area or "no times given") for name, area in vars(leaks).items()]
    print_table(("with nothing but", "auc"), rows)
    print_notes([f"{report.labelling_posts_dropped:,} posts that labelled a user were dropped", *report.notes])
    say(report.notice)


COMMANDS = (train, evaluate, predict)
