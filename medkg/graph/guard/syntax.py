"""A query as tokens, nested by their brackets."""

import re
from dataclasses import dataclass, field

from medkg.errors import QueryError

MAX_CHARACTERS, MAX_DEPTH = 10_000, 30
_TOKEN = re.compile(
    r"""(?P<gap>\s+|//[^\r\n]*|/\*.*?\*/)
    |(?P<text>'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")
    |(?P<parameter>\$(?:\w+|`[^`\\]*`))
    |(?P<number>[0-9]\w*(?:\.[0-9]\w*)?)
    |(?P<name>\w+|(?:`[^`\\]*`)+)
    |(?P<sign>\.\.|=~|\|\||[-+*/%^=<>|&!.,:?()\[\]{}])""",
    re.VERBOSE | re.DOTALL,
)
_CLOSING = {"(": ")", "[": "]", "{": "}"}


@dataclass(frozen=True)
class Part:
    kind: str
    """A group of `_TOKEN`, or "key" for a name after a dot, or "group"."""
    text: str
    """For a group, its opening bracket."""
    inside: list["Part"] = field(default_factory=list)
    called: str = ""
    """For a group that follows a name, that name with its namespace, in lower case."""

    @property
    def word(self) -> str:
        """What a keyword or sign is compared with."""
        return self.text.upper() if self.kind in {"name", "sign", "group"} else ""

    @property
    def name(self) -> str:
        return self.text.lstrip("$").strip("`")


def parse(query: str) -> tuple[str, list[Part]]:
    """Also gives the text to run. It has no comments, so that no engine can end one elsewhere than we did."""
    if len(query) > MAX_CHARACTERS:
        raise QueryError(f"the query is longer than {MAX_CHARACTERS:,} characters; pass long values as parameters")
    if "\\u" in query.lower():  # Neo4j expands these before it looks for quotes and keywords.
        raise QueryError("write the character itself in place of a \\u escape, or pass the text as a parameter")
    at, pieces, opened = 0, [], [Part("group", "")]
    query = query.strip().rstrip(";")
    while at < len(query):
        if not (token := _TOKEN.match(query, at)) or (token.lastgroup == "sign" and query.startswith("/*", at)):
            advice = "send one statement at a time" if query[at] == ";" else "check the quotes, and the syntax there"
            raise QueryError(f"cannot read the query from {query[at : at + 20]!r} on; {advice}")
        kind, text, at, parts = str(token.lastgroup), token.group(), token.end(), opened[-1].inside
        pieces.append(" " if kind == "gap" and text.strip(" \t\r\n") else text)
        if text in _CLOSING:
            parts.append(Part("group", text, called=dotted_name(parts) if text == "(" else ""))
            opened.append(parts[-1])
        elif text in _CLOSING.values():
            if _CLOSING.get(opened.pop().text) != text:
                raise QueryError(f"the query has a {text} that closes nothing")
        elif kind != "gap":
            parts.append(Part("key" if kind == "name" and parts and parts[-1].word == "." else kind, text))
        if len(opened) > MAX_DEPTH:
            raise QueryError(f"the query nests brackets more than {MAX_DEPTH} deep")
    if len(opened) > 1:
        raise QueryError(f"the query has a {opened[-1].text} that is never closed")
    return "".join(pieces).strip(), opened[0].inside


def dotted_name(parts: list[Part]) -> str:
    """The name with which the parts end, if any."""
    start = len(parts) - 1
    while start >= 2 and parts[start].kind == "key":
        start -= 2
    named = parts and parts[-1].kind in {"name", "key"}
    return "".join(part.name for part in parts[start:]).lower() if named else ""


def split(parts: list[Part], *words: str) -> list[list[Part]]:
    pieces: list[list[Part]] = [[]]
    for part in parts:
        pieces.append([]) if part.word in words else pieces[-1].append(part)
    return pieces
