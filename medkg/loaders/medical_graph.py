"""A graph made from `medical.json` in the common way, that of Liu Huanyong's `build_medicalgraph.py`.

Its diseases are turned back into the file's records, so that one loader cleans and names both.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from medkg.files.documents import Document
from medkg.graph.provenance import Properties, as_texts
from medkg.graph.schema import EdgeKey, NodeKey
from medkg.loaders import medical_json
from medkg.loaders.records import Edge, Node, Record, Skip
from medkg.loaders.scraped import fault

EDGE_NAME = "relation_name"
"""Where an edge's `name` is kept, since that property identifies nodes."""

_LISTS = {
    ("Disease", "has_symptom", "Symptom"): "symptom",
    ("Disease", "acompany_with", "Disease"): "acompany",
    ("Disease", "belongs_to", "Department"): "cure_department",
    ("Disease", "need_check", "Check"): "check",
    ("Disease", "common_drug", "Drug"): "common_drug",
    ("Disease", "recommand_drug", "Drug"): "recommand_drug",
    ("Disease", "do_eat", "Food"): "do_eat",
    ("Disease", "no_eat", "Food"): "not_eat",
    ("Disease", "recommand_eat", "Food"): "recommand_eat",
}
_PRODUCT, _PARENT = ("Producer", "drugs_of", "Drug"), ("Department", "belongs_to", "Department")
_KINDS = {*_LISTS, _PRODUCT, _PARENT}
_LABELS = {label for head, _, tail in _KINDS for label in (head, tail)}


def translated(name: str, nodes: list[Node], edges: list[Edge]) -> Iterator[Record]:
    """What is not of that layout passes as it is."""
    known = [edge for edge in edges if _kind(edge.key) in _KINDS]
    if not known:
        yield from nodes
        yield from edges
        return
    yield from _diseases(name, nodes, known)
    linked = {end for edge in known for end in (edge.key[:2], edge.key[3:])}
    for node in nodes:
        label, own = node.key.label, node.properties or {}
        if label == "Disease":
            if not _fault(node.key):
                yield node._replace(properties={key: v for key, v in own.items() if key not in medical_json.KEYS})
        elif label in _LABELS and not own and not node.aliases and node.key in linked:
            continue  # Its edges bring it, under the name that the file gives it.
        elif label == "Producer" and not own and not node.aliases:
            yield Skip(node.line, "node", "a product that is linked to no drug", node.key.name)
        elif reason := _fault(node.key):
            yield Skip(node.line, "node", reason, node.key.name)
        else:
            yield node
    for edge in edges:
        if _kind(edge.key) in _KINDS:
            continue
        reason = _fault(NodeKey(*edge.key[:2])) or _fault(NodeKey(*edge.key[3:]))
        yield Skip(edge.line, "edge", reason, f"{edge.key.head} {edge.key.tail}") if reason else edge


def _kind(key: EdgeKey) -> tuple[str, str, str]:
    return key.head_label, key.relation, key.tail_label


def _fault(key: NodeKey) -> str | None:
    return fault(key.name) if key.label in _LABELS else None


def _diseases(name: str, nodes: list[Node], edges: list[Edge]) -> Iterator[Record]:
    diseases: dict[int, dict[str, Any]] = {
        node.line: {key: v for key, v in (node.properties or {}).items() if key in medical_json.KEYS}
        | {"name": node.key.name}
        for node in nodes
        if node.key.label == "Disease"
    }
    parents: dict[str, list[str]] = defaultdict(list)
    for edge in edges:
        if _kind(edge.key) == _PARENT:
            parents[edge.key.head].append(edge.key.tail)
            yield Skip(edge.line, "edge", "as in the file, a disease gets both departments instead", edge.key.head)

    lists: dict[tuple[int, str], list[str]] = defaultdict(list)
    extras: dict[tuple[str, str, str], Properties] = {}
    for line, key, properties in edges:
        own = {field: value for field, value in (properties or {}).items() if field != EDGE_NAME}
        if _kind(key) == _PRODUCT:
            product = medical_json.product_record(line, f"{key.head}({key.tail})")
            yield product._replace(properties=own) if isinstance(product, Edge) else product
        elif field := _LISTS.get(_kind(key)):
            # The edge leads only to the lower department. The disease's own list, where it has one, names both.
            above = parents[key.tail] if field == "cure_department" and field not in diseases[line] else []
            lists[line, field] += [key.tail, *above]
            if own:
                extras[key.head, medical_json.LINKS[field], key.tail] = own
    for line, record in diseases.items():
        for field in medical_json.LINKS:
            record[field] = list(dict.fromkeys([*as_texts(record.get(field)), *lists.get((line, field), ())]))

    for found in medical_json.records(Document(name, "node", values=list(diseases.items()))):
        extra = extras and isinstance(found, Edge) and extras.get((found.key.head, found.key.relation, found.key.tail))
        yield found._replace(properties=extra) if extra and isinstance(found, Edge) else found
