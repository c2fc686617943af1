"""Estimating the work inside single expressions, which no engine interrupts, so that too much is refused beforehand.

An expression's size counts the elements and characters that it may touch. Sizes add up, except in loops, where they
multiply. Matching is not counted, since the engines' time limit covers it.
"""

import re
from collections.abc import Mapping

import orjson

from medkg.errors import QueryError
from medkg.graph.guard.allowed import SCALAR_FUNCTIONS
from medkg.graph.guard.syntax import Part, split
from medkg.graph.store import Parameters

_LIMIT = 2e8
_STORED, _A_NUMBER_IN_A_RANGE = 50, 10
# The time limit keeps a collected list to about this, unless its items are large themselves.
_COLLECTED, _LARGE_ITEM = 1e6, 3e4
_MOST_NESTED_LOOPS = 3
_LOOPS = {"all", "any", "none", "single"}
_CLAUSES = ("MATCH", "WITH", "UNWIND", "RETURN", "WHERE", "ORDER", "CALL", "UNION", "YIELD")
_OPERATORS = {"AND", "OR", "XOR", "NOT", "IN", "IS", "NULL", "CASE", "WHEN", "THEN", "ELSE", "END", "CONTAINS"}
_KEYWORDS = {*_CLAUSES, *_OPERATORS, "STARTS", "ENDS", "TRUE", "FALSE", "DISTINCT"}
_BACKTRACKING = re.compile(r"\)[*+{]|\\+[1-9k]|\(\?(?![isu]+\)|:)")
_TOO_MUCH = (
    "an expression in this query could run for too long, and the engine cannot stop it; "
    "use UNWIND in place of loops over long lists, or use `medkg cypher`"
)


def check(parts: list[Part], parameters: Parameters) -> None:
    _Estimate(parameters).clauses(parts, {})


