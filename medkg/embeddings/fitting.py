"""From a snapshot to a trained model, and from a trained model back to a scorer."""

from pathlib import Path

import numpy as np
import torch

from medkg.embeddings.features import Featuriser
from medkg.embeddings.interactions import INTERACTIONS, Nodes
from medkg.embeddings.scoring import EnergyScorer, Scorer
from medkg.embeddings.settings import PYKEEN
from medkg.embeddings.split import Split
from medkg.embeddings.trained import Trained
from medkg.embeddings.trainer import Trainer
from medkg.errors import InputError
from medkg.graph.snapshot import Snapshot
from medkg.learning.devices import Ranks, to_arrays, to_tensors


def fit(snapshot: Snapshot, split: Split, featuriser: Featuriser, team: Ranks, checkpoint: Path | None) -> Trained:
    settings, device, progress = featuriser.settings, featuriser.device, featuriser.progress
    if settings.model.startswith(PYKEEN):
        from medkg.embeddings.pykeen_models import fit_pykeen

        if team.size > 1:
            raise InputError("PyKEEN's models train in one process; run this without torchrun")
        return fit_pykeen(snapshot, split, settings, device, progress)
    labels, label_ids = np.unique([key.label for key in snapshot.keys], return_inverse=True)
    trainer = Trainer(
        settings, split, label_ids, len(snapshot.relations), featuriser.blocks(snapshot.nodes), device, team
    )
    trainer.run(checkpoint, progress)
    scorer = trainer.scorer()
    return Trained(
        settings=settings,
        keys=snapshot.keys,
        relations=snapshot.relations,
        split=split,
        history=trainer.history,
        nodes=to_arrays(scorer.nodes._asdict()),
        relation=to_arrays(scorer.relations | {"scale": scorer.scale, "allowed": scorer.allowed}),
        labels=labels.tolist(),
        weights=to_arrays(trainer.model.state_dict()),
        bases=featuriser.bases,
    )


def scorer_of(trained: Trained, device: torch.device) -> Scorer:
    if trained.settings.model.startswith(PYKEEN):
        from medkg.embeddings.pykeen_models import PykeenScorer

        return PykeenScorer.restore(trained, device)
    nodes, relation = to_tensors(trained.nodes, device), to_tensors(trained.relation, device)
    scale, allowed = relation.pop("scale"), relation.pop("allowed")
    return EnergyScorer(
        INTERACTIONS[trained.settings.interaction],
        Nodes(nodes["structure"], nodes.get("multimodal")),
        relation,
        scale,
        torch.nn.functional.pad(allowed, (0, 1)),  # No relation leads to a label that training never saw.
        torch.tensor(trained.label_ids, device=device),
    )
