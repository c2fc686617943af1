"""Reading a written prescription: herbs with their doses and notes. What is not understood is kept, and reported."""

import re
from dataclasses import dataclass, field

from medkg.errors import InputError
from medkg.text import herb_names
from medkg.text.doses import DOSE, Dose, read_dose
from medkg.text.folding import fold
from medkg.text.herb_names import Known
from medkg.text.prescription_tokens import Source, Token

MAX_CHARACTERS = 10_000
_METHOD = (
    "(?:[酒醋盐蜜姜麸土米水汤微略另先后]*[炙炮炒煅煨熬焙烧蒸洗浸切擘研碎捣打冲包烊汗]+(?:[黄焦黑炭末]|存性)?"
    "|去[皮心节芦毛核尖油刺壳子足翅目根白瓤脐头]+|为末|[生制])+"
)
_IS_METHOD = re.compile(_METHOD).fullmatch
_PROSE = re.compile("患者|症状|服|诊|剂|加减|加味|[的了已后则及于以其或为无未见]|^[加用]|[汤方法]$|^第|如下")
# Nearly every entry of a list is this simple, and needs no tokens.
_NAME_AND_GRAMS = re.compile(r"([\u4e00-\u9fff]+) ?(([0-9]{1,4}(?:\.[0-9]+)?)([g克]?))?")
_HEADING = re.compile("[:)方]$|^rp")
_LEAD_IN = re.compile(".*(?:[加用予入方克至]|加减|加味)")
_IN_BRACKETS = re.compile(rf"(?<![\d.煎煮破切作]){DOSE}")
_PARTS = "子仁根皮叶汁膏灰草石香藤末肉"
"""Alone, these end a name whose middle character was lost in typesetting."""
_LONGEST_UNKNOWN, _LONGEST_METHOD = 6, 10


@dataclass
class Item:
    written: str
    name: str
    """Folded, and spelled out where two names shared a part."""
    dose: Dose | None = None
    notes: list[str] = field(default_factory=list)
    """Folded."""
    each: bool = False
    """Whether the dose came with 各, and so is for each herb that the name stands for."""


@dataclass
class Prescription:
    items: list[Item] = field(default_factory=list)
    directions: list[str] = field(default_factory=list)
    """How the whole is made and taken, folded."""
    unread: list[str] = field(default_factory=list)


