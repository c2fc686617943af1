"""Training and evaluation speed on bench/medical, beside PyKEEN's TransH, and on a graph ten times as large."""

import json
import statistics
from dataclasses import replace

import numpy as np
import polars as pl
import torch
from pykeen.evaluation import RankBasedEvaluator
from torch_geometric.nn import RGCNConv

from benchmarks.common import medkg, numbered, options, prepared, report, seconds
from benchmarks.peer import Peer
from medkg import Workspace
from medkg.embeddings.index import TripleIndex
from medkg.embeddings.neighbours import NeighbourEncoder, Neighbourhoods
from medkg.embeddings.split import distinct

EVALUATED = 500


def epoch(chosen):
    workspace, files = prepared(chosen, "medical")
    peer = Peer(*numbered(files), torch.device(chosen.device))
    rates = {}
    for batch in (128, 256, 512, 1024, 2048, 4096) if chosen.device == "cpu" else (1024, 4096, 16384, 65536):
        rates[batch] = peer.train("TransH", 8, batch, negatives=64)[1]
        report("PyKEEN TransH, 64 negatives", batch=batch, triples_a_second=round(rates[batch]))
    theirs = len(peer.split.train) / max(rates.values())
    for model in ("transh", "paper"):
        workspace.embed.train(model, valid=files["valid"], snapshot=files["snapshot"], epochs=6, device=chosen.device)
        ours = statistics.median(epoch.seconds for epoch in workspace.embed.trained().history)
        report(f"epoch of {model}", pykeen_s=theirs, medkg_s=ours, times_as_fast=theirs / ours)


def evaluation(chosen):
    """One model, ranked among all entities by both. PyKEEN is timed on a sample, at its best batch size."""
    peer = Peer(*numbered(prepared(chosen, "medical")[1]), torch.device(chosen.device))
    model, test = peer.train("TransH", 15, 2048, negatives=4, learning_rate=0.03)[0], peer.split.test
    known, results = torch.tensor(distinct(*vars(peer.split).values())), []

    def theirs(count, batch):
        sample, evaluator = torch.tensor(test[:count]), RankBasedEvaluator()
        results.append(evaluator.evaluate(model, sample, batch, use_tqdm=False, additional_filter_triples=[known]))

    best = min((1, 4, 16), key=lambda batch: seconds(theirs, 48, batch))
    their_seconds = seconds(theirs, EVALUATED, best) * len(test) / EVALUATED
    sample = peer.evaluate(model, test[:EVALUATED])
    names = ("mrr", "hits@1", "hits@3", "hits@10")
    gap = max(abs(sample[name] - results[-1].get_metric(f"both.realistic.{name}")) for name in names)
    ours = seconds(peer.evaluate, model, test)
    report("evaluation", pykeen_s=their_seconds, medkg_s=ours, times_as_fast=their_seconds / ours, largest_gap=gap)


def encoder(chosen):
    """A forward and a backward pass of the neighbour encoder, beside PyTorch Geometric's R-GCN layer."""
    graph = prepared(chosen, "medical")[0].snapshot()
    device, count, relations = torch.device(chosen.device), len(graph.keys), len(graph.relations)
    index = TripleIndex(graph.edges[:, :3], count, relations, device)
    x = torch.randn(count, 150, device=device, requires_grad=True)
    ours, layout = NeighbourEncoder(relations, 150).to(device), Neighbourhoods(index)
    theirs, pairs = RGCNConv(150, 150, 2 * relations).to(device), torch.stack([index.tail, index.head])
    passes = {
        "pyg_s": lambda: theirs(x, pairs, index.relation),
        "medkg_s": lambda: ours(x, None, layout, torch.ones_like(index.tail, dtype=x.dtype)),
    }

    def both_ways(forward):
        forward().sum().backward()
        return x.grad.sum().item()

    report("encoder, float32", **{name: min(seconds(both_ways, run) for _ in range(3)) for name, run in passes.items()})


def scaling(chosen):
    """Ten copies of the graph under new names, with a fifth of the tails moved to another copy."""
    graph = prepared(chosen, "medical")[0].snapshot()
    for copies in (1, 10):
        generator, count = np.random.default_rng(0), len(graph.keys)
        edges = np.tile(graph.edges, (copies, 1))
        home = np.repeat(np.arange(copies), len(graph.edges))
        edges[:, 0] += count * home
        edges[:, 2] += count * np.where(
            generator.random(len(home)) < 0.2, generator.integers(copies, size=len(home)), home
        )
        nodes = pl.concat([graph.nodes.with_columns(pl.col("name") + str(copy)) for copy in range(copies)])
        file, folder = chosen.work / "generated.parquet", chosen.work / "generated"
        replace(graph, nodes=nodes, edges=edges).save(file)
        train = "embed", "train", "--snapshot", file, "--epochs=3", "--modalities=structure,text", "--json"
        _, megabytes, output = medkg("--home", folder, *train, "--device", chosen.device)
        fastest = min(epoch.seconds for epoch in Workspace(folder).embed.trained().history)
        report(f"{copies}x graph", triples=json.loads(output)["triples"], epoch_s=fastest, peak_mb=megabytes)


if __name__ == "__main__":
    options(__doc__, {"epoch": epoch, "evaluation": evaluation, "encoder": encoder, "scaling": scaling})
