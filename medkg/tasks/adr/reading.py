"""Files of posts: any table with a column of text, the ADE corpus's two files, or one post a line."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from medkg.errors import InputError
from medkg.files import cells
from medkg.files.documents import Document, is_text
from medkg.files.source import LineError, Source
from medkg.files.tables import Table, read_table
from medkg.tasks.social.corpus import table_or_lines
from medkg.tasks.social.labelled import AUTHOR_HEADERS, LABEL_HEADERS, TEXT_HEADERS, parse_label
from medkg.text.numbers import check_id

_COLUMNS = {
    "text": TEXT_HEADERS,
    "label": ["adr", "ade", "is adr", "has adr", *LABEL_HEADERS, "不良反应", "是否不良反应"],
    "id": ["tweet id", "post id", "编号"],
    "author": ["user", *AUTHOR_HEADERS],
}
_ADE_ROWS = (
    (re.compile(r"(\d+) NEG (.*)"), "0"),
    (re.compile(r"(\d+)\|(.*)\|[^|]*\|\d+\|\d+\|[^|]*\|\d+\|\d+"), "1"),
)
_TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".rel", ".json", ".jsonl", ".parquet", ".xlsx", ".xls", ".ods", ".gz"}


@dataclass(frozen=True)
class Row:
    text: str
    label: int | None = None
    author: str | None = None
    id: str | None = None
    line: int | None = None


def read_posts(
    paths: Sequence[Path], columns: Mapping[str, str] | None, encoding: str | None, *, labels: bool | None
) -> Iterator[Row]:
    """Labels are required, ignored or, for None, read if the file has them. A folder stands for the tables in it."""
    for path in [file for given in paths for file in _files(given)]:
        source = Source(path, encoding)
        table = _ade(source, distinct=bool(labels)) or (
            read_table(source, _COLUMNS, ["text", "label"], columns, any_size=True)
            if labels
            else table_or_lines(source, _COLUMNS, columns)
        )
        for entry in table.entries():
            text = table.text(entry, "text")
            labelled = text.strip() and (labels or (labels is None and "label" in entry.fields))
            try:
                label = parse_label(entry.text("label")) if labelled else None
                author = check_id(entry.text("author").strip())
            except InputError as error:
                raise table.error(entry.line, str(error)) from None
            yield Row(text, label, author or None, entry.text("id").strip() or None, entry.line)


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = [file for file in sorted(path.iterdir()) if file.suffix.lower() in _TABLE_SUFFIXES]
    files = [file for file in files if not file.name.lower().startswith((".", "readme", "licen"))]
    if held := [file.name for file in files if re.search(r"(?<![a-z])test(?![a-z])", file.stem.lower())]:
        raise InputError(f"{path}: holds {held[0]}, which must not be mixed with the rest; name the files one by one")
    if not files:
        raise InputError(f"{path}: no tables in this folder")
    return files


def _ade(source: Source, *, distinct: bool) -> Table | None:
    """DRUG-AE.rel has a row for each relation, so a sentence may stand several times."""
    first = next(iter(source.sample.strip().splitlines()), "").strip() if is_text(source) else ""
    if (layout := next((layout for layout in _ADE_ROWS if layout[0].fullmatch(first)), None)) is None:
        return None

    def rows() -> Iterator[cells.Row]:
        met: set[str] = set()
        for number, line in enumerate(source.lines(), 1):
            if found := layout[0].fullmatch(line.strip()):
                if found[2] not in met:
                    yield cells.Row(number, [found[1], found[2], layout[1]])
                met.update([found[2]] if distinct else [])
            elif line.strip():
                raise LineError(source.path, number, "not a row of the ADE corpus, as the first is")

    return Table(Document(str(source.path), "line", rows, verbatim=True), 0, {"id": 0, "text": 1, "label": 2})
