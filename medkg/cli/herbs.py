"""The `herbs` commands."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from medkg.cli.context import Session, pairs
from medkg.cli.options import Columns, Device, Encoding, Top
from medkg.cli.output import print_table, say

if TYPE_CHECKING:
    from medkg.tasks.herbs.fit.evaluation import Evaluation
    from medkg.tasks.herbs.fit.teaching import TrainingReport
    from medkg.tasks.herbs.results import Completion, Review

Patient = Annotated[list[str] | None, Option(help="pregnant,lactating,child,liver,kidney... or none.")]
Allergy = Annotated[list[str] | None, Option(help="Herbs that the patient is allergic to, or none.")]


def review(
    session: Session,
    text: Annotated[list[str] | None, Argument(help="A prescription as it is written.")] = None,
    file: Annotated[Path | None, Option(help="Many prescriptions: a table, JSON Lines, or one a line.")] = None,
    patient: Patient = None,
    allergy: Allergy = None,
    form: Annotated[str | None, Option(help="decoction, granules, pill, powder, paste, wine or external.")] = None,
    convention: Annotated[str | None, Option(help="一两 as 15 g (han), 3 g (textbook) or 30 g (market).")] = None,
    daily_grams: Annotated[float | None, Option(help="How much of a batch of pills or powder is taken a day.")] = None,
    column: Columns = None,
    encoding: Encoding = None,
    output: Annotated[Path | None, Option(help="Write the findings to .csv, .xlsx, .tsv or .parquet.")] = None,
    chart: Annotated[Path | None, Option(help="Draw the fits of one prescription to .png, .svg or .pdf.")] = None,
) -> None:
    """Show what to look at in a prescription, and why."""
    if bool(text) == bool(file):
        raise BadParameter("give either a prescription or --file")
    if file and output and output.exists() and file.exists() and output.samefile(file):
        raise BadParameter("it would overwrite the prescriptions", param_hint="--output")
    given: dict[str, Any] = {
        "patient": patient, "allergy": allergy, "form": form, "convention": convention, "daily_grams": daily_grams,
    }  # fmt: skip
    with session.workspace() as workspace:
        herbs = workspace.herbs
        if file:
            reviews = list(herbs.review_file(file, columns=pairs(column, "--column"), encoding=encoding, **given))
        else:
            reviews = [herbs.review(" ".join(text or ()), **given)]
        if chart and len(reviews) > 1:
            raise BadParameter(f"it shows one prescription, and the file has {len(reviews):,}", param_hint="--chart")
        if chart:
            herbs.chart(reviews[0], chart)
        if output:
            herbs.write(reviews, output)
    for found in reviews if session.json or not (file and output) else ():
        session.show(found, _print_review)
    if file and not session.json:
        counts = Counter(found.severity for found in reviews)
        worst = ", ".join(f"{counts[level]:,} {level or 'none'}" for level in ("high", "medium", "low", None))
        say(f"Reviewed {len(reviews):,} prescriptions. By their worst finding: {worst}.")
    for path in () if session.json else filter(None, (output, chart)):
        say(f"Wrote {path}")


def suggest(
    session: Session,
    text: Annotated[list[str], Argument(help="The herbs so far.")],
    top: Top = 10,
    patient: Patient = None,
    allergy: Allergy = None,
) -> None:
    """Complete a partial prescription with herbs that break no rule."""
    with session.workspace() as workspace:
        found = workspace.herbs.suggest(" ".join(text), top=top, patient=patient, allergy=allergy)
    session.show(found, _print_completion)


def train(
    session: Session,
    file: Path,
    dev: Annotated[Path | None, Option(help="Prescriptions to calibrate on. [held out from the file]")] = None,
    model: Annotated[str | None, Option(help="graph, or the paper's transformer. [graph]")] = None,
    tune: Annotated[bool, Option("--tune", help="Go on from the workspace's model.")] = False,
    epochs: int | None = None,
    seed: int = 0,
    column: Columns = None,
    encoding: Encoding = None,
    device: Device = None,
) -> None:
    """Learn from prescriptions which herbs fit together."""
    with session.workspace() as workspace:
        report = workspace.herbs.train(
            file, dev=dev, model=model, tune=tune, epochs=epochs, seed=seed, columns=pairs(column, "--column"),
            encoding=encoding, device=device,
        )  # fmt: skip
    session.show(report, _print_training)


def evaluate(
    session: Session,
    file: Path,
    seed: int = 0,
    column: Columns = None,
    encoding: Encoding = None,
    device: Device = None,
) -> None:
    """Hide each herb, and replace one to three of them, to see what the model finds."""
    with session.workspace() as workspace:
        result = workspace.herbs.evaluate(
            file, seed=seed, columns=pairs(column, "--column"), encoding=encoding, device=device
        )
    session.show(result, _print_evaluation)


def _print_review(review: "Review") -> None:
    if review.line:
        say(f"Prescription {review.id}, line {review.line}" if review.id else f"Line {review.line}")
    rows = [
        (
            herb.written,
            herb.name or " or ".join(herb.candidates) or "unknown",
            herb.dose or "",
            "" if herb.grams is None else f"{herb.grams:g}",
            "" if herb.fit is None else f"{herb.fit:.2f}",
            ", ".join(herb.notes),
        )
        for herb in review.herbs
    ]
    print_table(("written", "read as", "dose", "grams", "fit", "notes"), rows)
    if review.findings:
        say()
        findings = [
            (
                f.severity,
                f.kind,
                "、".join(f.written),
                f.basis + (f"; perhaps {'、'.join(f.suggestions)}" if f.suggestions else ""),
            )
            for f in review.findings
        ]
        print_table(("severity", "kind", "written", "basis"), findings)
    say()
    for override in review.overrides:
        say(f"Overridden: {override}")
    score = "" if review.score is None else f" Score: {review.score:.2f}."
    say(f"Form: {review.form}.{score} {review.verdict}" + ("\n" if review.line else ""))


def _print_completion(completion: "Completion") -> None:
    rows = [
        (s.name, " or ".join(s.standard), f"{s.probability:.3f}", "; ".join(s.cautions)) for s in completion.suggestions
    ]
    print_table(("herb", "standard name", "probability", "cautions"), rows)
    say(f"These are what similar prescriptions hold, not advice. Not checked: {'; '.join(completion.not_checked)}.")


def _print_training(report: "TrainingReport") -> None:
    say(
        f"Trained the {report.model} model on {report.prescriptions:,} prescriptions of {report.herbs:,} herbs: "
        f"{report.epochs} epochs, {report.seconds:.0f} s on {report.device}. "
        f"From the graph: {', '.join(report.graph) or 'nothing'}.\n"
        f"A fit below {report.threshold:.2f} is a misfit, by {report.held_out:,} held-out prescriptions."
    )
    for note in report.notes:
        say(f"Note: {note}.")


def _print_evaluation(result: "Evaluation") -> None:
    say(
        f"The {result.model} model on {result.prescriptions:,} distinct prescriptions; left out were "
        f"{result.left_out['seen']:,} that it had seen and {result.left_out['unknown']:,} of unknown herbs.\n"
        f"Masked herb: top-1 {result.top1}, top-10 {result.top10}.\n"
        f"Untouched: score {result.score:.2f}, herbs below the mean {result.below_mean:.3f}, "
        f"prescriptions with a misfit {result.alert_rate}.\n"
    )
    rows = [
        (
            r.r,
            f"{r.score:.2f}",
            *(
                f"{share.value:.3f}"
                for share in (r.score_falls, r.below_mean, r.found, r.recall, r.recall_at_5_percent)
            ),
        )
        for r in result.replacements
    ]
    print_table(("replaced", "score", "score falls", "below mean", "found", "alerted", "at 5% false alerts"), rows)


COMMANDS = (review, suggest, train, evaluate)
