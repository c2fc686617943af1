"""The `fetch` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from medkg.cli.context import Session
from medkg.cli.graph import print_report
from medkg.cli.output import say

if TYPE_CHECKING:
    from medkg.loaders.public import PublicSet
    from medkg.workspace.fetching import Fetched


def fetch(
    session: Session,
    names: Annotated[list[str] | None, Argument(help="With none, the sets are listed.")] = None,
    data: Annotated[Path | None, Option(help="Where files are kept. [MEDKG_DATA, or the workspace's data]")] = None,
    mirror: Annotated[str | None, Option(help="An address in place of GitHub's raw host. [MEDKG_MIRROR]")] = None,
) -> None:
    """Download public data, and load it or say how to train on it."""
    from medkg.workspace import Workspace

    if not names:
        session.show(Workspace.catalogue(), _print_catalogue)
        return
    with session.workspace() as workspace:
        session.show(workspace.fetch(*names, data=data, mirror=mirror), _print_fetched)


def _print_catalogue(sets: list["PublicSet"]) -> None:
    for public in sets:
        say(f"{public.notice()}\n")
    say("Download any of them with: medkg fetch NAME...")


def _print_fetched(results: list["Fetched"]) -> None:
    for fetched in results:
        say(f"\n{fetched.name} is in {fetched.folder}")
        if fetched.loaded:
            print_report(fetched.loaded)
        if fetched.commands:
            say("\n  ".join(["Use it with:", *fetched.commands]))
