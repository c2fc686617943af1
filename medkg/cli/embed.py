"""The `embed` commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

from medkg.cli.context import Session
from medkg.cli.options import Device, Encoding, SnapshotFile, Top
from medkg.cli.output import print_table, say

if TYPE_CHECKING:
    from medkg.embeddings.results import MissingLink
    from medkg.workspace.embedding import TrainingReport

Label = Annotated[str | None, Option(help="The node's label, where several have its name.")]


def train(
    session: Session,
    model: Annotated[str, Option(help="transh, paper, transe, rotate, or pykeen:NAME.")] = "transh",
    modalities: Annotated[str | None, Option(help="[structure,text,image]")] = None,
    valid: Annotated[Path | None, Option(help="Triples to stop on. [held out from the graph]")] = None,
    encoding: Encoding = None,
    text_encoder: Annotated[str | None, Option(help="A Hugging Face name or a folder. [lexical only]")] = None,
    image_encoder: Annotated[str | None, Option(help="The same. [timm/resnet18.a1_in1k]")] = None,
    neighbours: Annotated[bool | None, Option(help="Build structure vectors from neighbours.")] = None,
    dimension: int | None = None,
    epochs: int | None = None,
    steps: Annotated[int | None, Option(help="Updates an epoch.")] = None,
    negatives: int | None = None,
    learning_rate: float | None = None,
    weight_decay: float | None = None,
    dropout: float | None = None,
    seed: int | None = None,
    snapshot: SnapshotFile = None,
    device: Device = None,
) -> None:
    """Train embeddings on the graph. A run that was stopped resumes."""
    with session.workspace() as workspace:
        report = workspace.embed.train(
            model, valid=valid, encoding=encoding, snapshot=snapshot, device=device, modalities=modalities,
            text_encoder=text_encoder, image_encoder=image_encoder, neighbours=neighbours, dimension=dimension,
            epochs=epochs, steps=steps, negatives=negatives, learning_rate=learning_rate, weight_decay=weight_decay,
            dropout=dropout, seed=seed,
        )  # fmt: skip
    if report:
        session.show(report, _print_training)


def evaluate(
    session: Session,
    test: Annotated[Path | None, Option(help="Triples to rank. [those held out in training]")] = None,
    encoding: Encoding = None,
    classify: Annotated[bool, Option("--classify", help="Also classify true and corrupted triples.")] = False,
    snapshot: SnapshotFile = None,
    device: Device = None,
) -> None:
    """Rank unseen triples: filtered, among all nodes, in both directions, ties averaged."""
    with session.workspace() as workspace:
        result = workspace.embed.evaluate(test, encoding=encoding, classify=classify, snapshot=snapshot, device=device)
    session.show(result, lambda _: print_table(list(result), [[round(value, 4) for value in result.values()]]))


def similar(
    session: Session,
    name: str,
    label: Label = None,
    among: Annotated[str | None, Option(help="The label to search. [the node's own]")] = None,
    top: Top = 10,
) -> None:
    """List the nodes whose vectors are nearest to a node's."""
    with session.workspace() as workspace:
        found = workspace.embed.similar(name, label=label, among=among, top=top)
    session.show(found, lambda _: print_table(("label", "name", "cosine"), [tuple(vars(n).values()) for n in found]))


def predict(
    session: Session,
    name: str,
    relation: Annotated[str | None, Argument(help="[every relation]")] = None,
    label: Label = None,
    top: Top = 10,
    device: Device = None,
) -> None:
    """Guess links that a node lacks."""
    with session.workspace() as workspace:
        session.show(workspace.embed.predict(name, relation, label=label, top=top, device=device), _print_predictions)


def export(
    session: Session,
    file: Annotated[
        Path | None, Argument(help=".parquet, .npz, .txt (word2vec), .csv, .xlsx, or a projector folder.")
    ] = None,
    format: Annotated[str | None, Option(help="table, npz, word2vec or projector. [from the suffix]")] = None,
    to_graph: Annotated[bool, Option("--to-graph", help="Write the vectors on the nodes.")] = False,
    snapshot: SnapshotFile = None,
) -> None:
    """Write the vectors to a file, or on the graph's nodes."""
    if file is None and not to_graph:
        raise BadParameter("name a file, or pass --to-graph")
    with session.workspace() as workspace:
        files = list(map(str, workspace.embed.export(file, format=format, snapshot=snapshot))) if file else []
        nodes = workspace.embed.to_graph() if to_graph else 0
    written = [*files, *([f"`embedding` on {nodes:,} nodes"] if to_graph else [])]
    session.show({"files": files, "nodes_updated": nodes}, lambda _: say(f"Wrote {', '.join(written)}"))


def plot(session: Session, file: Annotated[Path, Argument(help=".png, .svg or .pdf")]) -> None:
    """Draw the training curve and a map of the vectors."""
    with session.workspace() as workspace:
        workspace.embed.plot(file)
    session.show({"files": [str(file)]}, lambda _: say(f"Wrote {file}"))


def _print_training(report: "TrainingReport") -> None:
    say(
        f"Trained {report.model} on {report.triples:,} triples and {report.nodes:,} nodes: {report.epochs} epochs, "
        f"{report.seconds:.0f} s on {report.device}. Features: {', '.join(report.features) or 'none'}."
    )
    if report.valid_mrr is not None:
        say(f"Validation MRR {report.valid_mrr:.3f}")
    for note in report.notes:
        say(f"Note: {note}.")


def _print_predictions(predictions: list["MissingLink"]) -> None:
    print_table(
        ("head", "relation", "tail", "score"), [(p.head, p.relation, p.tail, f"{p.score:.3f}") for p in predictions]
    )
    say("These are a model's predictions. No source states them, and they are not medical advice.")


COMMANDS = (train, evaluate, similar, predict, export, plot)
