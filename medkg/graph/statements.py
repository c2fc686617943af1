"""Every Cypher statement, written once for both stores.

Names and values travel as parameters. Labels and relation types cannot, so they are checked and quoted here.
"""

from collections.abc import Sequence
from typing import NamedTuple

from medkg.errors import InputError
from medkg.graph.schema import INTERNAL_PREFIX, check_type_length, check_type_name

HEADER = INTERNAL_PREFIX
RETRACTION = f"{INTERNAL_PREFIX}Retraction"
COPY = f"{INTERNAL_PREFIX}Copy"

READ_HEADER = (
    f"OPTIONAL MATCH (h:{HEADER}) OPTIONAL MATCH (c:{COPY}) "
    "RETURN h IS NOT NULL AS found, h.format AS format, h.labels AS labels, h.writer AS writer, "
    "h.unfinished AS unfinished, c.written AS copied"
)
INTERNAL_CONSTRAINTS = tuple(
    f"CREATE CONSTRAINT IF NOT EXISTS FOR (n:{label}) REQUIRE n.key IS UNIQUE" for label in (HEADER, RETRACTION)
)
_OTHERS = "[name IN coalesce(h.unfinished, []) WHERE NOT name IN $sources]"
BEGIN_WRITING = (
    f"MERGE (h:{HEADER} {{key: 'graph'}}) "
    f"SET h.format = $format, h.labels = $labels, h.writer = $writer, h.unfinished = {_OTHERS} + $sources"
)
# The SET takes the header's lock before the writer is read, and holds it until the batch commits.
CONFIRM_WRITER = f"MATCH (h:{HEADER}) SET h.format = $format RETURN h.writer AS writer"
END_WRITING = f"MATCH (h:{HEADER}) SET h.labels = $labels, h.unfinished = {_OTHERS} REMOVE h.writer"

READ_RETRACTIONS = f"MATCH (n:{RETRACTION}) RETURN n.key AS key, n.sources AS sources, n.held AS held"
PUT_RETRACTIONS = f"UNWIND $rows AS row MERGE (n:{RETRACTION} {{key: row[0]}}) SET n.sources = row[1], n.held = row[2]"
DELETE_RETRACTIONS = f"UNWIND $rows AS key MATCH (n:{RETRACTION} {{key: key}}) DELETE n"

COUNT_NODES = "MATCH (n) RETURN labels(n) AS labels, count(*) AS count"
COUNT_EDGES = "MATCH ()-[r]->() RETURN type(r) AS relation, count(*) AS count"
COUNT_SOURCES = "MATCH (n) UNWIND n.sources AS source RETURN labels(n) AS labels, source, count(*) AS count"
LABELS_IN_USE = "CALL db.labels() YIELD label RETURN label AS name"
RELATIONS_IN_USE = "CALL db.relationshipTypes() YIELD relationshipType RETURN relationshipType AS name"

# A vector would outweigh all else, and neither a snapshot nor a load has any use for it.
_SAID = "n {.*, embedding: null} AS properties"
SCAN_NODES = f"MATCH (n) WHERE n.name IS NOT NULL RETURN id(n) AS id, labels(n) AS labels, {_SAID}"
SCAN_EDGES = (
    "MATCH (a)-[r]->(b) RETURN id(a) AS head, type(r) AS relation, r.sources AS sources, collect(id(b)) AS tails"
)

# These three also run on Neo4j 4, which holds many of the graphs made from medical.json.
FOREIGN_NODES = "MATCH (n) RETURN id(n) AS id, labels(n) AS labels, properties(n) AS properties"
FOREIGN_EDGES = (
    "MATCH (a)-[r]->(b) RETURN id(a) AS head, type(r) AS relation, id(b) AS tail, properties(r) AS properties"
)
PING = "RETURN 1 AS one"

SHOW_CONSTRAINTS, SHOW_INDEXES = "SHOW CONSTRAINTS", "SHOW INDEXES"
DELETE_HEADER = f"MATCH (h:{HEADER}) DELETE h"
BEGIN_COPY = f"CREATE (:{COPY} {{writer: $writer, written: 0}})"
TAKE_COPY = f"MATCH (c:{COPY}) SET c.writer = $writer"
# As with CONFIRM_WRITER, the SET takes the lock.
CONFIRM_COPY = f"MATCH (c:{COPY}) SET c.written = c.written + $count RETURN DISTINCT c.writer AS writer"
END_COPY = f"MATCH (c:{COPY}) DELETE c"
ERASE = (
    "MATCH ()-[r]->() WITH r LIMIT $limit DELETE r RETURN count(*) AS count",
    f"MATCH (n) WHERE NOT n:{COPY} WITH n LIMIT $limit DELETE n RETURN count(*) AS count",
)


