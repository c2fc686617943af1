"""Files of questions with their answers, or with candidates to rank."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from medkg.errors import InputError
from medkg.files.cells import list_in, tidy, to_cell
from medkg.files.source import Source
from medkg.files.tables import Entry, Table, read_table
from medkg.graph.linker import check_text
from medkg.graph.snapshot import Ids
from medkg.text.truth import yes_or_no

MAX_QUESTION_CHARACTERS = 2000
MAX_ANSWER_CHARACTERS = 20_000
MAX_CANDIDATES = 1000
_QUESTION = {
    "question": ["questions", "ask", "query", "q", "问题", "提问", "问", "问题描述", "title", "标题"],
    "title": ["标题"],
}
_PAIR = _QUESTION | {
    "answer": ["answers", "reply", "response", "a", "答案", "回答", "回复", "答", "医生回答"],
    "label": ["correct", "is correct", "relevant", "标签", "是否正确"],
    "negatives": [],
}
_LEAST_DEV, _MOST_HELD_OUT = 5, 1000
_NO_TEXT = ("", "无")


class Pair(NamedTuple):
    question: str
    answer: str


@dataclass
class Pairs:
    pairs: list[Pair] = field(default_factory=list)
    negatives: list[list[int]] = field(default_factory=list)
    """For each pair, the positions in `pairs` of the wrong answers that the file names for it."""
    skipped: dict[str, int] = field(default_factory=dict)
    """Rows left out, by reason."""


def read_pairs(path: Path, columns: Mapping[str, str] | None = None, encoding: str | None = None) -> Pairs:
    """The right pairs of a table. A title is put before its question."""
    table, read = read_table(Source(path, encoding), _PAIR, ["question", "answer"], columns), Pairs()
    positions: dict[Pair, int] = {}
    position_of_row: dict[int, int] = {}
    entries = list(table.entries())
    for row, entry in enumerate(entries):
        pair = Pair(_question(table, entry), _text(table, entry, "answer"))
        if not (reason := _fault(pair, table, entry)):
            reason = "repeated" if pair in positions else ""
            position_of_row[row] = positions.setdefault(pair, len(positions))
        if reason:
            read.skipped[reason] = read.skipped.get(reason, 0) + 1
        else:
            read.pairs.append(pair)
            read.negatives.append(_row_numbers(table, entry, len(entries)))
    if not read.pairs:
        raise InputError(f"{path}: no usable rows ({', '.join(f'{n:,} {why}' for why, n in read.skipped.items())})")
    read.negatives = [[position_of_row[row] for row in rows if row in position_of_row] for rows in read.negatives]
    return read


def read_candidates(
    path: Path, columns: Mapping[str, str] | None = None, encoding: str | None = None
) -> Iterator[tuple[str, list[str]]]:
    """Each row's question and candidates."""
    spellings = _QUESTION | {"candidates": ["answers", "options", "候选", "候选答案"]}
    table = read_table(Source(path, encoding), spellings, ["question", "candidates"], columns)
    for entry in table.entries():
        question, candidates = _question(table, entry), _listed(table, entry, "candidates")
        try:
            check_candidates(question, candidates)
        except InputError as error:
            raise table.error(entry.line, str(error)) from None
        yield question, candidates


def both_sides(pairs: Sequence[Pair]) -> list[str]:
    """All the questions, and then all the answers."""
    return [pair.question for pair in pairs] + [pair.answer for pair in pairs]


def numbered(texts: Iterable[str]) -> tuple[list[str], Ids]:
    """The distinct texts in the order of their first use, and the position of each given text among them."""
    numbers: dict[str, int] = {}
    positions = np.array([numbers.setdefault(text, len(numbers)) for text in texts], np.int64)
    return list(numbers), positions


