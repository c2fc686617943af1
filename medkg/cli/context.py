"""The options that every command takes, before or after its name, and the workspace that they select."""

import functools
import importlib
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from medkg.cli.output import Bars, print_json

if TYPE_CHECKING:
    from medkg.workspace import Workspace


T = TypeVar("T")


@dataclass
class Session:
    bars: Bars
    home: Path | None = None
    graph: str | None = None
    database: str | None = None
    username: str | None = None
    json: bool = False

    def opening(self) -> Callable[..., "Workspace"]:
        """Opens the workspace, in this process or another."""
        from medkg.workspace import Workspace

        return functools.partial(Workspace, self.home, self.graph, database=self.database, username=self.username)

    @contextmanager
    def workspace(self) -> Iterator["Workspace"]:
        with self.opening()(progress=self.bars) as opened:
            if opened.uri:
                _import_driver_alone()
            yield opened

    def show(self, result: T, for_people: Callable[[T], None]) -> None:
        self.bars.stop()
        (print_json if self.json else for_people)(result)


def common_options(
    context: typer.Context,
    home: Annotated[Path | None, typer.Option(help="The workspace folder. [MEDKG_HOME, or ./.medkg]")] = None,
    graph: Annotated[str | None, typer.Option(help="A Neo4j URI. [MEDKG_GRAPH, or the embedded store]")] = None,
    database: Annotated[str | None, typer.Option(help="The Neo4j database. [NEO4J_DATABASE]")] = None,
    username: Annotated[str | None, typer.Option(help="The Neo4j user. [NEO4J_USERNAME]")] = None,
    json: Annotated[bool, typer.Option("--json", help="Print only JSON.")] = False,
) -> None:
    given = {"home": home, "graph": graph, "database": database, "username": username, "json": json or None}
    context.ensure_object(dict).update({key: value for key, value in given.items() if value is not None})


def with_session(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the common options, and hand them to it as its first argument, a `Session`."""
    context, *common = inspect.signature(common_options).parameters.values()
    own = list(inspect.signature(command).parameters.values())[1:]

    @functools.wraps(command, assigned=("__name__", "__doc__"))
    def run(context: typer.Context, **arguments: Any) -> None:
        common_options(context, **{option.name: arguments.pop(option.name) for option in common})
        session = Session(Bars(), **context.obj)
        try:
            # `load` takes its paths as text, since some are URIs, and those must stay as the system spelt them.
            command(session, **{key: value if key == "paths" else _decoded(value) for key, value in arguments.items()})
        finally:
            session.bars.stop()

    run.__signature__ = inspect.Signature([context, *own, *common])  # type: ignore[attr-defined]
    return run


def pairs(items: list[str] | None, option: str) -> dict[str, str]:
    """Repeated `KEY=VALUE` options."""
    if any("=" not in item for item in items or ()):
        raise typer.BadParameter("write it as KEY=VALUE", param_hint=option)
    return {key: value for key, _, value in (item.partition("=") for item in items or ())}


def _import_driver_alone() -> None:
    """The Neo4j driver imports data-frame libraries if it finds them: a second a command, for nothing that we use."""
    hidden = [name for name in ("pandas", "pyarrow") if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        importlib.import_module("neo4j")
    finally:
        for name in hidden:
            del sys.modules[name]


def _decoded(value: Any) -> Any:
    """Text that an ASCII locale left as raw bytes, read as UTF-8."""
    if isinstance(value, list):
        return list(map(_decoded, value))
    return value.encode(errors="surrogateescape").decode(errors="surrogateescape") if isinstance(value, str) else value
