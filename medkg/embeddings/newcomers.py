"""Vectors for nodes that joined the graph after training. The trained nodes keep theirs."""

from dataclasses import replace

import numpy as np
import torch

from medkg.embeddings.features import Block, Featuriser
from medkg.embeddings.index import TripleIndex
from medkg.embeddings.model import MultimodalModel, inputs_for
from medkg.embeddings.settings import PYKEEN
from medkg.embeddings.split import renumber
from medkg.embeddings.trained import Trained
from medkg.graph.snapshot import Ids, Snapshot
from medkg.learning.devices import to_arrays, to_tensors
from medkg.learning.saving import Arrays, under
from medkg.learning.vector_cache import Vectors


def with_newcomers(trained: Trained, snapshot: Snapshot, featuriser: Featuriser) -> Trained:
    """M comes from a newcomer's text and images. S comes from the encoder, or else is its neighbours' mean."""
    old = len(trained.keys)
    grown = replace(trained, keys=[*trained.keys, *(key for key in snapshot.keys if key not in trained.ids)])
    ids = np.array([grown.ids[key] for key in snapshot.keys])
    fresh = {} if trained.settings.model.startswith(PYKEEN) else _encode(grown, old, ids, snapshot, featuriser)
    if not trained.settings.neighbours:
        fresh["structure"] = _neighbour_means(
            trained.nodes["structure"], ids[snapshot.edges[:, [0, 2]]], len(grown.keys)
        )
    return replace(grown, nodes={part: np.vstack([known, fresh[part][old:]]) for part, known in trained.nodes.items()})


@torch.no_grad()
def _encode(grown: Trained, old: int, ids: Ids, snapshot: Snapshot, featuriser: Featuriser) -> Arrays:
    settings, device, count = grown.settings, featuriser.device, len(grown.keys)
    # Only the newcomers and their neighbours bear on the result, so only they are read.
    edges = snapshot.edges[(ids[snapshot.edges[:, [0, 2]]] >= old).any(axis=1)]
    rows = np.union1d(np.flatnonzero(ids >= old), edges[:, [0, 2]])
    widths = {name: len(matrix) for name, matrix in under("dense", grown.weights).items()}
    blocks = featuriser.blocks(snapshot.nodes[rows], only=widths)
    blocks = {name: Block(ids[rows[nodes]], vectors) for name, (nodes, vectors) in blocks.items()}
    index = TripleIndex(renumber(edges, snapshot, grown.ids, grown.relations), count, len(grown.relations), device)
    model = MultimodalModel(settings, count, len(grown.relations), widths).to(device).eval()
    own = np.pad(grown.weights["own"], ((0, count - old), (0, 0)))
    model.load_state_dict(to_tensors(grown.weights | {"own": own}, device))
    return to_arrays(model.nodes(inputs_for(settings, index, blocks, torch.float32))._asdict())


def _neighbour_means(known: Vectors, pairs: Ids, count: int) -> Vectors:
    pairs = np.vstack([pairs, pairs[:, ::-1]])
    nodes, neighbours = pairs[(pairs[:, 0] >= len(known)) & (pairs[:, 1] < len(known))].T
    sums = np.zeros((count, known.shape[1]), np.float32)
    np.add.at(sums, nodes, known[neighbours])
    sums /= np.bincount(nodes, minlength=count).clip(1)[:, None]
    return sums
