"""Whether a text denies the things that it mentions."""

import re
from collections.abc import Sequence

_CUE = re.compile(
    r"(?:(?<!有)没有?|(?<!有)无|否认|未见|未|不伴有?|(?<!是)不是|(?<![不能])排除|(?<!会)不会?"
    r"|\b(?:no|not|never|without|denies|denied|deny|negative for|free of|zero|\w+n't"
    r"|(?:do|does|did|have|has|had|is|was)nt)\b)"
    r"(?:\s|再|曾|有|患|得|过|出现|发现|感觉|感到|觉得|明显|任何|什么|其他|的"
    r"|\b(?:an?|any|the|have|has|had|get|got|feel|felt|history|signs?|evidence|of|more|longer|been"
    r"|feeling|getting|having|experienced?|noticed?|caus(?:e[sd]?|ing)"
    r"|(?:giv(?:e[sn]?|ing)|gave|ma[kd]e|making) me)\b)*$"
)
# "I never had headaches until now" says that there are some.
_AFTER_ALL = re.compile(r" (?:[a-z']+ ){0,3}?(?:until|till?|before|like this|this bad)\b")
# A list may hold items that the lexicon does not know.
_LIST_GAP = re.compile(r"(?:病?史)?(?:、[^、,.。;!?但有伴]{1,10})*(?:、|/|和|以?及|或者?|与|,? (?:or|and|nor) |)")
_ENGLISH_LIST = re.compile(r"(?:, [a-z' -]+?)+,? (?:or|nor|and) ")
_TURN = re.compile(r"\b(?:but|just|only|i|he|she|ha(?:s|ve|d))\b")


def negated_spans(folded: str, spans: Sequence[tuple[int, int]]) -> list[bool]:
    """For ordered, disjoint spans of folded text: whether each follows a denial, alone or in a list.

    Only the text between spans is searched, so a name that itself begins with 无 or 不 is never a denial.
    """
    negated: list[bool] = []
    previous = 0
    for start, end in spans:
        gap = folded[previous:start]
        listed = bool(_LIST_GAP.fullmatch(gap)) or (gap == ", " and _continues_english_list(folded, previous))
        denied = bool(_CUE.search(gap[-60:])) or (listed and negated[-1:] == [True])
        negated.append(denied and not _AFTER_ALL.match(folded, end))
        previous = end
    return negated


def _continues_english_list(folded: str, comma: int) -> bool:
    rest = _ENGLISH_LIST.match(folded, comma, comma + 200)
    return rest is not None and not _TURN.search(rest.group())
