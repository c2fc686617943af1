"""Timelines from a file of one user a line, or from a flat table of user, time and text in any order."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import orjson

from medkg.errors import InputError
from medkg.files.streaming import Record, Rows
from medkg.files.tables import match_header
from medkg.tasks.depression.timelines import Entry, Timeline
from medkg.tasks.social.labelled import AUTHOR_HEADERS, LABEL_HEADERS, TEXT_HEADERS, parse_label, person
from medkg.text.dates import day_orders, parse_time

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

    def note(self, line: int, time: str) -> None:
        if not time or _RANK.fullmatch(time):
            return
        if orders := day_orders(time):
            if not orders & self._orders:
                raise InputError(f"the time {time!r} has its day and month in the other order than the rest")
            self._orders &= orders
            self._doubt = self._doubt or (line, time)
        try:
            parse_time(time, self._orders == {True})
        except ValueError:
            raise InputError(f"{time[:40]!r} is not a time; write it like 2024-01-31 18:30") from None

    def doubt(self) -> tuple[int, str] | None:
        if self._doubt is None or len(self._orders) == 1:
            return None
        return self._doubt[
            0
        ], f"{self._doubt[1]!r} could have the day or the month first; pass --day-first or --month-first"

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
    rows = Rows(path, _COLUMNS, ["text", "label"] if labels else ["text"], columns, encoding)
    users: dict[str, _User] = {}
    calendar = _Calendar(day_first)
    for record in rows:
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
            raise rows.error(record.line, str(error)) from None
    if doubt := calendar.doubt():
        raise rows.error(*doubt)
    if labels and (bare := [about.name for about in users.values() if about.label is None]):
        raise InputError(f"{path}: user {bare[0]!r} has no label")
    return (
        Timeline(about.name, calendar.in_order(posts), about.label, about.followers)
        for about, posts in _gathered(rows, users)
    )


def _gathered(rows: Rows, users: dict[str, _User]) -> Iterator[tuple[_User, list[Written]]]:
    """One more pass for a file grouped by user. A large shuffled one takes several: no post is ever written to disk."""
    waiting = list(users)[::-1]
    while waiting:
        open_users: dict[str, _Gathering] = {}
        held, full = 0, False
        for record in rows:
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
            raise InputError(f"{rows.path}: changed while it was being read")


def _parts(record: Record) -> tuple[str, list[Written]]:
    posts, user = record.fields.get("text"), record.text("user").strip()
    if isinstance(posts, str) and posts.startswith('[{"') and posts.rstrip().endswith("}]"):
        posts = _json_list(posts)
    if isinstance(posts, list):
        return user or record.text("id").strip() or f"line {record.line}", _nested(posts)
    if not user:
        raise InputError("the post has no user; name the column with --column user=HEADER")
    time = " ".join(filter(None, (record.text("date").strip(), record.text("time").strip())))
    if ":" not in record.text("time") or len(record.text("time").strip()) > len("12:00:00 PM"):
        time = record.text("time").strip() or time
    return user, [(text, time)] if (text := record.text("text")).strip() else []


def _json_list(text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return text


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
    try:
        number = float(re.sub(r"(?<=\d)[,. '\u00a0\u202f](?=\d{3}(?!\d))", "", written))
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise InputError(f"followers must be a number such as 120, and is {written[:40]!r}")
    return number
