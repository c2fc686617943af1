"""Doses in folded text: Arabic or Chinese numerals, with metric, classical or counting units."""

import re
from dataclasses import dataclass

_METRIC = {"": 1.0, "g": 1.0, "克": 1.0, "mg": 0.001, "毫克": 0.001, "kg": 1000.0, "千克": 1000.0, "公斤": 1000.0}
_CLASSICAL = "斤两钱分厘铢"
CONVENTIONS = {
    "han": {"斤": 240.0, "两": 15.0, "分": 15 / 4, "铢": 15 / 24},
    "textbook": {"斤": 48.0, "两": 3.0, "分": 3 / 4, "铢": 3 / 24},
    "market": {"斤": 480.0, "两": 30.0, "钱": 3.0, "分": 0.3, "厘": 0.03},
}
"""Grams a unit: as the Han dynasty weighed, as textbooks scale its formulas, and as weighed from the Ming to 1979."""

_DIGITS = {c: value for row in ("零一二三四五六七八九", "〇壹贰叁肆伍陆柒捌玖") for value, c in enumerate(row)}
_TENS = {"十": 10, "拾": 10, "百": 100, "佰": 100, "千": 1000}
_POINT = r"(?:[.·。]|,(?=\d{1,2}\s?(?:[mk]?g|[毫千]?克)))"
# A scanner reads 0 as O and 1 as l, and passing over the letter would make 9 g of O.9克 and 5 g of l5克.
_SCANNED = r"(?<![a-z])[\dlo]{1,3}(?:\.\d+)?(?=克|g(?![a-z]))"
_ARABIC = rf"(?:{_SCANNED}|\d{{1,3}},\d{{3}}(?=\s?(?:m?g|毫?克))|\d+/[1-9]\d?|\d*\.\d+|\d+(?:{_POINT}\d+)?)"
_CHINESE = rf"(?:(?:(?!千克)[{''.join(_DIGITS)}{''.join(_TENS)}廿卅]){{1,8}}(?:点[{''.join(_DIGITS)}]{{1,3}})?|半|两)"
_UNIT = (
    "(?:[mk]?g(?![a-z])|ml(?![a-z])|[毫千]?克|公斤|毫升|[方寸]*寸匕|钱匕|分(?!钟)|[斤两钱厘铢升合斗]"
    "|[枚个片条只对具根茎粒颗张页朵节把撮握束匙杯盏盅滴支块寸尺挺包袋丸])"
)
_AMOUNT = re.compile(rf"({_ARABIC}|{_CHINESE})\s?({_UNIT}?)(半?)")
_NOT_A_DOSE = r"(?![\da-z%/]|[.·]\d|\s?(?:[剂付帖贴副次日天周年月岁味诊号]|小?时|分钟))"
_UPPER = rf"(?:{_ARABIC}\s?(?:g|克)?\s?[-~—–至到]+\s?)?"
_FEW = "(?:二?十[一二三四五六七八九]?|[一二三四五六七八九])"
_SMALLER = f"(?:(?<=斤){_FEW}两|(?<=两){_FEW}[钱分铢]|(?<=钱){_FEW}分|(?<=分){_FEW}[厘铢]|(?<=[斗升]){_FEW}[升合])"
DOSE = (
    rf"(?:{_UPPER}{_ARABIC}(?:\s?{_UNIT}(?:半(?![夏枝边]))?|{_NOT_A_DOSE})"
    rf"|(?:{_CHINESE}[至到])?{_CHINESE}{_UNIT}(?:半(?![夏枝边]))?{_SMALLER}*"
    "|[钱两]半(?![夏枝边])|等[分份]|适量|少许)"
)


@dataclass(frozen=True)
class Dose:
    written: str
    amounts: tuple[tuple[float, str], ...]
    """Numbers with their units, which add up, as in 一两六铢. Of a range, only the upper end."""

    @property
    def is_weight(self) -> bool:
        return bool(self.amounts) and all(unit in _METRIC or unit in _CLASSICAL for _, unit in self.amounts)

    def grams(self, convention: str | None = None) -> float | None:
        """A bare number is grams. A classical weight has none unless a convention is named."""
        units = _METRIC | CONVENTIONS[convention] if convention else _METRIC
        if not self.amounts or any(unit not in units for _, unit in self.amounts):
            return None
        return round(sum(number * units[unit] for number, unit in self.amounts), 6)


def read_dose(folded: str, written: str) -> Dose:
    """`folded` is a match of `DOSE`."""
    upper = re.split("[-~—–至到]+", folded)[-1].strip()
    amounts = _AMOUNT.findall("一" + upper if upper in ("钱半", "两半") else upper)
    return Dose(written, tuple((_number(number) + 0.5 * len(half), unit) for number, unit, half in amounts))


def _number(text: str) -> float:
    if text in ("半", "两"):
        return 0.5 if text == "半" else 2.0
    if "/" in text:
        above, below = text.split("/")
        return float(above) / float(below)
    if re.match(r"[\dlo.]", text):
        digits = text.replace("o", "0").replace("l", "1")
        return float(re.sub("[,·。]", ".", re.sub(r"(?<!^0),(?=\d{3})", "", digits)))
    whole, _, fraction = text.replace("廿", "二十").replace("卅", "三十").partition("点")
    total = digit = 0
    for character in whole:
        if character in _TENS:
            total, digit = total + (digit or 1) * _TENS[character], 0
        else:
            # 二〇 is twenty, while 三五 is "three to five".
            digit = _DIGITS[character] or digit * 10
    if whole[-2:-1] in ("百", "佰", "千"):  # 一百五 is 150.
        digit *= _TENS[whole[-2]] // 10
    return total + digit + sum(_DIGITS[character] / 10**place for place, character in enumerate(fraction, 1))
