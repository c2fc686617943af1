"""Times as people and programs write them."""

import re
import unicodedata
import warnings
from datetime import UTC, date, datetime, timedelta

_NUMERIC = re.compile(r"(\d{1,2})[/.-](\d{1,2})[/.-](\d{4}|\d{2})(?!\d)")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_CHINESE = re.compile(r"(\d{4}) ?年 ?(\d+) ?月 ?(\d+) ?[日号]")
_HALF_DAY = re.compile(r"(凌晨|早上|上午|中午|下午|晚上) ?(\d{1,2})([\d:]*)")
_WEEKDAY = re.compile("(?:星期|周)[一二三四五六日天]")
# The parser reads GMT+8 as POSIX does, eight hours behind.
_NAMED_OFFSET = re.compile(r"(?:GMT|UTC) ?(?=[-+]\d)")
_SHORT_YEAR = re.compile(r"([0-3]\d)([/.-])(0\d|1[0-2])\2([0-2]\d|3[01])(?!\d)")
_SPREADSHEET_DAYS, _SPREADSHEET_EPOCH = range(20_000, 80_000), datetime(1899, 12, 30, tzinfo=UTC)
_LEAST_EPOCH_SECONDS = 10**8
_ZONES = {
    "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "BST": 1, "CET": 1, "CEST": 2,
}  # fmt: skip


def day_orders(written: str) -> set[bool]:
    """Whether the day may come first in a time: both for 01/02/2024, and none where the order does not arise."""
    found = _NUMERIC.match(unicodedata.normalize("NFKC", written).strip())
    if found is None or int(found[1]) == int(found[2]):
        return set()
    return {day_first for day_first, month in ((True, found[2]), (False, found[1])) if int(month) <= 12}


def possible_years(written: str) -> tuple[int, int] | None:
    """The first and last number of a date such as 24/01/05, where either could be the year."""
    found = _SHORT_YEAR.match(unicodedata.normalize("NFKC", written).strip())
    return (int(found[1]), int(found[4])) if found else None


def parse_time(written: str, day_first: bool = False) -> datetime:
    """A time with no zone is read as UTC. Raises ValueError for one that lacks its year, month or day."""
    text = unicodedata.normalize("NFKC", written).strip()
    try:
        time = _number(text) if _NUMBER.fullmatch(text) else _spelled(text, day_first)
        return time.replace(tzinfo=UTC) if time.tzinfo is None else time.astimezone(UTC)
    except (OverflowError, OSError) as error:
        raise ValueError(written) from error


def _number(text: str) -> datetime:
    if len(text) in (8, 12, 14) and text.startswith(("19", "20")) and text.isdigit():
        return datetime.strptime(text.ljust(14, "0"), "%Y%m%d%H%M%S")
    number = float(text)
    if int(number) in _SPREADSHEET_DAYS:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    if number < _LEAST_EPOCH_SECONDS:
        raise ValueError(text)
    while number >= 1000 * _LEAST_EPOCH_SECONDS:
        number /= 1000
    return datetime.fromtimestamp(number, UTC)


def _hour_of_day(found: re.Match[str]) -> str:
    hour = int(found[2])
    if found[1] == "晚上" and hour % 12 < 5:
        raise ValueError(found[0])  # Past midnight, so perhaps on the next day.
    late = found[1] in ("下午", "晚上") or (found[1] == "中午" and hour % 12 < 3)
    return f"{hour % 12 + 12 * late}{found[3] or ':00'}"


def _spelled(text: str, day_first: bool) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        from dateutil import parser  # type: ignore[import-untyped]

    text = re.sub("[时点分]", ":", _CHINESE.sub(r"\1/\2/\3 ", text)).rstrip("秒")
    text = _NAMED_OFFSET.sub("", _WEEKDAY.sub("", re.sub(r"(?<![\d:])(\d+):$", r"\1:00", text).rstrip(":")))
    text = _HALF_DAY.sub(_hour_of_day, text)
    options = {
        "dayfirst": day_first and bool(_NUMERIC.match(text)),
        "tzinfos": {z: h * 3600 for z, h in _ZONES.items()},
    }
    with warnings.catch_warnings(action="ignore"):
        # The parser fills in what is missing, which two different fillings bring to light.
        first, second = (parser.parse(text, default=datetime(*day), **options) for day in ((2000, 1, 1), (2004, 3, 3)))
    if first.date() != second.date() or first.date() < date(1900, 1, 1):
        raise ValueError(text)
    return first  # type: ignore[no-any-return]
