"""Timelines from a file of one user a line, or from a flat table of user, time and text in any order."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from medkg.errors import InputError
from medkg.files.cells import list_in
from medkg.files.headers import match_header
from medkg.files.source import Source
from medkg.files.tables import Entry as Record
from medkg.files.tables import Table, read_table
from medkg.tasks.depression.timelines import Entry, Timeline
from medkg.tasks.social.labelled import AUTHOR_HEADERS, LABEL_HEADERS, TEXT_HEADERS, parse_label, person
from medkg.text.dates import day_orders, parse_time, possible_years
from medkg.text.numbers import check_id, read_number

_POST = {
    "text": [*TEXT_HEADERS, "posts", "tweets", "timeline"],
    "time": [
        "created at",
        "timestamp",
        "datetime",
        "posted at",
        "created",
        "created utc",
        "date",
        "时间",
        "发布时间",
        "日期",
    ],
}
_COLUMNS = {
    **_POST,
    "date": ["day", "日期"],
    "user": [*AUTHOR_HEADERS, "subject", "subject id", "participant"],
    "label": ["depressed", "depression", *LABEL_HEADERS, "抑郁", "是否抑郁"],
    "followers": ["followers count", "follower count", "粉丝", "粉丝数"],
    "id": [],
}
_POSTS_IN_MEMORY = 200_000
_CLOCK = re.compile(r"\D{0,3}\d\d?[:：点时].*|\d{4}|\d{6}")
_RANK = re.compile(r"\d{1,4}")

Written = tuple[str, str]
"""A post's text and time, as they stand in the file."""


@dataclass
class _Gathering:
    posts: list[Written] = field(default_factory=list)
    rows: int = 0


@dataclass
class _User:
    name: str
    rows: int = 0
    posts: int = 0
    label: int | None = None
    followers: float | None = None
    timed: bool | None = None


class _Calendar:
    """Which of day and month comes first is settled once, by all the times of a file."""

    def __init__(self, day_first: bool | None) -> None:
        self._orders = {True, False} if day_first is None else {day_first}
        self._doubt: tuple[int, str] | None = None
        self._years: set[tuple[int, int] | None] = set() if day_first is None else {None}

    def note(self, line: int, time: str) -> None:
        if not time or _RANK.fullmatch(time):
            return
        if orders := day_orders(time):
            if not orders & self._orders:
                raise InputError(f"the time {time!r} has its day and month in the other order than the rest")
            self._orders &= orders
            self._doubt = self._doubt or (line, time)
            self._years.add(possible_years(time))
        try:
            parse_time(time, self._orders == {True})
        except ValueError:
            raise InputError(f"{time[:40]!r} is not a time; write it like 2024-01-31 18:30") from None

    def doubt(self) -> tuple[int, str] | None:
        if self._doubt is None:
            return None
        line, time = self._doubt
        firsts, lasts = ({years[at] for years in self._years if years} for at in (0, 1))
        # Years vary less than days do.
        if None not in self._years and len(firsts) <= len(lasts):
            return line, f"{time!r} could have the year first; write it in full, or pass --day-first or --month-first"
        if len(self._orders) > 1:
            return line, f"{time!r} could have the day or the month first; pass --day-first or --month-first"
        return None

    def in_order(self, posts: Sequence[Written]) -> list[Entry]:
        """Posts with no time keep their order. A small number is a place in the order, and no date."""
        if all(not time or _RANK.fullmatch(time) for _, time in posts):
            return [Entry(text) for text, _ in sorted(posts, key=lambda post: int(post[1] or 0))]
        timed = [(parse_time(time, self._orders == {True}), text) for text, time in posts]
        return [Entry(text, time) for time, text in sorted(timed, key=lambda post: post[0])]


def timeline_of(
    posts: Iterable[Any], user: str = "", followers: float | None = None, day_first: bool | None = None
) -> Timeline:
    """From posts that are texts in time order, or mappings with `text` and `time`."""
    if isinstance(posts, str | Mapping):
        raise InputError("expected a list of posts")
    written, calendar, about = _nested(list(posts)), _Calendar(day_first), _User(user)
    _note(about, written, calendar, 0)
    if doubt := calendar.doubt():
        raise InputError(doubt[1])
    return Timeline(user, calendar.in_order(written), None, None if followers is None else _count(str(followers)))