def split_pairs(given: Pairs, dev: Pairs | None, seed: int) -> tuple[list[Pair], list[Pair]]:
    """Pairs to train on, and development pairs: `dev`, or else a tenth. No question is on both sides."""
    questions = list(dict.fromkeys(pair.question for pair in given.pairs))
    count = min(max(len(questions) // 10, _LEAST_DEV), _MOST_HELD_OUT)
    drawn = {questions[at] for at in np.random.default_rng(seed).permutation(len(questions))[:count]}
    held = dev.pairs if dev else [pair for pair in given.pairs if pair.question in drawn]
    unseen = {pair.question for pair in held}
    train = [pair for pair in given.pairs if pair.question not in unseen]
    if min(len(train), len(unseen)) < _LEAST_DEV:
        raise InputError(
            f"too few pairs: {len(train):,} to train on, and {len(unseen):,} other questions to calibrate on; "
            f"each must be {_LEAST_DEV} or more"
        )
    return train, held


def random_lists(pairs: Sequence[Pair], size: int, seed: int, named: Sequence[Sequence[int]] = ()) -> Ids:
    """[pairs, up to `size`]: each pair's own row, then rows of wrong answers, `named` ones before random ones."""
    generator, lists = np.random.default_rng(seed), []
    right: dict[str, set[str]] = {}
    for question, answer in pairs:
        right.setdefault(question, set()).add(answer)
    for row, pair in enumerate(pairs):
        drawn = generator.choice(len(pairs), min(len(pairs), 3 * size), replace=False).tolist()
        others = dict.fromkeys([*(named[row] if named else ()), *drawn])
        lists.append([row, *(other for other in others if pairs[other].answer not in right[pair.question])][:size])
    if (shortest := min(map(len, lists))) < 2:
        raise InputError("the pairs are too alike: each question needs an answer of another pair that is wrong for it")
    return np.array([rows[:shortest] for rows in lists])


def check_question(question: str) -> None:
    if not question.strip():
        raise InputError("the question is empty")
    check_text(question, MAX_QUESTION_CHARACTERS)


def check_candidates(question: str, candidates: Sequence[str]) -> None:
    check_question(question)
    if len(candidates) > MAX_CANDIDATES:
        raise InputError(f"there are {len(candidates):,} candidates, and the limit is {MAX_CANDIDATES:,}")
    for candidate in candidates:
        check_text(candidate, MAX_ANSWER_CHARACTERS)


def _text(table: Table, entry: Entry, name: str) -> str:
    return tidy(table.text(entry, name)).strip()


def _question(table: Table, entry: Entry) -> str:
    title, body = _text(table, entry, "title"), _text(table, entry, "question")
    return title if body in _NO_TEXT else body if title in body else f"{title} {body}"


def _fault(pair: Pair, table: Table, entry: Entry) -> str:
    """Why a row is no right pair, if it is none."""
    if not pair.question or not pair.answer:
        return "without a question or an answer"
    if len(pair.question) > MAX_QUESTION_CHARACTERS or len(pair.answer) > MAX_ANSWER_CHARACTERS:
        return f"over {MAX_QUESTION_CHARACTERS:,} characters in the question or {MAX_ANSWER_CHARACTERS:,} in the answer"
    if "label" not in table.fields:
        return ""
    if (right := yes_or_no(label := _text(table, entry, "label"))) is None:
        cause = f"the label must be 1 or 0, or yes or no, and is {repr(label[:40]) if label else 'empty'}"
        raise table.error(entry.line, f"{cause}; if the column means something else, pass --column label=")
    return "" if right else "labelled as wrong"


def _listed(table: Table, entry: Entry, name: str) -> list[str]:
    """A list, or a cell that holds one."""
    if (items := list_in(entry.fields.get(name))) is not None:
        return list(to_cell(items, blanks=True))
    if not _text(table, entry, name):
        return []
    raise table.error(entry.line, f'{name} must be a list, such as ["first", "second"]')


def _row_numbers(table: Table, entry: Entry, count: int) -> list[int]:
    rows = _listed(table, entry, "negatives")
    if not all(row.isdecimal() and int(row) < count for row in rows):
        raise table.error(entry.line, "negatives must be row numbers of this file, from 0")
    return list(map(int, rows))
