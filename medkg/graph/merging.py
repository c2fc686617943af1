"""What loading and unloading do to a portion of the graph, worked out in memory before anything is written."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from medkg.graph import provenance
from medkg.graph.portion import Portion, Retracted, is_alias
from medkg.graph.provenance import Attributes, Properties
from medkg.graph.schema import EdgeKey, NodeKey


@dataclass
class Contribution:
    """All that one source says. Both ends of every edge are among its nodes."""

    source: str
    nodes: dict[NodeKey, Attributes | None] = field(default_factory=dict)
    edges: dict[EdgeKey, Attributes | None] = field(default_factory=dict)
    retractions: set[EdgeKey] = field(default_factory=set)
    unchanging: bool = False
    """Whether the source says the same each time, so that what it has said before keeps its place among the others."""


@dataclass
class Counts:
    nodes: int = 0
    edges: int = 0
    aliases: int = 0
    images: int = 0
    retractions: int = 0


@dataclass
class Outcome:
    after: Portion
    added: Counts = field(default_factory=Counts)
    merged: Counts = field(default_factory=Counts)
    """Given by a source, and there already."""
    removed: Counts = field(default_factory=Counts)
    blocked: list[EdgeKey] = field(default_factory=list)
    """Given by a source, and kept out by a retraction."""
    idle: list[EdgeKey] = field(default_factory=list)
    """New retractions that match no fact."""


def merge(before: Portion, withdrawn: Collection[str], contributions: Sequence[Contribution]) -> Outcome:
    """Drop what the `withdrawn` sources gave, then add the contributions in order."""
    # Retracted edges take part like any others, and are set aside again at the end.
    held = {key: retracted.held for key, retracted in before.retractions.items() if retracted.held is not None}
    nodes, edges = dict(before.nodes), held | before.edges
    retractors = {key: set(retracted.sources).difference(withdrawn) for key, retracted in before.retractions.items()}
    for source in withdrawn:
        nodes = {key: rest for key, old in nodes.items() if (rest := provenance.withdraw(old, source)) is not None}
        edges = {key: rest for key, old in edges.items() if (rest := provenance.withdraw(old, source)) is not None}
    for given in contributions:
        for node, attributes in given.nodes.items():
            old = nodes.get(node)
            nodes[node] = provenance.claim(old, given.source, _news(old, given, attributes))
        plain = provenance.claim(None, given.source, None)  # Most edges are new and bare, and can share this.
        for edge, attributes in given.edges.items():
            old = edges.get(edge)
            bare = old is None and attributes is None
            edges[edge] = plain if bare else provenance.claim(old, given.source, _news(old, given, attributes))
        for edge in given.retractions:
            retractors.setdefault(edge, set()).add(given.source)

    outcome = Outcome(Portion(nodes, edges))
    _set_aside(retractors, before, outcome)
    _count(before, contributions, outcome)
    return outcome


def _news(stored: Properties | None, given: Contribution, attributes: Attributes | None) -> Attributes | None:
    if not (given.unchanging and stored and attributes):
        return attributes
    said = provenance.by_source(stored).get(given.source, Attributes()).properties
    return replace(attributes, properties={key: v for key, v in attributes.properties.items() if key not in said})


def _set_aside(retractors: dict[EdgeKey, set[str]], before: Portion, outcome: Outcome) -> None:
    after = outcome.after
    aliases: dict[NodeKey, set[str]] = defaultdict(set)
    for key, sources in retractors.items():
        node = NodeKey(*key[:2])
        if is_alias(key):
            aliases[node].update([key.tail] if sources else [])
        if sources:
            held = after.edges.pop(key, None)
            after.retractions[key] = Retracted(sorted(sources), held)
            matches = key.tail in _listed(after.nodes.get(node), "aliases") if is_alias(key) else held is not None
            if not matches and key not in before.retractions:
                outcome.idle.append(key)
    for node in aliases.keys() & after.nodes.keys():
        after.nodes[node] = provenance.retract_aliases(after.nodes[node], aliases[node])


def _listed(stored: Properties | None, kind: str) -> set[str]:
    return set(provenance.as_texts(stored.get(kind))) if stored else set()


def _count(before: Portion, contributions: Sequence[Contribution], outcome: Outcome) -> None:
    after = outcome.after
    for key in after.retractions:
        for given in contributions:
            attributes = given.nodes.get(NodeKey(*key[:2]))
            if key in given.edges or (is_alias(key) and attributes and key.tail in attributes.aliases):
                outcome.blocked.append(key)
    for kind in ("nodes", "edges", "retractions"):
        offers = [set(getattr(given, kind)) for given in contributions]
        _tally(outcome, kind, set(getattr(before, kind)), set(getattr(after, kind)), offers)
    for kind in ("aliases", "images"):
        old, new = (
            {(k, x) for k, v in side.nodes.items() if kind in v for x in _listed(v, kind)} for side in (before, after)
        )
        offers = [{(k, x) for k, v in given.nodes.items() if v for x in getattr(v, kind)} for given in contributions]
        _tally(outcome, kind, old, new, offers)


def _tally(outcome: Outcome, kind: str, old: set[Any], new: set[Any], offers: list[set[Any]]) -> None:
    fresh = new - old
    setattr(outcome.added, kind, len(fresh))
    setattr(outcome.removed, kind, len(old - new))
    first_offered = len(fresh) - len(fresh.difference(*offers))
    setattr(outcome.merged, kind, sum(len(offer & new) for offer in offers) - first_offered)
