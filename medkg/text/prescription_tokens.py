"""A written prescription as tokens: words, doses, notes, directions and what stands between them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from medkg.text.doses import DOSE
from medkg.text.folding import fold, origins
from medkg.text.herb_names import Known, first_name

_COUNT = r"(?:\d+(?:[-~至]\d+)?|[一二三四五六七八九十两半]{1,3})"
_TIME = rf"(?:(?:\d+(?:\.\d+)?|{_COUNT})个?半?(?:小时|分钟?|h|min)(?:以上)?)"
_NOTE = (
    rf"(?:[不勿]|无需|不必|不用)?(?:(?:先煎|久煎|先煮|先下|另煎|另炖|单煎)(?:\s?{_TIME})?|后下|后入|包煎|布包|绵裹|烊化|烊冲|[冲兑吞]服|分[冲吞]"
    "|[冲兑]入|研[末粉冲]|装胶囊|打碎|捣碎|生用|外用|外敷)"
)
_DIRECTION = (
    r"(?:处方|方药|药用|药物|中药|组成|用法|[煎服]{1,2}法|医嘱|rp|rx)\s?[:)]|^(?:处方|又方|rp\.?)|(?:水煎|[煎温分顿口内]){1,4}服"
    r"|(?:水煎|煎?取汁?|煎?至)\s?\d+(?:ml|毫升)|水煎"
    rf"|(?:每[日天]|一?日|[共连服×x*]\s?){{0,3}}{_COUNT}\s?余?[剂付帖贴副]|(?:每[日天]|一?日|早晚各?|分){{1,3}}{_COUNT}次(?!\s?\d+[g克])"
    r"(?:[温口]?服(?!\w))?|早晚|饭[前后]"
    rf"|(?:每次|每服|一次|每丸重?)\s?{DOSE}|[上右]{_COUNT}味|以?上[药方]"
    "|(?:炼?蜜|水泛|[水糊])[为和]?丸|[为制做][成为]?[蜜水]?丸|共[研为][为成]?极?细?[末粉面]|为散|[收熬]膏|[泡浸]酒"
    "|(?:煎[水汤])?(?:外洗|熏洗|坐浴|泡脚|足浴|湿敷|外[搽擦涂])"
)
_HAN = "\u3007\u3400-\u9fff\ue000-\uf8ff\U00020000-\U0003ffff□"
_TOKEN = re.compile(
    rf"(?P<title>\\x[^\n]*?\\x|《[^《》]*》)|(?P<gap>[\s,、;。:|+\"'“”]+)"
    rf"|(?P<number>(?:(?<![^\n])|(?<=[g克][ ,;]))\(?\d{{1,2}}[.、)](?!\d))"
    rf"|(?P<bracket>\([^()]*\)|\([^() ]+(?= |$))"
    rf"|(?P<direction>{_DIRECTION})|(?P<note>{_NOTE})|(?P<each>各)|(?P<dose>{DOSE})"
    rf"|(?P<word>[{_HAN}])|(?P<garbled>[a-z?]\d[\d.]*[g克])"
    rf"|(?P<latin>[a-z][a-z']*(?:[ -][a-z']+)*)|(?P<junk>\d[\d.a-z%]*克?|.)"
)
_BEFORE_UNIT = re.compile(rf"\d+(?:\.\d+)?\s?(?=[{_HAN}])(?!克)")
_PLAIN = str.maketrans(
    "[【〔{<〈]】〕}>〉āáǎàēéěèīíǐìōóǒòūúǔùüǖǘǚǜ",
    "(((((())))))aaaaeeeeiiiioooouuuuvvvvv",
)
_BULLETS = re.compile("[①-⒛•●■◆\u200b\ufeff]")
_BREAK = re.compile(r"\r\n?|[\n\u2028]")


class Token(NamedTuple):
    kind: str
    start: int
    end: int
    text: str
    """Folded."""


class Source:
    """A text, folded but for its line breaks, with the way back to what was written."""

    def __init__(self, text: str) -> None:
        self._text = _BREAK.sub("\n", text)
        # Folding would make ① a dose of 1.
        plain = _BULLETS.sub(" ", self._text)
        self.folded = "\n".join(map(fold, plain.split("\n"))).translate(_PLAIN)
        self._origins = None if len(self.folded) == len(plain) else origins(plain)

    def written(self, start: int, end: int) -> str:
        if self._origins:
            start, end = self._origins[start], self._origins[end - 1] + 1
        return self._text[start:end].replace("\n", "").strip()

    def tokens(self, known: Known) -> list[Token]:
        found: list[Token] = []
        for token in self._scan(known):
            if token.kind == "word" and found and found[-1].kind == "word":
                found[-1] = Token("word", found[-1].start, token.end, found[-1].text + token.text)
            else:
                found.append(token)
        return found

    def _scan(self, known: Known) -> Iterator[Token]:
        text, at = self.folded, 0
        while match := _TOKEN.match(text, at):
            kind, end = match.lastgroup or "", match.end()
            if kind == "dose" and not text[at].isascii() and (name_end := _name_over(text, at, known)):
                kind, end = "word", name_end
            elif (bare := _BEFORE_UNIT.match(text, at)) and kind != "number" and _begins_next(text, bare.end(), known):
                kind, end = "dose", at + len(bare[0].rstrip())
            elif kind == "bracket" and (not text[:at].strip() or _swallows_herbs(match[0], known)):
                kind, end = "gap", at + 1
            yield Token(kind, at, end, text[at:end])
            at = end


def _name_over(text: str, at: int, known: Known) -> int | None:
    """The end of a name that holds this numeral, as 百合 and 田七 do."""
    spans = ((start, end) for end in range(min(at + 4, len(text)), at, -1) for start in range(max(at - 3, 0), at + 1))
    return next((end for start, end in spans if end - start > 1 and known(text[start:end])), None)


def _begins_next(text: str, at: int, known: Known) -> bool:
    """Whether what follows a bare number only looks like its unit, as in 黄芪30 升麻6, 附子15天麻9 and 车前子10包煎."""
    return text.startswith("包煎", at) or any(known(text[at : at + length]) for length in (2, 3, 4))


def _swallows_herbs(bracket: str, known: Known) -> bool:
    """Whether a bracket that was never closed runs on over further herbs."""
    return not bracket.endswith(")") and first_name(bracket.replace("\n", ""), known) is not None