def parse(text: str, known: Known, *, one: bool = False) -> Prescription:
    """`one` says that the text is one entry of a list, so that a name is never cut into several."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"a prescription has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}")
    if (simple := _NAME_AND_GRAMS.fullmatch(text)) and known(name := fold(simple[1])):
        dose = Dose(simple[2], ((float(simple[3]), simple[4]),)) if simple[2] else None
        return Prescription([Item(simple[1], name, dose)])
    return _Reader(Source(text), known, one).read()


class _Reader:
    def __init__(self, source: Source, known: Known, one: bool) -> None:
        self._source, self._known, self._one = source, known, one
        self._tokens = _doses_behind(self._rejoined(source.tokens(known)))
        self._result = Prescription()
        self._unread: list[tuple[int, int]] = []
        self._current: list[Item] = []
        """The herbs to which a dose or a note would belong."""
        self._waiting: list[Item] = []
        """The herbs since the last dose, over which 各 would reach."""
        self._each = False
        self._early_notes: list[str] = []
        self._spelled_out: dict[int, str] = {}

    def read(self) -> Prescription:
        for at, token in enumerate(self._tokens):
            match token.kind:
                case "word":
                    self._word(at, token)
                case "latin":
                    self._latin(at, token)
                case "each":
                    self._each = True
                case "dose":
                    self._dose(read_dose(token.text, self._source.written(token.start, token.end)), token)
                case "bracket":
                    self._bracket(token)
                case "note":
                    self._note(at, token)
                case "direction":
                    self._direct(token.text)
                case "title" | "garbled" | "junk" if token.text not in "().-/*·—":
                    self._skip(token.start, token.end)
        self._result.directions += self._early_notes
        self._result.items = _without_reminders(self._result.items)
        self._result.unread = [self._source.written(*span) for span in self._unread]
        return self._result

    def _rejoined(self, tokens: list[Token]) -> list[Token]:
        """Names made whole again where a line break, or a space that aligns columns, fell inside them."""
        joined: list[Token] = []
        for token in tokens:
            if token.kind == "word" and len(joined) > 1 and joined[-2].kind == "word" and joined[-1].text.isspace():
                left = joined[-2]
                if self._belong(left.text, token.text, wrapped="\n" in joined[-1].text):
                    joined[-2:] = [Token("word", left.start, token.end, left.text + token.text)]
                    continue
            joined.append(token)
        return joined

    def _belong(self, left: str, right: str, *, wrapped: bool) -> bool:
        known = self._known
        if len(left) > 3 * herb_names.LONGEST:
            return False
        if known(left) and known(right):
            return min(len(left), len(right)) == 1 and wrapped and known(left + right)
        if known(left + right) or (len(right) == 1 and right in _PARTS and (wrapped or not known(left))):
            return True
        if not wrapped or _IS_METHOD(right[:_LONGEST_METHOD]):
            return False
        fragment = any(len(half) == 1 and not known(other) for half, other in ((left, right), (right, left)))
        return fragment or known(left[-1] + right[0]) or herb_names.cuts(left + right, known, 1) is not None

    def _word(self, at: int, token: Token) -> None:
        run, known = self._spelled_out.pop(at, token.text), self._known
        after = self._next(at)
        if known(run):
            self._add(token.start, token.end, run)
        elif len(run) <= _LONGEST_METHOD and self._current and _IS_METHOD(run) and not self._shares_tail(at):
            self._annotate(run)
        elif pair := self._shares_tail(at):
            self._add(token.start, self._tokens[at + 2].end, pair[0])
            self._spelled_out[at + 2] = pair[1]
        elif not self._several(token):
            dosed = after.kind in ("dose", "each", "bracket")
            lead_in = _LEAD_IN.match(run)
            if lead_in and known(run[lead_in.end() :]):
                self._skip(token.start, self._offset(token, lead_in.end()))
                self._add(self._offset(token, lead_in.end()), token.end, run[lead_in.end() :])
            elif self._is_prose(at, dosed) or after.text == ")":
                self._skip(token.start, token.end)
                self._current, self._waiting = [], []
            else:
                self._add(token.start, token.end, run)

    def _several(self, token: Token) -> bool:
        """Read a run that is two names in one, names with nothing between them, or a name with its processing."""
        run, known = token.text, self._known
        wrapped = token.end - token.start > len(run)
        ends = herb_names.cuts(run, known, 1 if wrapped else 2) or (herb_names.halves(run, known) if wrapped else None)
        if ends and not self._one:
            for start, end in zip([0, *ends], ends, strict=False):
                self._add(self._offset(token, start), self._offset(token, end), run[start:end])
            return True
        if pair := herb_names.contracted(run, known):
            for name in pair:
                self._add(token.start, token.end, name)
            self._current = self._result.items[-2:]
            return True
        for cut in range(min(len(run) - 1, herb_names.LONGEST), 1, -1):
            if known(run[:cut]) and len(run) - cut <= _LONGEST_METHOD and _IS_METHOD(run[cut:]):
                self._add(token.start, self._offset(token, cut), run[:cut])
                self._annotate(run[cut:])
                return True
        return False

    def _shares_tail(self, at: int) -> tuple[str, str] | None:
        match self._tokens[at : at + 3]:
            case [head, Token(text="、" | ","), Token(kind="word", text=full)] if len(head.text) < 4:
                return herb_names.sharing_tail(head.text, full, self._known)
        return None

    def _is_prose(self, at: int, dosed: bool) -> bool:
        run = self._tokens[at].text
        if dosed or self._one:
            return len(run) > 2 * _LONGEST_UNKNOWN
        heading = self._source.folded.startswith(":", self._tokens[at].end)
        items, end = self._result.items, self._tokens[at].end
        # Where every herb has its grams, words that have none are remarks.
        weighed = len(items) > 1 and all(item.dose and item.dose.grams() for item in items[:2])
        trailing = (items and self._result.directions) or (weighed and "各" not in self._source.folded[end : end + 80])
        return heading or bool(trailing) or len(run) > _LONGEST_UNKNOWN or _PROSE.search(run) is not None

    def _latin(self, at: int, token: Token) -> None:
        if at and self._tokens[at - 1].kind in ("word", "dose", "each") and not self._known(token.text):
            self._skip(token.start, token.end)
            return
        words = [(token.start + word.start(), token.start + word.end()) for word in re.finditer(r"\S+", token.text)]
        text = self._source.folded
        while words:
            start = words[0][0]
            sizes = (size for size in range(min(len(words), 6), 0, -1) if self._known(text[start : words[size - 1][1]]))
            size = next(sizes, len(words))
            self._add(start, words[size - 1][1], text[start : words[size - 1][1]])
            del words[:size]

    def _bracket(self, token: Token) -> None:
        inside = token.text.strip("()").replace("\n", "")
        doses, notes = [], []
        for part in filter(None, map(str.strip, re.split(r"[;、。]|,(?!\d{1,2}[g克])", inside))):
            # The other herb may be a synonym, a substitute or an addition; only a person can tell.
            other = herb_names.first_name(part, self._known)
            if other is not None or not self._current:
                self._skip(token.start, token.end)
            found = [match[0] for match in _IN_BRACKETS.finditer(part[:other])]
            doses += [read_dose(text, text) for text in found]
            notes.append((part.replace(found[0], "", 1) if found else part).replace("各", "").strip())
        self._each = self._each or "各" in inside
        if doses and self._current:
            self._dose(next((dose for dose in doses if dose.is_weight), doses[-1]), token)
        for note in filter(None, notes):
            self._annotate(note)

    def _dose(self, dose: Dose, token: Token) -> None:
        if self._each and self._waiting:
            self._current = self._waiting
        # A weight may follow a count, as in 大枣5枚(15g).
        open_ = [item for item in self._current if not item.dose or (dose.is_weight and not item.dose.is_weight)]
        if not open_:
            self._skip(token.start, token.end)
        for item in open_:
            item.dose, item.each = dose, self._each
        self._each, self._waiting = False, []

    def _note(self, at: int, token: Token) -> None:
        stands_apart = not at or self._tokens[at - 1].kind == "gap"
        leads = any(after.kind == "word" or after.text.startswith(":") for after in self._tokens[at + 1 : at + 2])
        if stands_apart and leads and self._known(self._next(at).text):
            self._early_notes.append(token.text)
        elif not self._current or (stands_apart and not self._one and token.text.startswith("外")):
            self._direct(token.text)
        else:
            self._annotate(token.text)

    def _annotate(self, note: str) -> None:
        for item in self._current:
            item.notes.append(note)

    def _direct(self, direction: str) -> None:
        if not _HEADING.search(direction):
            self._result.directions.append(direction)
        self._current, self._waiting = [], []

    def _add(self, start: int, end: int, name: str) -> None:
        item = Item(self._source.written(start, end), name, notes=self._early_notes)
        self._result.items.append(item)
        self._waiting.append(item)
        self._current, self._early_notes, self._each = [item], [], False

    def _skip(self, start: int, end: int) -> None:
        if self._unread and not self._source.folded[self._unread[-1][1] : start].strip(" ,、;。:"):
            start = self._unread.pop()[0]
        self._unread.append((start, end))

    def _next(self, at: int) -> Token:
        return next((token for token in self._tokens[at + 1 : at + 3] if token.kind != "gap"), Token("", 0, 0, ""))

    def _offset(self, token: Token, characters: int) -> int:
        """Where so many characters of a word end, which may have been joined over gaps."""
        places = [at for at in range(token.start, token.end) if not self._source.folded[at].isspace()]
        return places[characters] if characters < len(places) else token.end


def _doses_behind(tokens: list[Token]) -> list[Token]:
    """Where doses stand before their herbs, as in "10g 黄芪, 6g 甘草", each would else go to the herb before."""
    places = [at for at, token in enumerate(tokens) if token.kind in ("dose", "word", "latin")]
    doses, names = places[::2], places[1::2]
    if len(doses) == len(names) and all(tokens[at].kind == "dose" and not tokens[at].text.isdigit() for at in doses):
        for dose, name in zip(doses, names, strict=True):
            tokens[dose], tokens[name] = tokens[name], tokens[dose]
    return tokens


def _without_reminders(items: list[Item]) -> list[Item]:
    """A herb named again only to say how it is boiled, as in "附子10g …，附子先煎", is not prescribed twice."""
    first: dict[str, Item] = {}
    kept = []
    for item in items:
        earlier = first.setdefault(item.name, item)
        if earlier is not item and earlier.dose and item.notes and not item.dose:
            earlier.notes += item.notes
        else:
            kept.append(item)
    return kept