class Parsed(NamedTuple):
    """A property that JSON cannot carry, so that it travels as text, and the Cypher function that reads it back."""

    key: str
    function: str
    is_list: bool


def _whole(element: str) -> str:
    """Its properties, and the type and text of each item of those that JSON cannot carry. Vectors are spared that."""
    plain = (
        "CASE valueType(x) WHEN 'STRING NOT NULL' THEN true WHEN 'INTEGER NOT NULL' THEN true "
        "WHEN 'BOOLEAN NOT NULL' THEN true WHEN 'FLOAT NOT NULL' THEN x - x = 0 ELSE false END"
    )
    items = f"[] + {element}[k]"
    odd = f"CASE WHEN k = 'embedding' THEN false ELSE NOT all(x IN {items} WHERE {plain}) END"
    described = f"[k, valueType({element}[k]), [x IN {items} | [valueType(x), toStringOrNull(x)]]]"
    return f"properties({element}) AS properties, [k IN keys({element}) WHERE {odd} | {described}] AS odd"


_BARE = "keys(r) = ['sources']"
WHOLE_NODES = f"MATCH (n) RETURN id(n) AS id, labels(n) AS labels, {_whole('n')}"
WHOLE_EDGES = (
    f"MATCH (a)-[r]->(b) WHERE NOT {_BARE} RETURN id(a) AS head, type(r) AS relation, id(b) AS tail, {_whole('r')}"
)
BARE_EDGES = SCAN_EDGES.replace(" RETURN", f" WHERE {_BARE} RETURN")

_NAMED = "RETURN elementId(n) AS id, labels(n) AS labels, properties(n) AS properties"
NODES_CALLED = f"MATCH (n) WHERE n.name = $name {_NAMED}"
_BY_ID = "UNWIND $rows AS id MATCH (a) WHERE elementId(a) = id"
NEIGHBOURS = f"{_BY_ID} MATCH (a)--(n) RETURN DISTINCT elementId(n) AS id"
NODES_BY_ID = f"UNWIND $rows AS id MATCH (n) WHERE elementId(n) = id {_NAMED}"
EDGES_FROM_IDS = (
    f"{_BY_ID} MATCH (a)-[r]->(b) "
    "RETURN id AS head, type(r) AS relation, elementId(b) AS tail, properties(r) AS properties"
)

_SOLE = f"r.sources = [$source] AND {_BARE}"
DELETE_SOLE_EDGES = f"{_BY_ID} MATCH (a)-[r]->() WHERE {_SOLE} DELETE r"

_NODE = f"RETURN n.name AS name, {_SAID}"
_FANS = (
    "RETURN a.name AS head, type(r) AS relation, labels(b) AS labels, properties(r) AS properties, "
    "collect(b.name) AS tails"
)
_EDGE = "RETURN a.name AS head, type(r) AS relation, labels(b) AS labels, b.name AS tail, properties(r) AS properties"


def _quoted(name: str) -> str:
    if name not in (HEADER, RETRACTION):
        check_type_name(name)
    return _quoted_key(name)


def _quoted_key(key: str) -> str:
    if "\\u" in key.lower():  # Neo4j expands these escapes before it parses backticks.
        raise InputError(f"the name {key!r} cannot be written in Cypher, because it contains \\u")
    return "`" + key.replace("`", "``") + "`"


def _named(label: str) -> str:
    return f"UNWIND $rows AS name MATCH (n:{_quoted(label)} {{name: name}})"


def _ends(head: str, tail: str) -> str:
    return f"UNWIND $rows AS row MATCH (a:{_quoted(head)} {{name: row[0]}}) MATCH (b:{_quoted(tail)} {{name: row[1]}})"


def _existing(head: str, relation: str, tail: str) -> str:
    # Comparing sources spares a parallel edge that someone added by hand.
    return f"{_ends(head, tail)} MATCH (a)-[r:{_quoted(relation)}]->(b) WHERE coalesce(r.sources, []) = row[2]"


def unique_names(label: str) -> str:
    return f"CREATE CONSTRAINT IF NOT EXISTS FOR (n:{_quoted(label)}) REQUIRE n.name IS UNIQUE"


def node_names(label: str) -> str:
    return f"MATCH (n:{_quoted(label)}) RETURN n.name AS name"


def nodes_named(label: str) -> str:
    return f"{_named(label)} {_NODE}"


def nodes_from_source(label: str) -> str:
    return f"MATCH (n:{_quoted(label)}) WHERE $source IN n.sources {_NODE}"


def node_ids(label: str) -> str:
    return f"{_named(label)} RETURN name, elementId(n) AS id"


def connected_nodes(label: str) -> str:
    return f"{_named(label)} MATCH (n)--() RETURN DISTINCT n.name AS name"


