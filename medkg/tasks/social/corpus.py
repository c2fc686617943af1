"""Text without labels: a column of a table, or a file of one post a line."""

from collections.abc import Iterator
from pathlib import Path

from medkg.files.streaming import NoHeaderError, Record, Rows
from medkg.tasks.social.labelled import TEXT_HEADERS


def read_corpus(path: Path) -> Iterator[str]:
    return (record.text("text") for record in rows_or_lines(Rows(path, {"text": TEXT_HEADERS}, ["text"])))


def rows_or_lines(rows: Rows) -> Iterator[Record]:
    """Only a .txt file with no tabs is taken for bare posts; a table with an unknown header must not be."""
    try:
        yield from rows
    except NoHeaderError:
        bare = ".txt" in map(str.lower, rows.path.suffixes) and rows.is_text
        if not bare or not any(map(str.strip, rows.lines())) or any("\t" in line for line in rows.lines()):
            raise
        yield from (
            Record(at, {"text": line.rstrip("\r\n")}) for at, line in enumerate(rows.lines(), 1) if line.strip()
        )
