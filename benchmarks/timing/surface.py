"""Every command, Python call and route that the product has, under the names that rows use."""

import inspect
import tempfile

from typer.main import get_command

from medkg import Workspace
from medkg.api.app import create_app
from medkg.cli import app

_PARTS = ("embed", "qa", "herbs", "adr", "depression", "explore")
# They do no work of their own.
_PLUMBING = {"ws.close", "ws.changing"}


def surface() -> list[str]:
    names = []
    for name, command in get_command(app).commands.items():
        names += [f"medkg {name} {inner}".strip() for inner in getattr(command, "commands", [""])]
    with tempfile.TemporaryDirectory() as home, Workspace(home, "") as workspace:
        for prefix, owner in {"ws": workspace, **{f"ws.{part}": getattr(workspace, part) for part in _PARTS}}.items():
            methods = inspect.getmembers(type(owner), inspect.isfunction)
            names += [f"{prefix}.{name}" for name, _ in methods if not name.startswith("_")]
        paths = create_app(workspace, "token").openapi()["paths"]
    names += [f"{method.upper()} {path}" for path, methods in paths.items() for method in methods]
    return [name for name in names if name not in _PLUMBING]