def read_timelines(
    path: Path, columns: Mapping[str, str] | None, encoding: str | None, day_first: bool | None, *, labels: bool
) -> Iterator[Timeline]:
    """Checks the whole file at once, and then gives the users in the order in which they first appear."""
    required = ["text", "label"] if labels else ["text"]
    table = read_table(Source(path, encoding), _COLUMNS, required, columns, any_size=True)
    users: dict[str, _User] = {}
    calendar = _Calendar(day_first)
    for record in table.entries():
        try:
            name, posts = _parts(record)
            about = users.setdefault(person(name), _User(name))
            _note(about, posts, calendar, record.line)
            if labels and record.text("label").strip():
                label = parse_label(record.text("label"))
                if about.label not in (None, label):
                    raise InputError(f"user {name!r} has the other label on an earlier row")
                about.label = label
            if followers := record.text("followers").strip():
                about.followers = max(about.followers or 0, _count(followers))
        except InputError as error:
            raise table.error(record.line, str(error)) from None
    if doubt := calendar.doubt():
        raise table.error(*doubt)
    if labels and (bare := [about.name for about in users.values() if about.label is None]):
        raise InputError(f"{path}: user {bare[0]!r} has no label")
    return (
        Timeline(about.name, calendar.in_order(posts), about.label, about.followers)
        for about, posts in _gathered(table, users)
    )


def _gathered(table: Table, users: dict[str, _User]) -> Iterator[tuple[_User, list[Written]]]:
    """One more pass for a file grouped by user. A large shuffled one takes several: no post is ever written to disk."""
    waiting = list(users)[::-1]
    while waiting:
        open_users: dict[str, _Gathering] = {}
        held, full = 0, False
        for record in table.entries():
            written, posts = _parts(record)
            name = person(written)
            if not full and waiting and name == waiting[-1]:
                full = held > 0 and held + users[name].posts > _POSTS_IN_MEMORY
                if not full:
                    open_users[waiting.pop()] = _Gathering()
                    held += users[name].posts
            if (gathering := open_users.get(name)) is None:
                continue
            gathering.posts += posts
            gathering.rows += 1
            while open_users and open_users[first := next(iter(open_users))].rows == users[first].rows:
                held -= users[first].posts
                yield users[first], open_users.pop(first).posts
        if open_users or (waiting and not full):
            raise InputError(f"{table.document.name}: changed while it was being read")


def _parts(record: Record) -> tuple[str, list[Written]]:
    user, written = check_id(record.text("user").strip()), record.fields.get("text")
    # A post may itself read "[1]", and then is no list of posts.
    posts = list_in(written) or []
    if isinstance(written, list) or (posts and all(isinstance(post, str | dict) for post in posts)):
        return user or record.text("id").strip() or f"line {record.line}", _nested(posts)
    if not user:
        raise InputError("the post has no user; name the column with --column user=HEADER")
    date, time = record.text("date").strip(), record.text("time").strip()
    if not time or (date and _CLOCK.fullmatch(time)):
        time = f"{date} {time}".strip()
    return user, [(text, time)] if (text := record.text("text")).strip() else []


def _nested(posts: list[Any]) -> list[Written]:
    written = []
    for post in posts:
        if isinstance(post, Mapping) and "text" in (keys := _keys(tuple(post))):
            record = Record(0, {name: post[key] for name, key in keys.items()})
            written.append((record.text("text"), record.text("time").strip()))
        elif isinstance(post, str):
            written.append((post, ""))
        elif post is not None:
            raise InputError("a post must be text, or an object with text and time")
    return [post for post in written if post[0].strip()]


@lru_cache(100)
def _keys(keys: tuple[str, ...]) -> dict[str, str]:
    return {name: keys[at] for name, at in match_header(keys, _POST, None).items()}


def _note(about: _User, posts: list[Written], calendar: _Calendar, line: int) -> None:
    about.rows, about.posts = about.rows + 1, about.posts + len(posts)
    for _, time in posts:
        timed = bool(time) and not _RANK.fullmatch(time)
        if about.timed not in (None, timed):
            raise InputError("some of this user's posts have a time and some have none, so their order is not known")
        about.timed = timed
        calendar.note(line, time)


def _count(written: str) -> float:
    number = read_number(written, whole=True)
    if number is None or number < 0:
        raise InputError(f"followers must be a number such as 120, and is {written[:40]!r}")
    return number
