"""Text without labels: a column of a table, or a file of one post a line."""

import re
from collections.abc import Iterator
from pathlib import Path

from medkg.files.documents import Document, Row, is_text
from medkg.files.headers import Columns, Spellings, match_header
from medkg.files.json_text import is_json
from medkg.files.source import Source
from medkg.files.tables import MAX_TITLE_ROWS, Table, read_table
from medkg.tasks.social.labelled import TEXT_HEADERS


def read_corpus(path: Path) -> Iterator[str]:
    return (entry.text("text") for entry in table_or_lines(Source(path), {"text": TEXT_HEADERS}).entries())


def table_or_lines(source: Source, spellings: Spellings, columns: Columns | None = None) -> Table:
    """Only a .txt file with no tabs is taken for bare posts; a table with an unknown header must not be."""
    if columns or not _is_bare(source, spellings):
        return read_table(source, spellings, ["text"], columns, any_size=True)

    def lines() -> Iterator[Row]:
        return (Row(at, [line.rstrip("\r\n")]) for at, line in enumerate(source.lines(), 1))

    document = Document(str(source.path), "line", lines, verbatim=True)
    return Table(document, 0, {"text": 0}, required=["text"], prose=True)


def _is_bare(source: Source, spellings: Spellings) -> bool:
    if ".txt" not in map(str.lower, source.path.suffixes) or not is_text(source) or is_json(source):
        return False
    # A post may hold a word such as "tweet" between commas, but a header is the first line or names more.
    lines = source.sample.strip().splitlines()[:MAX_TITLE_ROWS]
    named = [match_header(re.split("[,;|，]", line), spellings, None) for line in lines]
    headed = any(
        "text" in fields and (len(fields) > 1 or not (at or ", " in lines[0])) for at, fields in enumerate(named)
    )
    return bool(lines) and not headed and not any("\t" in block for block in source.blocks())
