"""Finding the graph's nodes in running text."""

from dataclasses import dataclass
from importlib import resources

from ahocorasick_rs import AhoCorasick, Implementation

from medkg.errors import InputError
from medkg.graph.bulk import collector_paused
from medkg.graph.lexicon import Lexicon, Sense
from medkg.graph.snapshot import Snapshot
from medkg.text.folding import fold, has_chinese, origins
from medkg.text.negation import negated_spans
from medkg.text.words import inside_latin_word, word_boundaries

MAX_TEXT_CHARACTERS = 100_000
_EVERYDAY_WORDS = frozenset(resources.files(__package__).joinpath("everyday-words.txt").read_text("utf-8").split())


@dataclass(frozen=True)
class Candidate:
    label: str
    name: str


@dataclass(frozen=True)
class Mention:
    text: str
    start: int
    end: int
    label: str | None
    name: str | None
    """Null, like `label`, when the text is an alias of several nodes."""
    negated: bool
    candidates: list[Candidate]
    """Every node that the text may stand for, best first."""


class Linker:
    @collector_paused()
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.lexicon = Lexicon(snapshot)
        self._matcher = AhoCorasick(self.lexicon.spellings(), implementation=Implementation.NoncontiguousNFA)

    def link(self, text: str) -> list[Mention]:
        """Mentions in order of position. Where names overlap, the longest wins, then the leftmost."""
        check_text(text, MAX_TEXT_CHARACTERS)
        folded, offsets = fold(text), origins(text)
        matches = [(start, end) for _, start, end in self._matcher.find_matches_as_indexes(folded, overlapping=True)]
        boundaries = word_boundaries(folded) if matches else set()
        taken = bytearray(len(folded))
        found: dict[tuple[int, int], Sense] = {}
        for start, end in sorted(matches, key=lambda span: (span[0] - span[1], span[0])):
            if any(taken[start:end]) or not _stands_alone(folded, start, end, boundaries):
                continue
            written = text[offsets[start] : offsets[end - 1] + 1]
            if (sense := self.lexicon.look_up(written)) and not _is_junk(written, sense):
                found[start, end] = sense
                taken[start:end] = b"\1" * (end - start)
        spans = sorted(found)
        return [
            self._mention(text, offsets[start], offsets[end - 1] + 1, found[start, end], negated)
            for (start, end), negated in zip(spans, negated_spans(folded, spans), strict=True)
        ]

    def _mention(self, text: str, start: int, end: int, sense: Sense, negated: bool) -> Mention:
        candidates = [Candidate(*self.snapshot.keys[node]) for node in sense.nodes]
        label, name = (None, None) if sense.ambiguous else self.snapshot.keys[sense.nodes[0]]
        return Mention(text[start:end], start, end, label, name, negated, candidates)


def check_text(text: str, limit: int) -> None:
    if len(text) > limit:
        raise InputError(f"the text has {len(text):,} characters, and the limit is {limit:,}")
    if text != text.encode(errors="replace").decode():
        raise InputError("the text is not valid Unicode; check the encoding that it was sent in")


def _stands_alone(folded: str, start: int, end: int, boundaries: set[int]) -> bool:
    """Whether a match is a word of the text. The shorter it is, the likelier it is a piece of another word."""
    if inside_latin_word(folded, start) or inside_latin_word(folded, end):
        return False
    aligned = (start in boundaries) + (end in boundaries)
    return aligned >= {1: 2, 2: 1}.get(end - start, 0)


def _is_junk(written: str, sense: Sense) -> bool:
    """Lexicon entries that are far more often something else: single characters, numbers and everyday words."""
    folded = fold(written)
    if len(folded) == 1:
        return sense.is_alias or not has_chinese(folded)
    return not any(map(str.isalpha, folded)) or (folded in _EVERYDAY_WORDS and not written.isupper())
