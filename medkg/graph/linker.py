"""Finding the graph's nodes in running text."""

from dataclasses import dataclass
from importlib import resources

from ahocorasick_rs import AhoCorasick, Implementation

from medkg.errors import InputError
from medkg.graph.bulk import collector_paused
from medkg.graph.lexicon import Lexicon, Sense
from medkg.graph.near_misses import NearMisses, sounded
from medkg.graph.schema import NodeKey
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
    """Every node that the text may stand for, best first. An everyday name need not be in the graph."""
    approximate: bool = False
    """Whether the text is a near miss of a name: misspelt, or with a word of degree inside."""


class Linker:
    @collector_paused()
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.lexicon = Lexicon(snapshot, everyday=True)
        self._spellings = self.lexicon.spellings()
        self._matcher = AhoCorasick(map(sounded, self._spellings), implementation=Implementation.NoncontiguousNFA)
        self._near_misses = NearMisses(self._spellings)

    def link(self, text: str) -> list[Mention]:
        """Mentions in order of position. Where names overlap, the longest wins, then an exact one, then the first."""
        check_text(text, MAX_TEXT_CHARACTERS)
        folded, offsets = fold(text), origins(text)
        boundaries = word_boundaries(folded)
        heard = self._matcher.find_matches_as_indexes(sounded(folded), overlapping=True)
        alike = [(start, end, self._spellings[at]) for at, start, end in heard]
        exact = ((start, end) for start, end, spelling in alike if folded.startswith(spelling, start))
        matches = [(start, end, "") for start, end in exact if _stands_alone(folded, start, end, boundaries)]
        matches += self._near_misses.find(folded, boundaries, alike)
        taken = bytearray(len(folded))
        found: dict[tuple[int, int], tuple[Sense, bool]] = {}
        for start, end, missed in sorted(matches, key=lambda match: (match[0] - match[1], bool(match[2]), match)):
            if any(taken[start:end]):
                continue
            written = missed or text[offsets[start] : offsets[end - 1] + 1]
            if (sense := self.lexicon.look_up(written)) and not _is_junk(written, sense):
                found[start, end] = sense, bool(missed)
                taken[start:end] = b"\1" * (end - start)
        spans = sorted(found)
        return [
            self._mention(text, offsets[start], offsets[end - 1] + 1, negated, *found[start, end])
            for (start, end), negated in zip(spans, negated_spans(folded, spans), strict=True)
        ]

    def nodes(self, mention: Mention) -> list[int]:
        """The snapshot's nodes that a mention may stand for: none, if only the everyday synonyms know it."""
        found = (self.snapshot.ids.get(NodeKey(candidate.label, candidate.name)) for candidate in mention.candidates)
        return [node for node in found if node is not None]

    def _mention(self, text: str, start: int, end: int, negated: bool, sense: Sense, approximate: bool) -> Mention:
        candidates = [Candidate(*self.lexicon.keys[node]) for node in sense.nodes]
        label, name = (None, None) if sense.ambiguous else self.lexicon.keys[sense.nodes[0]]
        return Mention(text[start:end], start, end, label, name, negated, candidates, approximate)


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