def create_nodes(label: str) -> str:
    return f"UNWIND $rows AS row CREATE (:{_quoted(label)} {{name: row[0], sources: row[1]}})"


def update_nodes(label: str) -> str:
    return f"UNWIND $rows AS row MATCH (n:{_quoted(label)} {{name: row[0]}}) SET n += row[1]"


def delete_nodes(label: str) -> str:
    return f"{_named(label)} DELETE n"


def edges_from_heads(label: str, relation: str) -> str:
    return f"UNWIND $rows AS name MATCH (a:{_quoted(label)} {{name: name}})-[r:{_quoted(relation)}]->(b) {_EDGE}"


def fans_from_heads(label: str, relations: Sequence[str]) -> str:
    edge = f"[r:{'|'.join(map(_quoted, relations))}]"
    return f"UNWIND $rows AS name MATCH (a:{_quoted(label)} {{name: name}})-{edge}->(b) {_FANS}"


def fans_from_source(label: str, *, sole: bool) -> str:
    """Without `sole`, it leaves out the edges that have this one source and nothing else."""
    condition = "$source IN r.sources" + ("" if sole else f" AND NOT ({_SOLE})")
    return f"MATCH (a:{_quoted(label)})-[r]->(b) WHERE {condition} {_FANS}"


def count_sole_edges(label: str) -> str:
    return f"MATCH (a:{_quoted(label)})-[r]->() WHERE {_SOLE} RETURN elementId(a) AS id, count(*) AS count"


def create_fans(relation: str) -> str:
    """Edges that have only sources, by node id and a row a head: four times as fast as `create_edges` when embedded."""
    return (
        "UNWIND $rows AS row MATCH (a) WHERE elementId(a) = row[0] UNWIND row[1] AS tail "
        f"MATCH (b) WHERE elementId(b) = tail CREATE (a)-[:{_quoted(relation)} {{sources: row[2]}}]->(b)"
    )


def create_edges(head: str, relation: str, tail: str) -> str:
    return f"{_ends(head, tail)} CREATE (a)-[r:{_quoted(relation)}]->(b) SET r += row[2]"


def update_edges(head: str, relation: str, tail: str) -> str:
    return f"{_existing(head, relation, tail)} SET r += row[3]"


def delete_edges(head: str, relation: str, tail: str) -> str:
    return f"{_existing(head, relation, tail)} DELETE r"


def create_blank_nodes(labels: Sequence[str]) -> str:
    check_type_length(":".join(labels))
    written = "".join(f":{_quoted(label)}" for label in labels)
    return f"UNWIND $rows AS row CREATE (n{written}) RETURN row, elementId(n) AS id"


def fill_nodes(parsed: Sequence[Parsed]) -> str:
    return f"UNWIND $rows AS row MATCH (n) WHERE elementId(n) = row[0] {_filling('n', parsed)}"


def create_edges_by_id(relation: str, parsed: Sequence[Parsed]) -> str:
    return (
        "UNWIND $rows AS row MATCH (a) WHERE elementId(a) = row[0] MATCH (b) WHERE elementId(b) = row[3] "
        f"CREATE (a)-[r:{_quoted(relation)}]->(b) {_filling('r', parsed)}"
    )


def _filling(element: str, parsed: Sequence[Parsed]) -> str:
    """A row's second item is the plain properties, and its third holds a list of texts for each parsed one."""
    clauses = [f"SET {element} += row[1]"]
    for at, (key, function, is_list) in enumerate(parsed):
        value = f"[x IN row[2][{at}] | {function}(x)]" if is_list else f"{function}(row[2][{at}][0])"
        clauses.append(f"SET {element}.{_quoted_key(key)} = {value}")
    return " ".join(clauses)


def create_index(name: str, keys: Sequence[str], *, on_edges: bool, unique: bool) -> str:
    pattern = f"()-[x:{_quoted(name)}]-()" if on_edges else f"(x:{_quoted(name)})"
    listed = ", ".join(f"x.{_quoted_key(key)}" for key in keys)
    if unique:
        return f"CREATE CONSTRAINT IF NOT EXISTS FOR {pattern} REQUIRE ({listed}) IS UNIQUE"
    return f"CREATE INDEX IF NOT EXISTS FOR {pattern} ON ({listed})"


def vector_index(label: str, dimension: int) -> tuple[str, ...]:
    """Neo4j only: drop a label's vector index, make it for this dimension, and wait until it can be queried."""
    index = _quoted(f"embedding_{label}")
    options = f"{{indexConfig: {{`vector.dimensions`: {dimension:d}, `vector.similarity_function`: 'cosine'}}}}"
    create = f"CREATE VECTOR INDEX {index} FOR (n:{_quoted(label)}) ON n.embedding OPTIONS {options}"
    return f"DROP INDEX {index} IF EXISTS", create, "CALL db.awaitIndexes(3600)"
