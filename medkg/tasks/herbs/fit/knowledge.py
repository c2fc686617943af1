"""What the default model reads from the graph, and the guard that keeps held-out prescriptions out of it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from medkg.embeddings.trained import Trained
from medkg.graph.provenance import as_texts, by_source
from medkg.loaders.herbs.core import core
from medkg.loaders.herbs.corpus import CORPUS, unpacked
from medkg.loaders.herbs.terms import HERB, herb
from medkg.tasks.herbs.fit.model import Floats
from medkg.tasks.herbs.fit.vocabulary import FIRST, RARE, Vocabulary
from medkg.tasks.herbs.rulebook import Rulebook, StoredPair
from medkg.text.folding import fold

CO_OCCURRENCE = "CO_OCCURS_WITH"
_PROPERTIES = ("nature", "flavour", "meridian")
_MOST_HELD = 0.1


@dataclass
class Knowledge:
    features: Floats
    pairs: sparse.csr_array
    fingerprints: NDArray[np.int64]
    """Of the loaded prescriptions behind `pairs` and the embeddings."""
    read: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def nothing(vocabulary: Vocabulary) -> Knowledge:
    herbs = len(vocabulary.names)
    return Knowledge(
        np.zeros((herbs, 1), np.float32), sparse.csr_array((herbs, herbs), dtype="f4"), np.empty(0, np.int64)
    )


def read_graph(
    vocabulary: Vocabulary,
    rulebook: Rulebook,
    edges: Callable[[str], Iterable[StoredPair]],
    embeddings: Trained | None,
    held_out: NDArray[np.int64],
) -> Knowledge:
    """`held_out` are the fingerprints of the development prescriptions."""
    known, graph = nothing(vocabulary), rulebook.snapshot
    nodes = {key.name: node for node, key in enumerate(graph.keys) if key.label == HERB} if graph else {}
    # A token goes by its own node, or by the one that loading prescriptions would have made for it.
    by_standard = {core().standard(fold(name)): name for name in nodes} | {name: name for name in nodes}
    names = [by_standard.get(standard, "") for standard in vocabulary.standard]

    stored = [graph.properties(nodes[name]) if graph and name else {} for name in names]
    traits = [{f"{key} {value}" for key in _PROPERTIES for value in as_texts(said.get(key))} for said in stored]
    known.read += ["properties"] if any(traits) else []
    for own, name in zip(traits[FIRST:], vocabulary.standard[FIRST:], strict=True):
        own.update(f"toxicity {found.toxicity}" for found in rulebook.read(name).herbs)
    kinds = sorted(set().union(*traits))
    blocks = [known.features, np.array([[kind in own for kind in kinds] for own in traits], np.float32)]

    corpora = [node for node, key in enumerate(graph.keys) if key.label == CORPUS] if graph else []
    loaded = np.concatenate(
        [known.fingerprints, *(unpacked(graph.properties(n)["fingerprints"]) for n in corpora if graph)]
    )
    # An edge is a sum, from which no one prescription can be taken out again: either all are read, or none.
    trusted = len(loaded) > 0 and np.isin(held_out, loaded).mean() <= _MOST_HELD
    if trusted:
        known.pairs, known.fingerprints = _pairs(vocabulary, edges(CO_OCCURRENCE)), np.unique(loaded)
        known.read.append("co-occurrence")
    elif len(loaded):
        known.notes.append(
            "the graph's prescriptions include the held-out ones, so co-occurrence was counted from the training rows "
            "alone, and no embeddings that were trained on those edges were read"
        )
    if embeddings and (trusted or CO_OCCURRENCE not in embeddings.relations):
        rows = np.array([embeddings.ids.get(herb(name), -1) for name in names])
        if (rows >= 0).any():
            blocks.append(
                (embeddings.vectors[rows] - embeddings.vectors[rows[rows >= 0]].mean(0)) * (rows >= 0)[:, None]
            )
            known.read.append("embeddings")
    known.features = np.hstack([block / np.linalg.norm(block, axis=1, keepdims=True).clip(1e-6) for block in blocks])
    return known


def _pairs(vocabulary: Vocabulary, edges: Iterable[StoredPair]) -> sparse.csr_array:
    counts = np.zeros((len(vocabulary.names),) * 2, np.float32)
    for head, tail, stored in edges:
        one, other = vocabulary.token((head,)), vocabulary.token((tail,))
        if RARE not in (one, other) and one != other:
            weights = (given.properties.get("weight", 1) for given in by_source(stored).values())
            counts[one, other] += sum(weight for weight in weights if isinstance(weight, int | float) and weight > 0)
    return sparse.csr_array(counts + counts.T)
