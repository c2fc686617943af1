"""A figure that is written whole, in a font that has its letters."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from medkg.errors import InputError
from medkg.files.atomic import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CHART_SUFFIXES = (".png", ".svg", ".pdf")


def check_suffix(path: Path | None, suffixes: tuple[str, ...]) -> None:
    """Called before the work, so that a slip in a name does not cost its result."""
    if path is not None and path.suffix.lower() not in suffixes:
        raise InputError(f"cannot write {path.name}: end it in {', '.join(suffixes)}")


@contextmanager
def chart(path: Path, inches: tuple[float, float], text: str) -> Iterator["Figure"]:
    """`text` holds the users' words that the chart will show. None of it is read as mathematics."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    from medkg.learning.fonts import families_for

    check_suffix(path, CHART_SUFFIXES)
    with rc_context({"font.family": families_for(text), "text.parse_math": False}):
        figure = Figure(figsize=inches, dpi=130, layout="constrained")
        yield figure
        with replacing(path) as draft:
            figure.savefig(draft, format=path.suffix[1:].lower())
