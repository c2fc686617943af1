"""The paper's triple classification: half the triples are true and half corrupted; a threshold tells them apart."""

import numpy as np
import torch
from numpy.typing import NDArray

from medkg.embeddings.index import TripleIndex, locate
from medkg.embeddings.ranking import chunks
from medkg.embeddings.scoring import EnergyScorer, Scorer
from medkg.embeddings.split import among
from medkg.embeddings.trained import Trained
from medkg.graph.snapshot import Ids

_DRAWS = 20


def accuracy(trained: Trained, scorer: Scorer, test: Ids, known: Ids, device: torch.device) -> float:
    """Each relation's threshold is the one that does best on the validation triples."""
    generator = np.random.default_rng(0)
    sets = []
    for true in (trained.split.valid, test):
        true, false = _corrupted(true, trained.label_ids, known, generator)
        triples = np.vstack([true, false])
        sets.append(
            (triples[:, 1], _plausibility(trained, scorer, triples, device), np.arange(len(triples)) < len(true))
        )
    (tuning_relations, tuning_scores, tuning_truth), (relations, scores, truth) = sets
    thresholds = np.full(len(trained.relations), _threshold(tuning_scores, tuning_truth))
    for relation in np.unique(tuning_relations):
        rows = tuning_relations == relation
        thresholds[relation] = _threshold(tuning_scores[rows], tuning_truth[rows])
    return float(np.mean((scores >= thresholds[relations]) == truth))


def _corrupted(triples: Ids, labels: Ids, known: Ids, generator: np.random.Generator) -> tuple[Ids, Ids]:
    """The triples, and each with its head or tail swapped for another node of that label, making no known triple."""
    by_label = np.argsort(labels, kind="stable")
    sizes = np.bincount(labels)
    starts = sizes.cumsum() - sizes
    false, pending = triples.copy(), np.arange(len(triples))
    for _ in range(_DRAWS):
        false[pending] = triples[pending]
        end = 2 * generator.integers(2, size=len(pending))
        label = labels[triples[pending, end]]
        false[pending, end] = by_label[starts[label] + generator.integers(sizes[label])]
        if not len(pending := pending[among(false[pending], known)]):
            break
    return np.delete(triples, pending, axis=0), np.delete(false, pending, axis=0)


@torch.inference_mode()
def _plausibility(trained: Trained, scorer: Scorer, triples: Ids, device: torch.device) -> NDArray[np.float32]:
    """−E for the paper's model. Softmax training fixes no level for E, so others get log P(t|h,r) + log P(h|t,r)."""
    if trained.settings.as_paper and isinstance(scorer, EnergyScorer):
        return -scorer.energies(torch.tensor(triples, device=device)).cpu().numpy()
    index = TripleIndex(triples, len(trained.keys), len(trained.relations), device)
    total = torch.zeros(len(triples), device=device)
    for relation, candidates, rows in chunks(scorer, index):
        column, inside = locate(candidates, index.tail[rows])
        own = scorer.scores(index.head[rows], relation).log_softmax(1).gather(1, column.unsqueeze(1)).squeeze(1)
        total.index_add_(0, index.edge[rows], own.masked_fill(~inside, -torch.inf))
    return total.cpu().numpy()


def _threshold(scores: NDArray[np.float32], truth: NDArray[np.bool_]) -> float:
    order = np.argsort(-scores, kind="stable")
    return float(scores[order[np.cumsum(np.where(truth[order], 1, -1)).argmax()]]) if len(scores) else 0.0
