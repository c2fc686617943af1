"""Drug-effect pairs that are reported more often than their drug and their effect would suggest."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from medkg.learning.metrics import Estimate
from medkg.tasks.adr.prediction import why_not_scored
from medkg.tasks.adr.reading import Row
from medkg.tasks.social.concepts import Concepts
from medkg.tasks.social.labelled import fingerprint, person
from medkg.tasks.social.posts import Pair, Status
from medkg.text.english import own_words

LEAST_CASES = 3
GROUPS = {
    "not listed": "Not listed for the drug",
    "no label data": "No label data for the drug",
    "listed": "Listed side effects",
    "indication": "What the drug is given for",
}
NOTICE = "A signal is a question for a pharmacovigilance expert. It shows neither cause nor how often an effect occurs."
_EXAMPLES = 3
_Z = 1.959964


@dataclass(frozen=True)
class Example:
    line: int | None
    text: str


@dataclass(frozen=True)
class Signal:
    drug: str
    effect: str
    status: Status
    indication: bool
    cases: int
    table: tuple[int, int, int, int]
    """Cases with the pair; with the drug but not the pair; with the effect but not the drug; with neither."""
    prr: Estimate | None
    ror: Estimate | None
    """Null, like `prr`, when every case has this drug, so that there is nothing to compare with."""
    corrected: bool
    """Whether a half was added to each cell, since one was empty."""
    signal: bool
    """Whether PRR is at least 2, with its interval above 1."""
    examples: list[Example]

    @property
    def group(self) -> str:
        return "indication" if self.indication and self.status != "listed" else self.status


@dataclass(frozen=True)
class Signals:
    unlisted: list[Signal]
    """Pairs that the drug's label does not have, as a side effect or as an indication."""
    pairs: list[Signal]
    """Every pair with enough cases, the unlisted first."""
    rows: int
    cases: int
    """Authors, where they are known, and otherwise posts."""
    reports: str
    """What chose the posts that report a reaction: model, labels or all."""
    left_out: dict[str, int]
    notice: str = NOTICE


def ratios(a: float, b: float, c: float, d: float) -> tuple[Estimate, Estimate]:
    """PRR and ROR of a 2×2 table, with 95% intervals."""
    if 0 in (a, b, c, d):
        a, b, c, d = a + 0.5, b + 0.5, c + 0.5, d + 0.5
    return (
        _on_log_scale(a / (a + b) / (c / (c + d)), 1 / a - 1 / (a + b) + 1 / c - 1 / (c + d)),
        _on_log_scale(a * d / (b * c), 1 / a + 1 / b + 1 / c + 1 / d),
    )


def _on_log_scale(ratio: float, variance: float) -> Estimate:
    factor = math.exp(_Z * math.sqrt(variance))
    return Estimate(ratio, ratio / factor, ratio * factor)


@dataclass
class _Reported:
    pair: Pair
    cases: set[int] = field(default_factory=set)
    examples: list[Example] = field(default_factory=list)


class Tally:
    """Holds a number for each case and a few examples for each pair, and no other text."""

    def __init__(self, concepts: Concepts) -> None:
        self._concepts, self._rows, self.left_out = concepts, 0, Counter[str]()
        self._met: set[int] = set()
        self._pairs: dict[tuple[str, str], _Reported] = {}
        self._drugs: dict[str, set[int]] = defaultdict(set)
        self._effects: dict[str, set[int]] = defaultdict(set)

    def candidates(self, rows: Iterable[Row]) -> Iterator[tuple[Row, list[Pair]]]:
        """The posts that could be cases, so that a model need judge no others."""
        for row in rows:
            self._rows += 1
            if why_not_scored(row.text):
                self.left_out["empty, too long or not in English"] += 1
            elif row.label == 0:
                self.left_out["no adverse reaction"] += 1
            elif (key := _wording(row.text)) in self._met:
                self.left_out["repeats an earlier post"] += 1
            elif pairs := self._pairs_of(row):
                self._met.add(key)
                yield row, pairs

    def add(self, row: Row, pairs: list[Pair]) -> None:
        case = fingerprint("author", person(row.author)) if row.author else _wording(row.text)
        for pair in pairs:
            reported = self._pairs.setdefault((pair.drug, pair.effect), _Reported(pair))
            if case not in reported.cases and len(reported.examples) < _EXAMPLES:
                reported.examples.append(Example(row.line, row.text))
            for cases in (reported.cases, self._drugs[pair.drug], self._effects[pair.effect]):
                cases.add(case)

    def result(self, reports: str, least_cases: int) -> Signals:
        total = len(set().union(*self._drugs.values()))
        found = [self._signal(pair, total) for pair in self._pairs.values() if len(pair.cases) >= least_cases]
        found.sort(
            key=lambda s: (list(GROUPS).index(s.group), -(s.prr.low if s.prr else 0), -s.cases, s.drug, s.effect)
        )
        unlisted = [signal for signal in found if signal.group == "not listed"]
        return Signals(unlisted, found, self._rows, total, reports, dict(self.left_out))

    def _pairs_of(self, row: Row) -> list[Pair]:
        post = self._concepts.read(row.text)
        taken = {drug.title for drug in post.drugs if not drug.negated}
        if not (pairs := [pair for pair in post.pairs if pair.drug in taken]):
            self.left_out["negated" if post.drugs and post.effects else "names no known drug, or no known effect"] += 1
        return pairs

    def _signal(self, reported: _Reported, total: int) -> Signal:
        pair = reported.pair
        with_drug = self._drugs[pair.drug]
        a, c = len(reported.cases), len(self._effects[pair.effect] - with_drug)
        table = a, len(with_drug) - a, c, total - len(with_drug) - c
        prr, ror = ratios(*table) if len(with_drug) < total else (None, None)
        stands_out = prr is not None and prr.value >= 2 and prr.low > 1
        corrected = prr is not None and 0 in table
        about = pair.drug, pair.effect, pair.status, pair.indication
        return Signal(*about, a, table, prr, ror, corrected, stands_out, reported.examples)


def _wording(text: str) -> int:
    """The same for a post and its reposts."""
    words = re.findall(r"[^\W_]+", own_words(text))
    return fingerprint(words[1:] if words[:1] == ["rt"] else words)