class _Estimate:
    def __init__(self, parameters: Parameters) -> None:
        self._parameters = parameters
        self._sizes = {name: len(orjson.dumps(value)) for name, value in parameters.items()}
        self._named: dict[str, float] = {}
        self._variables_read = self._loops = 0

    def clauses(self, parts: list[Part], bound: Mapping[str, float]) -> float:
        total = 0.0
        for item in split(parts, ",", *_CLAUSES):
            before = self._variables_read
            expression, *aliases = split(item, "AS")
            total += (size := self._size(expression, bound))
            for alias, *rest in filter(None, aliases):
                # Counted once more for each variable in it, since a stored value may be far larger than we assume.
                collected = [part.called for part in expression[-1:]] == ["collect"] and len(expression) == 2
                grown = size if collected else size * max(1, self._variables_read - before)
                self._named[alias.name] = max(grown, self._named.get(alias.name, 0))
                total += self._size(rest, bound)
        return total

    def _size(self, parts: list[Part], bound: Mapping[str, float]) -> float:
        total = operand = 0.0
        for at, part in enumerate(parts):
            before, after = parts[at - 1].word if at else "", parts[at + 1 : at + 2]
            if part.kind == "group":
                size = self._group(part, before, bound)
            elif part.word == "=~":
                size = (1 + operand) ** self._repeats(parts[at + 1 : at + 3])
            elif (
                part.kind == "name" and part.word not in _KEYWORDS and not any(p.called or p.word == ":" for p in after)
            ):
                self._variables_read += 1
                size = max(bound.get(part.name, 0), self._named.get(part.name, 0)) or _STORED
            elif part.kind == "parameter":
                size = self._sizes.get(part.name, 1)
            else:
                size = len(part.text) if part.kind == "text" else part.kind == "number"
            total += size
            operand = 0 if part.word in {"AND", "OR", "XOR", ","} else operand + size
        return _bounded(max(total, 1))

    def _group(self, group: Part, before: str, bound: Mapping[str, float]) -> float:
        inside, called = group.inside, group.called
        if called == "range":
            return self._range(inside, bound)
        if called == "reduce":
            return self._reduce(inside, bound)
        if called == "replace":
            *text, new = split(inside, ",")
            if self._constant(new) is None:
                raise QueryError("over HTTP, the last argument of replace() must be a text or a parameter")
            return _bounded(sum(self._size(piece, bound) for piece in text) * self._size(new, bound))
        if (group.text == "[" or called in _LOOPS) and [part.word for part in inside[1:2]] == ["IN"]:
            size = self._loop(inside, bound)
        elif group.text == "{" and (before in {"CALL", "EXISTS", "COUNT", "COLLECT"} or _has(inside, "RETURN")):
            size = self.clauses(inside, bound)
        else:
            size = self._size(inside, bound)
        if called == "collect" or (before, group.text) == ("COLLECT", "{"):
            return _bounded(_COLLECTED * max(1, size / _LARGE_ITEM))
        if group.text == "[" and _has(inside, "|") and _has(inside, "-") and before != "-":
            size *= _STORED  # A pattern comprehension.
        # In a loop, what counts is the work, and not the size of its result.
        return 1 if called in SCALAR_FUNCTIONS and not self._loops else _bounded(size)

    def _loop(self, inside: list[Part], bound: Mapping[str, float], passes: int = 1) -> float:
        """`x IN list WHERE … | …`. The dearest list has either many small items or a single large one."""
        source, *steps = split(inside[2:], "WHERE", "|")
        length = self._size(source, bound)
        self._loops += 1
        if self._loops > _MOST_NESTED_LOOPS:
            raise QueryError(_TOO_MUCH)
        small, large = (sum(self._size(step, {**bound, inside[0].name: x}) for step in steps) for x in (1, length))
        self._loops -= 1
        return _bounded(max(length**passes * small + large, length))

    def _reduce(self, inside: list[Part], bound: Mapping[str, float]) -> float:
        """Only `total + …` is bounded. A total that is a list or text is copied at each step."""
        start, *rest = split(inside, ",")
        loop = [part for piece in rest for part in piece]
        step = split(loop, "|")[-1]
        total = start[0].name if start else ""
        if _mentions(loop, total) > 1 or _mentions(loop, total) != sum(part.name == total for part in step):
            raise QueryError(_TOO_MUCH)
        return self._size(start[2:], bound) * self._loop(loop, {**bound, total: 1}, passes=2)

    def _range(self, inside: list[Part], bound: Mapping[str, float]) -> float:
        """Its ends may add and subtract constants and the lengths of lists."""
        length = 0.0
        for part in (part for end in split(inside, ",")[:2] for part in end):
            if part.called in {"size", "length"}:
                length += self._size(part.inside, bound)
            elif type(number := self._constant([part])) is int:
                length += abs(number) * _A_NUMBER_IN_A_RANGE
            elif part.word not in {"+", "-", "SIZE", "LENGTH"}:
                raise QueryError("over HTTP, the ends of range() must be whole numbers, parameters or sizes of lists")
        return _bounded(length + 1)

    def _repeats(self, following: list[Part]) -> int:
        """How many repeats in a regular expression can backtrack."""
        pattern = self._constant(following[:1])
        goes_on = any(part.kind != "name" and part.word not in {",", "|"} for part in following[1:])
        if isinstance(pattern, str) and not goes_on and not _BACKTRACKING.search(pattern):
            repeats = sum(map(pattern.removesuffix(".*").count, "*+{"))
            if repeats <= 2 and sum(map(pattern.count, "?|")) <= 10:
                return max(repeats, 1)
        raise QueryError(
            "over HTTP, a regular expression must be one text or parameter, with at most two repeats and none of a "
            "group; try CONTAINS"
        )

    def _constant(self, parts: list[Part]) -> object:
        match parts:
            case [Part("text", text)]:
                return text[1:-1]
            case [Part("number", text)] if text.isascii() and text.isdigit() and len(text) < 20:
                return int(text)
            case [Part("parameter") as part]:
                return self._parameters.get(part.name)
        return None


def _has(parts: list[Part], word: str) -> bool:
    return any(part.word == word for part in parts)


def _mentions(parts: list[Part], name: str) -> int:
    return sum((part.kind == "name" and part.name == name) + _mentions(part.inside, name) for part in parts)


def _bounded(size: float) -> float:
    if size > _LIMIT:
        raise QueryError(_TOO_MUCH)
    return size
