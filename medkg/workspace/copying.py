"""Choosing the store that a graph is copied to."""

from contextlib import closing
from typing import TYPE_CHECKING

from medkg.errors import InputError
from medkg.graph import copying
from medkg.workspace.remote import Remote, is_uri

if TYPE_CHECKING:
    from medkg.workspace.workspace import Workspace

EMBEDDED = "embedded"


def copy(workspace: "Workspace", to: str, remote: Remote | None) -> copying.CopyReport:
    if is_uri(to):
        with (remote or Remote()).opened(to) as target:
            return copying.copy(workspace.store, target, workspace.progress, "copy to an empty database")
    if to != EMBEDDED:
        raise InputError(f"copy to a Neo4j URI such as bolt://localhost:7687, or to `{EMBEDDED}`")
    if not workspace.uri:
        raise InputError("the target is the source; name the Neo4j to copy from with --graph or MEDKG_GRAPH")

    from medkg.graph.embedded.store import EmbeddedStore

    with closing(EmbeddedStore(workspace.home.graph, workspace.progress)) as target:
        remedy = f"move the folder {workspace.home.graph} aside, or choose another workspace with --home"
        return copying.copy(workspace.store, target, workspace.progress, remedy)
