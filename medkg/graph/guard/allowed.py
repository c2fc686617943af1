"""The clauses, functions and procedures that read the graph and touch nothing else. All others are refused."""

from itertools import pairwise, takewhile

from medkg.errors import QueryError
from medkg.graph.guard.syntax import Part

ONLY_READS = "Cypher over HTTP only reads the graph; to change it, use `medkg cypher --write`"


def _names(text: str) -> frozenset[str]:
    return frozenset(text.lower().split())


PROCEDURES = _names(
    """db.labels db.relationshipTypes db.propertyKeys db.schema.visualization db.schema.nodeTypeProperties
    db.schema.relTypeProperties db.index.vector.queryNodes db.index.vector.queryRelationships"""
)
SCALAR_FUNCTIONS = _names(
    """count sum avg stDev stDevP percentileCont percentileDisc size length char_length character_length isEmpty exists
    id elementId type valueType toInteger toIntegerOrNull toFloat toFloatOrNull toBoolean toBooleanOrNull abs ceil floor
    round sign sqrt exp log log10 e pi rand isNaN sin cos tan cot asin acos atan atan2 degrees radians haversin
    timestamp randomUUID date datetime localdatetime time localtime duration duration.between duration.inDays
    duration.inMonths duration.inSeconds date.truncate datetime.truncate point point.distance vector.similarity.cosine
    vector.similarity.euclidean all any none single"""
)
"""Their result is small, whatever they are given."""
_CALLABLE = PROCEDURES | SCALAR_FUNCTIONS | _names(
    """collect min max coalesce nullIf head last tail reverse range reduce keys properties labels nodes relationships
    startNode endNode toString toStringOrNull toStringList toIntegerList toFloatList toBooleanList toLower toUpper lower
    upper trim ltrim rtrim btrim left right substring split replace normalize shortestPath allShortestPaths
    match where return with unwind call by distinct and or xor not in case when then else contains skip limit offset
    path paths shortest groups"""
)  # fmt: skip
_FIRST = {"MATCH", "OPTIONAL", "WITH", "UNWIND", "RETURN", "CALL", "SHOW"}
_WRITING = {"CREATE", "MERGE", "SET", "DELETE", "REMOVE", "FOREACH", "INSERT", "DROP"}
_ELSEWHERE = {"LOAD", "USE", "TERMINATE", "SHOW", "LET", "FOR"}
_SHOWN = {"INDEX", "INDEXES", "CONSTRAINT", "CONSTRAINTS"}


def check(parts: list[Part]) -> None:
    first, second, *_ = [*(part.word for part in parts[:2]), "", ""]
    _check(parts[1:] if first == "SHOW" and second in _SHOWN else parts)
    if first not in _FIRST:
        raise QueryError("a query begins with MATCH, OPTIONAL MATCH, WITH, UNWIND, RETURN, CALL or SHOW INDEXES")


def _check(parts: list[Part]) -> None:
    edge = Part("sign", "")
    for at, ((before, part), after) in enumerate(zip(pairwise([edge, *parts]), [*parts, edge][1:], strict=True)):
        # Next to a colon, such a word is a label or a map's key.
        keyword = part.word if ":" not in {before.word, after.word} else ""
        if keyword in _WRITING:
            raise QueryError(ONLY_READS)
        if keyword in _ELSEWHERE:
            raise QueryError(f"{keyword} is not allowed over HTTP; if it is a name, write `{part.text}`")
        if part.word == "CALL" and after.kind == "name":
            rest = takewhile(lambda later: later.kind == "key" or later.word == ".", parts[at + 2 :])
            if (name := "".join(piece.name for piece in (after, *rest))).lower() not in PROCEDURES:
                raise QueryError(f"the procedure {name} is not allowed over HTTP; schema and vector look-ups are")
        if part.called and part.called not in _CALLABLE:
            raise QueryError(f"{part.called}() is not among the functions that are allowed over HTTP")
        _check(part.inside)
