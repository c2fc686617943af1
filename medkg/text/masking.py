"""Hiding the numbers by which a person could be reached or known. Doses, dates and test results stay."""

import re

from medkg.text.folding import fold, origins

MASK = "***"
_CUE = (
    "qq|扣扣|[微薇威]信|v信|电话|手机|热线|座机|传真|联系方式|身份证|护照|社保卡?|医保卡|住院号|病历号|门诊号"
    "|(?<![a-z])(?:vx|wx|wechat|whatsapp|telegram|phone|mobile|tel|fax|passport|ssn|id)"
)
_PRIVATE = re.compile(
    rf"(?:{_CUE})(?:公众|号码?|群|咨询|联系|是|为|number|no|is|[ :.=(-]){{0,6}}(?P<cued>\+?\d(?:[ -]?\d){{4,}}x?)"
    r"|(?:[微薇威]信|v信|(?<![a-z])(?:vx|wx|wechat(?= ?(?:id|:))))"
    r"(?:公众|号|是|为|id|[ :=(]){0,6}(?P<handle>[a-z][a-z0-9_-]{5,})"
    r"|(?<![a-z0-9._+-])[a-z0-9._+-]+@[a-z0-9-]+(?:\.[a-z0-9-]+)+"
    r"|(?<!\d)(?<!\d\.)(?:"
    r"\d{6} ?(?:19|20)\d{6} ?\d{3}[\dx]|\d{15}"  # Chinese identity numbers, new and old
    r"|(?:\+?86[ -]?)?1[3-9]\d[ -]?\d{4}[ -]?\d{4}"
    r"|\(?0\d{2,3}[)—–\- ]{0,2}[2-9]\d{2,3}[ -]?\d{4}|[48]00[ -]?\d{3}[ -]?\d{4}|[48]00[ -]\d{4}[ -]\d{3}"
    r"|\+\d{1,3}(?:[ -]?\d){7,12}|(?:\(\d{3}\) ?|\d{3}-)\d{3}-\d{4}|\d{3}-\d{2}-\d{4}"
    r")(?!\d| ?(?:iu|copies|拷贝|mg|ml|单位|/[mul]))"
)


def mask_private(text: str) -> str:
    """Phone, identity and messaging numbers and e-mail addresses, each replaced by `MASK`."""
    spans = [match.span(match.lastgroup or 0) for match in _PRIVATE.finditer(fold(text))]
    offsets = origins(text) if spans else []
    for start, end in reversed(spans):
        text = text[: offsets[start]] + MASK + text[offsets[end - 1] + 1 :]
    return text
