"""The graph as PyKEEN takes it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from pykeen.datasets.base import EagerDataset
from pykeen.triples import TriplesFactory

from medkg.embeddings.split import Split
from medkg.graph.schema import NodeKey
from medkg.graph.snapshot import Ids


def triples_factory(triples: Ids, keys: Sequence[NodeKey], relations: Sequence[str]) -> TriplesFactory:
    """Entities are `Label:name`, numbered as in the snapshot.

    It is built from numbers because PyKEEN drops a relation whose name ends in `_inverse` when it reads names.
    """
    return TriplesFactory(
        torch.tensor(np.ascontiguousarray(triples)),
        entity_to_id={":".join(key): node for node, key in enumerate(keys)},
        relation_to_id={name: at for at, name in enumerate(relations)},
    )


def dataset(split: Split, keys: Sequence[NodeKey], relations: Sequence[str]) -> Any:
    training = triples_factory(split.train, keys, relations)
    testing, validation = (
        training.clone_and_exchange_triples(torch.tensor(part)) for part in (split.test, split.valid)
    )
    return EagerDataset(training, testing, validation)
