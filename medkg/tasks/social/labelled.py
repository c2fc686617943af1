"""Posts or timelines with yes-or-no labels: reading a label, and holding some out."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from medkg.errors import InputError
from medkg.learning.calibration import Labels
from medkg.text.truth import yes_or_no

Item = TypeVar("Item")
LABEL_HEADERS = ("class", "target", "y", "标签", "类别")
AUTHOR_HEADERS = ("user id", "author", "author id", "username", "screen name", "uid", "用户", "用户id", "作者")
TEXT_HEADERS = (
    "tweet", "tweet text", "full text", "post", "sentence", "sentences", "content", "body", "review", "comment",
    "message", "文本", "内容", "正文", "推文", "帖子", "句子",
)  # fmt: skip
_CLASSES = dict.fromkeys(["pos", "positive", "adr", "ade", "depressed", "depression", "有", "阳性"], True)
_CLASSES |= dict.fromkeys(["neg", "negative", "noadr", "noade", "control", "nondepressed", "无", "阴性"], False)
_LEAST_OF_EACH = 5


@dataclass(frozen=True)
class Labelled(Generic[Item]):
    items: list[Item]
    labels: Labels

    def take(self, rows: Iterable[int]) -> "Labelled[Item]":
        rows = list(rows)
        return Labelled([self.items[row] for row in rows], self.labels[rows])

    def hold_out(self, share: float, seed: int) -> tuple["Labelled[Item]", "Labelled[Item]"]:
        """The rest, and that share of each class."""
        generator, held = np.random.default_rng(seed), np.zeros(len(self.items), bool)
        for label in (0, 1):
            rows = generator.permutation(np.flatnonzero(self.labels == label))
            held[rows[: _count(share, len(rows))]] = True
        return self._divide(held)

    def hold_out_rarest(
        self, groups: Sequence[str | None], share: float, seed: int
    ) -> tuple["Labelled[Item]", "Labelled[Item]"]:
        """The same in whole groups, smallest first. Items of no group go by chance, as all do if groups are large."""
        generator, sizes = np.random.default_rng(seed), Counter(filter(None, groups))
        rarest = sorted(sizes, key=lambda group: (sizes[group], generator.random()))
        reached = dict(zip(rarest, np.cumsum([sizes[group] / sizes.total() for group in rarest]), strict=True))
        turns = np.array([reached[group] if group else generator.random() for group in groups])
        classes = [np.sort(turns[self.labels == label]) for label in (0, 1)]
        last = max(ordered[_count(share, len(ordered)) - 1] for ordered in classes)
        if any((ordered <= last).mean() > 2 * share for ordered in classes):
            return self.hold_out(share, seed)
        return self._divide(turns <= last)

    def __add__(self, other: "Labelled[Item]") -> "Labelled[Item]":
        return Labelled(self.items + other.items, np.concatenate([self.labels, other.labels]))

    def require(self, what: str, least: int = _LEAST_OF_EACH) -> None:
        positives = int(self.labels.sum())
        if min(positives, negatives := len(self.items) - positives) < least:
            raise InputError(
                f"{what}: {positives} are labelled 1 and {negatives} 0; at least {least} of each are needed"
            )

    def _divide(self, held: NDArray[np.bool_]) -> tuple["Labelled[Item]", "Labelled[Item]"]:
        return self.take(np.flatnonzero(~held)), self.take(np.flatnonzero(held))


def _count(share: float, rows: int) -> int:
    return max(2, round(share * rows))


def parse_label(written: str) -> int:
    label = _CLASSES.get(re.sub(r"[\W_]", "", written.lower()), yes_or_no(written))
    if label is None:
        found = repr(written[:40]) if written.strip() else "empty"
        raise InputError(f"the label must be 1 or 0, or yes or no, and is {found}")
    return int(label)


def person(name: str) -> str:
    """One spelling for a user's name, so that @Ann and ann are not taken for two people."""
    return unicodedata.normalize("NFKC", name).casefold().lstrip("@")


def fingerprint(*parts: object) -> int:
    """Tells whether a text was met before, without keeping it."""
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=8).digest(), signed=True)
