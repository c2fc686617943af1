"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Device = Annotated[str | None, Option(help="cpu, cuda, cuda:1... [a GPU if there is one]")]
SnapshotFile = Annotated[Path | None, Option(help="Read the graph from a file that `medkg snapshot` wrote.")]
Top = Annotated[int, Option(min=1, help="How many to show.")]
Columns = Annotated[list[str] | None, Option(help="FIELD=HEADER, where a column has an unusual header.")]
Encoding = Annotated[str | None, Option(help="The text encoding. [from the content]")]
