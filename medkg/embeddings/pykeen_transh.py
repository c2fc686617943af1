"""The multimodal TransH as a PyKEEN model, for `pykeen.pipeline.pipeline(model=MultimodalTransH)`."""

from typing import Any

import torch
from pykeen.losses import NSSALoss
from pykeen.models import ERModel
from pykeen.nn import Embedding, Interaction, TransformedRepresentation
from pykeen.nn.init import PretrainedInitializer
from pykeen.triples import TriplesFactory
from torch import Tensor

from medkg.embeddings.interactions import Nodes, TransH
from medkg.embeddings.lexical import fit_lexical

Pair = tuple[Tensor, Tensor]


class FiveEnergies(Interaction[Pair, Pair, Pair]):
    """−E, for entities (S, M) and relations (normal, translation)."""

    entity_shape = ("d", "d")
    relation_shape = ("d", "d")

    def forward(self, h: Pair, r: Pair, t: Pair) -> Tensor:
        return -TransH().energy(Nodes(*h), {"normal": r[0], "translation": r[1]}, Nodes(*t))


class MultimodalTransH(ERModel[Pair, Pair, Pair]):
    """The paper's representations and energies under PyKEEN's own training loops.

    `features` is [entities, width], as `Workspace.embed.features()` gives it; by default, lexical features of the
    entities' names. There is no neighbour encoder, since those loops cannot hide the edge that is being predicted.
    """

    loss_default = NSSALoss

    def __init__(
        self, *, triples_factory: TriplesFactory, embedding_dim: int = 150, features: Any = None, **kwargs: Any
    ) -> None:
        count = triples_factory.num_entities
        if features is None:
            features = fit_lexical([triples_factory.entity_id_to_label[entity] for entity in range(count)])[0]
        matrix = torch.as_tensor(features, dtype=torch.float32)
        fixed = Embedding(
            max_id=count, shape=matrix.shape[1], initializer=PretrainedInitializer(matrix), trainable=False
        )
        dense = torch.nn.Linear(matrix.shape[1], embedding_dim, bias=False)

        def learned(rows: int) -> Embedding:
            return Embedding(max_id=rows, shape=embedding_dim, initializer="normal", initializer_kwargs={"std": 0.05})

        super().__init__(
            triples_factory=triples_factory,
            interaction=FiveEnergies(),
            entity_representations=[learned(count), TransformedRepresentation(dense, max_id=count, base=fixed)],
            relation_representations=[learned(triples_factory.num_relations) for _ in range(2)],
            **kwargs,
        )
