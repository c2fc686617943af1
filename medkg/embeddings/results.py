"""What queries on embeddings return."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Similar:
    label: str
    name: str
    similarity: float
    """The cosine. Nearness in the graph does not make two drugs or foods interchangeable."""


@dataclass(frozen=True)
class MissingLink:
    head_label: str
    head: str
    relation: str
    tail_label: str
    tail: str
    score: float
    """The link's share among this node's missing links of this relation. It is not a chance of being true."""
    predicted: bool = True
    """Always true: no source states this link."""
