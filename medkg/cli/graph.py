"""Commands that fill and query the graph."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from medkg.cli.context import Session, pairs
from medkg.cli.options import Encoding
from medkg.cli.output import print_table, say
from medkg.errors import InputError

if TYPE_CHECKING:
    from medkg.graph.catalog import Stats
    from medkg.graph.copying import CopyReport
    from medkg.workspace.loading import LoadReport

DryRun = Annotated[bool, Option("--dry-run", help="Report what would change, and change nothing.")]
RemoteUsername = Annotated[str | None, Option(help="The other Neo4j's user. [MEDKG_REMOTE_USERNAME, or neo4j]")]
RemoteDatabase = Annotated[str | None, Option(help="The other Neo4j's database. [MEDKG_REMOTE_DATABASE]")]


def load(
    session: Session,
    paths: Annotated[list[str], Argument(help="Files, folders, and URIs of other Neo4j databases.")],
    source: Annotated[str | None, Option(help="The source's name. [each file's or folder's name]")] = None,
    format: Annotated[
        str | None, Option(help="triples, nodes, retractions, images, xywy... [from the content]")
    ] = None,
    label: Annotated[str | None, Option(help="The label of nodes that a table gives none. [Entity]")] = None,
    column: Annotated[list[str] | None, Option(help="FIELD=HEADER, such as head=药品; may be repeated.")] = None,
    encoding: Encoding = None,
    replace: Annotated[bool, Option("--replace", help="Also drop what this source no longer gives.")] = False,
    dry_run: DryRun = False,
    remote_username: RemoteUsername = None,
    remote_database: RemoteDatabase = None,
) -> None:
    """Add files, folders or another Neo4j to the graph. That one's password is MEDKG_REMOTE_PASSWORD."""
    from medkg.workspace.remote import Remote

    columns = pairs(column, "--column")
    with session.workspace() as workspace:
        report = workspace.load(
            *paths, source=source, format=format, label=label, encoding=encoding, columns=columns,
            replace=replace, dry_run=dry_run, remote=Remote(remote_username, database=remote_database),
        )  # fmt: skip
    session.show(report, print_report)


def unload(session: Session, source: str, dry_run: DryRun = False) -> None:
    """Remove what only one source gave."""
    with session.workspace() as workspace:
        session.show(workspace.unload(source, dry_run=dry_run), print_report)


def copy(
    session: Session,
    to: Annotated[str, Option(help="The URI of an empty Neo4j, or `embedded` for the workspace's own store.")],
    remote_username: RemoteUsername = None,
    remote_database: RemoteDatabase = None,
) -> None:
    """Copy the whole graph to another store. That one's password is MEDKG_REMOTE_PASSWORD."""
    from medkg.workspace.remote import Remote

    with session.workspace() as workspace:
        report = workspace.copy(to, remote=Remote(remote_username, database=remote_database))
    session.show(report, _print_copy)


def stats(session: Session) -> None:
    """Count nodes by label and edges by relation."""
    with session.workspace() as workspace:
        session.show(workspace.stats(), _print_stats)
        _warn_of_unfinished(workspace.unfinished())


def sources(session: Session) -> None:
    """List the loaded sources."""
    with session.workspace() as workspace:
        session.show(workspace.sources(), lambda counts: print_table(("source", "nodes"), counts.items()))
        _warn_of_unfinished(workspace.unfinished())


def cypher(
    session: Session,
    query: str,
    param: Annotated[list[str] | None, Option(help="NAME=TEXT, or NAME:=JSON, for $NAME; may be repeated.")] = None,
    write: Annotated[bool, Option("--write", help="Allow the query to change the graph.")] = False,
) -> None:
    """Run a Cypher query, read-only unless --write."""
    try:
        given = pairs(param, "--param").items()
        parameters = {key.rstrip(":"): json.loads(value) if key.endswith(":") else value for key, value in given}
    except json.JSONDecodeError as error:
        raise InputError(f"--param: {error.doc!r} is not JSON") from None
    with session.workspace() as workspace:
        session.show(workspace.cypher(query, parameters, write=write), _print_rows)


def snapshot(session: Session, file: Path) -> None:
    """Write the graph to one Parquet file, to train on a machine with no database."""
    with session.workspace() as workspace:
        workspace.snapshot().save(file)
    session.show({"files": [str(file)]}, lambda _: say(f"Wrote {file}"))


def _warn_of_unfinished(sources: list[str]) -> None:
    from medkg.graph.catalog import unfinished_note

    if sources:
        say(f"warning: {unfinished_note(sources)}", file=sys.stderr)


def _print_stats(counts: "Stats") -> None:
    print_table(("label", "nodes"), [*counts.nodes.items(), ("all", sum(counts.nodes.values()))])
    say()
    print_table(("relation", "edges"), [*counts.edges.items(), ("all", sum(counts.edges.values()))])


def _print_copy(report: "CopyReport") -> None:
    say(f"Copied {report.nodes:,} nodes and {report.edges:,} edges.")
    for index in report.left_out:
        say(f"Not copied, so make it again if you need it: {index}")


def _print_rows(rows: list[dict[str, Any]]) -> None:
    if rows:
        cells = ([v if isinstance(v, str) else json.dumps(v, ensure_ascii=False) for v in row.values()] for row in rows)
        print_table(list(rows[0]), cells)
    say(f"({len(rows):,} {'row' if len(rows) == 1 else 'rows'})")


def print_report(report: "LoadReport") -> None:
    for source, formats in report.sources.items():
        say(f"Source {source}" + (f": {', '.join(formats)}" if formats else ""))
    columns = [asdict(counts) for counts in (report.added, report.merged, report.removed)]
    rows = [(kind, *(counts[kind] for counts in columns)) for kind in columns[0]]
    print_table(("", "added", "merged", "removed"), [row for row in rows if any(row[1:])] or rows[:2])
    for skipped in report.skipped:
        say(f"Skipped {skipped.count:,} ({skipped.what}): {skipped.reason}\n    such as {skipped.examples[0]}")
    if report.dry_run:
        say("This was a dry run: nothing was changed.")
