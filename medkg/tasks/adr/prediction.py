"""Judging posts, any number of them, in order."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from medkg.errors import InputError
from medkg.graph.linker import check_text
from medkg.tasks.adr.reading import Row
from medkg.tasks.adr.settings import Settings
from medkg.tasks.social.concepts import Concepts
from medkg.tasks.social.posts import MAX_POST_CHARACTERS, Pair, Post, Term
from medkg.tasks.social.trained import Trained
from medkg.text.english import why_not_english

_ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class Prediction:
    label: int | None
    """1 if the post reports an adverse reaction. Null, like `probability`, if it was not scored."""
    probability: float | None
    drugs: list[Term]
    effects: list[Term]
    pairs: list[Pair]
    reason: str | None
    """Why it was not scored."""
    line: int | None
    id: str | None


def why_not_scored(text: str) -> str | None:
    try:
        check_text(text, MAX_POST_CHARACTERS)
    except InputError as error:
        return str(error)
    return why_not_english(text)


def predict(trained: Trained[Settings], concepts: Concepts, rows: Iterable[Row]) -> Iterator[tuple[Row, Prediction]]:
    rows = iter(rows)
    while chunk := list(islice(rows, _ROWS_AT_ONCE)):
        reasons = [why_not_scored(row.text) for row in chunk]
        posts = [
            Post("", [], [], []) if why else concepts.read(row.text) for row, why in zip(chunk, reasons, strict=True)
        ]
        found = iter(trained.probabilities([post for post in posts if post.text]).tolist())
        for row, post, reason in zip(chunk, posts, reasons, strict=True):
            probability = None if reason else round(next(found), 4)
            label = None if probability is None else int(probability >= trained.calibration.threshold)
            yield row, Prediction(label, probability, post.drugs, post.effects, post.pairs, reason, row.line, row.id)
