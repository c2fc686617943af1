"""The fast paths, held to the formulas written out plainly."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from medkg.embeddings.features import Block, merge_images
from medkg.embeddings.index import TripleIndex
from medkg.embeddings.losses import Objective
from medkg.embeddings.model import MultimodalModel, inputs_for
from medkg.embeddings.ranking import metrics, ranks
from medkg.embeddings.sampling import Sampler
from medkg.embeddings.scoring import EnergyScorer
from medkg.embeddings.settings import settings_for
from medkg.embeddings.split import distinct, hold_out

CPU, NODES, RELATIONS = torch.device("cpu"), 14, 3


def random_triples(seed, count=40):
    return distinct(np.random.default_rng(seed).integers([NODES, RELATIONS, NODES], size=(count, 3)))


def random_model(name, multimodal=True, relations=RELATIONS):
    """A float64 model whose every parameter is far from its starting value."""
    torch.manual_seed(0)
    generator, chosen = np.random.default_rng(0), settings_for(name, dimension=6, dropout=0.0)
    blocks = {
        "name": Block(np.arange(NODES), generator.normal(size=(NODES, 5))),
        "image": Block(np.array([1, 4]), generator.normal(size=(2, 3))),
    }
    blocks = blocks if multimodal else {}
    model = MultimodalModel(chosen, NODES, relations, {kind: b.vectors.shape[1] for kind, b in blocks.items()}).double()
    for parameter in model.parameters():
        if parameter.requires_grad:
            parameter.data.normal_(std=0.3)
    return model, inputs_for(chosen, TripleIndex(random_triples(0), NODES, relations, CPU), blocks, torch.float64)


def naive_energy(name, nodes, relations, head, relation, tail):
    def e(a, b):
        if name == "rotate":
            turn = torch.exp(1j * torch.pi * relations["phase"][relation].view(2, -1).sum(0))
            return (torch.complex(*a.chunk(2)) * turn - torch.complex(*b.chunk(2))).abs().square().sum()
        if name != "transe":
            w = relations["normal"][relation] / relations["normal"][relation].norm()
            a, b = a - (w @ a) * w, b - (w @ b) * w
        return (a + relations["translation"][relation] - b).square().sum()

    hs, ts = nodes.structure[head], nodes.structure[tail]
    if nodes.multimodal is None:
        return e(hs, ts)
    hm, tm = nodes.multimodal[head], nodes.multimodal[tail]
    return e(hs, ts) + e(hm, tm) + e(hs + hm, ts + tm) + e(hs, tm) + e(hm, ts)


def everything_allowed():
    return torch.ones(2 * RELATIONS, 1, dtype=torch.bool), torch.zeros(NODES, dtype=torch.long)


@pytest.mark.parametrize("multimodal", [True, False])
@pytest.mark.parametrize("name", ["transh", "paper", "transe", "rotate"])
@torch.no_grad()
def test_scores_are_the_five_energies(name, multimodal):
    model, inputs = random_model(name, multimodal)
    nodes, relations, scale = model.nodes(inputs), model.relations(), model.log_scale.exp()
    scorer = EnergyScorer(model.interaction, nodes, relations, scale, *everything_allowed())
    for relation in range(2 * RELATIONS):
        triples = [(head, relation, tail) for head, tail in itertools.product(range(NODES), repeat=2)]
        naive = torch.stack([naive_energy(name, nodes, relations, *triple) for triple in triples])
        torch.testing.assert_close(scorer.energies(torch.tensor(triples)), naive, rtol=0, atol=1e-10)
        fast, slow = scorer.scores(torch.arange(NODES), relation), -scale[relation] * naive.view(NODES, NODES)
        torch.testing.assert_close(fast - fast[:, :1], slow - slow[:, :1], rtol=0, atol=1e-10)


@pytest.mark.parametrize("name", ["transh", "paper", "rotate"])
def test_the_trainers_loss_and_gradients_are_those_of_the_formula(name):
    model, inputs = random_model(name)
    triples, chosen = random_triples(0), torch.arange(inputs.index.size) % 3 == 0
    fast = Objective(model, inputs, *everything_allowed())(chosen)

    def both_ways(rows):
        return [tuple(row) for row in rows.tolist()] + [(t, r + RELATIONS, h) for h, r, t in rows.tolist()]

    known, hidden = set(both_ways(triples)), both_ways(triples[chosen.numpy()])
    nodes, relations, losses = model.nodes(inputs, (~chosen[inputs.index.edge]).float()), model.relations(), []
    for head, relation, tail in hidden:
        if name == "paper" and relation >= RELATIONS:  # The paper corrupts the head of the triple as it stands.
            energies = [
                naive_energy(name, nodes, relations, other, relation - RELATIONS, head) for other in range(NODES)
            ]
        else:
            energies = [naive_energy(name, nodes, relations, head, relation, other) for other in range(NODES)]
        scores = -model.log_scale[relation].exp() * torch.stack(energies)
        wrong = [other for other in range(NODES) if (head, relation, other) not in known]
        if name == "paper":
            losses.append(torch.relu(model.settings.margin + scores[wrong] - scores[tail]).sum() / NODES)
        else:
            rivals = wrong + [other for other in range(NODES) if (head, relation, other) in hidden]
            losses.append(scores[rivals].logsumexp(0) - scores[tail])
    slow = torch.stack(losses).mean()
    torch.testing.assert_close(fast, slow, rtol=0, atol=1e-10)
    learned = [parameter for parameter in model.parameters() if parameter.requires_grad]
    torch.testing.assert_close(
        torch.autograd.grad(fast, learned), torch.autograd.grad(slow, learned), rtol=0, atol=1e-9
    )


@pytest.mark.parametrize("relations", [RELATIONS, 40])
def test_a_hidden_edge_is_as_if_absent(relations):
    model, inputs = random_model("transh", relations=relations)
    kept = np.arange(inputs.index.size) % 3 > 0
    without = inputs_for(model.settings, TripleIndex(random_triples(0)[kept], NODES, relations, CPU), {}, torch.float64)
    hidden = model.nodes(inputs, torch.from_numpy(kept)[inputs.index.edge].float())
    torch.testing.assert_close(hidden, model.nodes(replace(without, features=inputs.features)))


def test_the_encoders_own_backward_pass_is_right():
    model, inputs = random_model("transh")
    visible = (inputs.index.edge % 3 > 0).float()

    def encode(x, counts):
        arguments = x, None, inputs.neighbourhoods, visible
        return torch.func.functional_call(model.encoder, {"counts": counts}, arguments)

    assert torch.autograd.gradcheck(encode, (model.own, model.encoder.counts), fast_mode=True)


class TableScorer:
    def __init__(self, table, pool):
        self.table, self.pool = table, pool

    def candidates(self, relation):
        return self.pool

    def scores(self, heads, relation):
        return self.table[relation, heads][:, self.pool]


@settings(max_examples=30)
@given(st.integers(0, 1000), st.sets(st.integers(0, NODES - 1), min_size=1))
def test_ranks_are_filtered_with_ties_averaged(seed, pool):
    known = random_triples(seed)
    table = torch.randint(3, (2 * RELATIONS, NODES, NODES), generator=torch.Generator().manual_seed(seed)).float()
    queries, everything = (TripleIndex(rows, NODES, RELATIONS, CPU) for rows in (known[::3], known))
    true = set(zip(everything.head.tolist(), everything.relation.tolist(), everything.tail.tolist(), strict=True))
    expected = []
    for head, relation, tail in zip(
        queries.head.tolist(), queries.relation.tolist(), queries.tail.tolist(), strict=True
    ):
        score = [table[relation, head, other].item() if other in pool else -1 for other in range(NODES)]
        rivals = [score[other] for other in range(NODES) if (head, relation, other) not in true]
        expected.append(1 + sum(s > score[tail] for s in rivals) + rivals.count(score[tail]) / 2)
    assert ranks(TableScorer(table, torch.tensor(sorted(pool))), queries, everything).tolist() == expected


def test_a_constant_model_scores_as_chance():
    index = TripleIndex(np.array([[0, 0, 1]]), 99, 1, CPU)
    result = metrics(ranks(TableScorer(torch.zeros(2, 99, 99), torch.arange(99)), index, index))
    assert result["mrr"] == 1 / 50 and result["hits@10"] == 0


@given(st.integers(0, 100))
def test_held_out_triples_are_apart_and_answerable(seed):
    triples = distinct(np.random.default_rng(seed).integers([500, 4, 500], size=(900, 3)))
    split = hold_out(triples, seed)
    assert len(split.valid) == len(split.test) > 0 and sum(map(len, vars(split).values())) == len(triples)
    assert (distinct(*vars(split).values()) == triples).all()
    assert set(split.train[:, [0, 2]].ravel()) == set(triples[:, [0, 2]].ravel())


def test_the_noise_filter_drops_a_stray_image():
    alike = np.array([[1, 0.1, 0], [1, -0.1, 0], [1, 0, 0]], np.float32)
    np.testing.assert_allclose(merge_images(np.vstack([alike, [[0, 0, 1]]])), [1, 0, 0], atol=1e-6)
    np.testing.assert_array_equal(merge_images(alike[:1]), alike[0])


def test_weighted_negatives_stand_for_their_whole_pool():
    torch.manual_seed(0)
    triples = distinct(np.random.default_rng(0).zipf(1.5, size=(600, 3)) % [100, 1, 100])
    allowed, labels = torch.ones(2, 1, dtype=torch.bool), torch.zeros(100, dtype=torch.long)
    sampler = Sampler(TripleIndex(triples, 100, 1, CPU), allowed, labels, 30, uniform=False, wide=False)
    chunks = [next(sampler.chunks(torch.tensor([0]))) for _ in range(1000)]
    assert all(len(chunk.negatives) == 30 and (chunk.negatives.diff() > 0).all() for chunk in chunks)
    estimates = [(chunk.negatives * chunk.log_weights[:, 0].exp()).sum().item() for chunk in chunks]
    assert np.mean(estimates) == pytest.approx(sum(range(100)), rel=0.03)


def test_a_wide_run_gives_each_relation_its_own_unbiased_draw():
    torch.manual_seed(0)
    triples = distinct(np.random.default_rng(0).zipf(1.5, size=(600, 3)) % [100, 1, 100])
    index, labels = TripleIndex(triples, 100, 1, CPU), (torch.arange(100) >= 80).long()
    sampler = Sampler(index, torch.eye(2, dtype=torch.bool), labels, 30, uniform=False, wide=True)
    chunks = [chunk for _ in range(500) for chunk in sampler.chunks(torch.arange(2 * index.size))]
    sums = np.mean([(chunk.negatives.float() @ chunk.log_weights.exp()).tolist() for chunk in chunks], axis=0)
    assert len(chunks) == 500 and sums.tolist() == pytest.approx([sum(range(80)), sum(range(80, 100))], rel=0.03)
