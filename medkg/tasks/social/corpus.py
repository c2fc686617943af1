"""Text without labels: a column of a table, or a file of one post a line."""

from collections.abc import Iterator
from pathlib import Path

from medkg.files.documents import Document, Row, is_text
from medkg.files.headers import Columns, Spellings
from medkg.files.source import Source
from medkg.files.tables import NoHeaderError, Table, read_table
from medkg.tasks.social.labelled import TEXT_HEADERS


def read_corpus(path: Path) -> Iterator[str]:
    return (entry.text("text") for entry in table_or_lines(Source(path), {"text": TEXT_HEADERS}).entries())


def table_or_lines(source: Source, spellings: Spellings, columns: Columns | None = None) -> Table:
    """Only a .txt file with no tabs is taken for bare posts; a table with an unknown header must not be."""
    try:
        return read_table(source, spellings, ["text"], columns, any_size=True)
    except NoHeaderError:
        bare = ".txt" in map(str.lower, source.path.suffixes) and is_text(source) and not columns
        if not bare or not source.sample.strip() or any("\t" in block for block in source.blocks()):
            raise

    def lines() -> Iterator[Row]:
        return (Row(at, [line.rstrip("\r\n")]) for at, line in enumerate(source.lines(), 1))

    document = Document(str(source.path), "line", lines, verbatim=True)
    return Table(document, 0, {"text": 0}, required=["text"], prose=True)
