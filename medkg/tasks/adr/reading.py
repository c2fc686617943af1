"""Files of posts: any table with a column of text, the ADE corpus's two files, or one post a line."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from medkg.errors import InputError
from medkg.files.streaming import Record, Rows
from medkg.tasks.social.corpus import rows_or_lines
from medkg.tasks.social.labelled import AUTHOR_HEADERS, LABEL_HEADERS, TEXT_HEADERS, parse_label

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
        rows = Rows(path, _COLUMNS, ["text", "label"] if labels else ["text"], columns, encoding)
        for record in _ade(rows, distinct=bool(labels)) or (rows if labels else rows_or_lines(rows)):
            text, label = record.text("text"), None
            if text.strip() and (labels or (labels is None and "label" in record.fields)):
                try:
                    label = parse_label(record.text("label"))
                except InputError as error:
                    raise rows.error(record.line, str(error)) from None
            yield Row(
                text, label, record.text("author").strip() or None, record.text("id").strip() or None, record.line
            )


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


def _ade(rows: Rows, *, distinct: bool) -> Iterator[Record] | None:
    """DRUG-AE.rel has a row for each relation, so a sentence may stand several times."""
    first = next(filter(str.strip, rows.lines()), "").strip() if rows.is_text else ""
    if (layout := next((layout for layout in _ADE_ROWS if layout[0].fullmatch(first)), None)) is None:
        return None

    def records() -> Iterator[Record]:
        met: set[str] = set()
        for number, line in enumerate(rows.lines(), 1):
            if found := layout[0].fullmatch(line.strip()):
                if found[2] not in met:
                    yield Record(number, {"id": found[1], "text": found[2], "label": layout[1]})
                met.update([found[2]] if distinct else [])
            elif line.strip():
                raise rows.error(number, "not a row of the ADE corpus, as the first is")

    return records()
