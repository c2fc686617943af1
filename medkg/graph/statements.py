"""Every Cypher statement, written once for both stores.

Names and values travel as parameters. Labels and relation types cannot, so they are checked and quoted here.
"""

from medkg.graph.schema import INTERNAL_PREFIX, check_type_name

HEADER = INTERNAL_PREFIX
RETRACTION = f"{INTERNAL_PREFIX}Retraction"

READ_HEADER = f"MATCH (h:{HEADER}) RETURN h.format AS format, h.labels AS labels"
INTERNAL_CONSTRAINTS = tuple(
    f"CREATE CONSTRAINT IF NOT EXISTS FOR (n:{label}) REQUIRE n.key IS UNIQUE" for label in (HEADER, RETRACTION)
)
BEGIN_WRITING = f"MERGE (h:{HEADER} {{key: 'graph'}}) SET h.format = $format, h.labels = $labels, h.writer = $writer"
# The SET takes the header's lock before the writer is read, and holds it until the batch commits.
CONFIRM_WRITER = f"MATCH (h:{HEADER}) SET h.format = $format RETURN h.writer AS writer"
END_WRITING = f"MATCH (h:{HEADER}) SET h.labels = $labels REMOVE h.writer"

READ_RETRACTIONS = f"MATCH (n:{RETRACTION}) RETURN n.key AS key, n.sources AS sources, n.held AS held"
PUT_RETRACTIONS = f"UNWIND $rows AS row MERGE (n:{RETRACTION} {{key: row[0]}}) SET n.sources = row[1], n.held = row[2]"
DELETE_RETRACTIONS = f"UNWIND $rows AS key MATCH (n:{RETRACTION} {{key: key}}) DELETE n"

COUNT_NODES = "MATCH (n) RETURN labels(n) AS labels, count(*) AS count"
COUNT_EDGES = "MATCH ()-[r]->() RETURN type(r) AS relation, count(*) AS count"
COUNT_SOURCES = "MATCH (n) UNWIND n.sources AS source RETURN labels(n) AS labels, source, count(*) AS count"
LABELS_IN_USE = "CALL db.labels() YIELD label RETURN label AS name"
RELATIONS_IN_USE = "CALL db.relationshipTypes() YIELD relationshipType RETURN relationshipType AS name"

SCAN_NODES = "MATCH (n) WHERE n.name IS NOT NULL RETURN id(n) AS id, labels(n) AS labels, properties(n) AS properties"
SCAN_EDGES = (
    "MATCH (a)-[r]->(b) RETURN id(a) AS head, type(r) AS relation, r.sources AS sources, collect(id(b)) AS tails"
)

_NODE = "RETURN n.name AS name, properties(n) AS properties"
_EDGE = "RETURN a.name AS head, type(r) AS relation, labels(b) AS labels, b.name AS tail, properties(r) AS properties"


def _quoted(name: str) -> str:
    check_type_name(name)
    return "`" + name.replace("`", "``") + "`"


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


def edges_from_source(label: str) -> str:
    return f"MATCH (a:{_quoted(label)})-[r]->(b) WHERE $source IN r.sources {_EDGE}"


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


def vector_index(label: str, dimension: int) -> tuple[str, ...]:
    """Neo4j only: drop a label's vector index, make it for this dimension, and wait until it can be queried."""
    index = _quoted(f"embedding_{label}")
    options = f"{{indexConfig: {{`vector.dimensions`: {dimension:d}, `vector.similarity_function`: 'cosine'}}}}"
    create = f"CREATE VECTOR INDEX {index} FOR (n:{_quoted(label)}) ON n.embedding OPTIONS {options}"
    return f"DROP INDEX {index} IF EXISTS", create, "CALL db.awaitIndexes(3600)"
