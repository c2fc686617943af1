"""Link prediction on the public splits. Settings are chosen on `valid`; the figures are on `test`."""

import itertools
import json

import numpy as np
import polars as pl
import torch

from benchmarks.common import medkg, numbered, options, prepared, read, report
from benchmarks.peer import Peer

TRIAL_SHARE, TRIAL_TRIPLES = 1 / 40, 2000
ABLATION = {"S": "structure", "S/T": "structure,text", "S/I": "structure,image", "S/I/T": "structure,text,image"}


def trained(chosen, title, *flags, split="medical", extra=()):
    """Train through the command line, timing the whole process, and report the test figures. Features are cached."""
    workspace, files = prepared(chosen, split)
    train = (
        "embed",
        "train",
        "--valid",
        files["valid"],
        "--snapshot",
        files["snapshot"],
        "--device",
        chosen.device,
        "--json",
    )
    elapsed, megabytes, output = medkg("--home", workspace.home.root, "--graph", "", *train, *flags)
    result = workspace.embed.evaluate(files["test"], classify=True, snapshot=files["snapshot"], device=chosen.device)
    figures = {name: result[name] for name in ("mrr", "hits@1", "hits@10", "accuracy", "triples")}
    figures |= {name: workspace.embed.evaluate(file, device=chosen.device)["mrr"] for name, file in extra}
    report(f"{split}, {title}", **figures, valid_mrr=json.loads(output)["valid_mrr"], s=elapsed, peak_mb=megabytes)
    return elapsed, result["mrr"]


def with_images(chosen):
    """The test triples in which a node has an image."""
    workspace, files = prepared(chosen, "medical")
    graph, file = workspace.snapshot(), chosen.work / "touching-images.parquet"
    pictured = {graph.keys[node] for node in np.flatnonzero(graph.nodes["images"].list.len())}
    rows = [edge for edge in read(files["test"]).edges if {edge[:2], edge[3:]} & pictured]
    pl.DataFrame(rows, ["head_type", "head", "relation", "tail_type", "tail"], orient="row").write_parquet(file)
    report("images", nodes=len(pictured), test_triples=len(rows))
    return [("mrr_touching_images", file)]


def ablation(chosen):
    """The default is transh with S/I/T."""
    extra = with_images(chosen)
    for model, name in itertools.product(("transh", "paper"), ABLATION):
        trained(chosen, f"{model}, {name}", "--model", model, "--modalities", ABLATION[name], extra=extra)
    for flags in (["--model=transe"], ["--model=rotate"], ["--no-neighbours"]):
        trained(chosen, flags[0], *flags, extra=extra)


def fb15k(chosen):
    flags = "--epochs=48", "--steps=16", "--negatives=512", "--dropout=0.6", "--weight-decay=1"
    trained(chosen, " ".join(flags), *flags, split="FB15k-237")


def wn18rr(chosen):
    trained(chosen, "default", split="WN18RR")


def against(chosen, name):
    """The test MRR of a PyKEEN model: short trials, then 10 minutes on a CPU or 40 s on a GPU with the best of them."""
    peer = Peer(*numbered(prepared(chosen, "medical")[1]), torch.device(chosen.device))
    limit, scale = (600, 1) if chosen.device == "cpu" else (40, 8)
    grid = [
        {"negatives": negatives, "batch": batch * scale, "margin": margin, "learning_rate": rate}
        for negatives, batch in ((8, 2048), (64, 512))
        for margin in (None, 3.0)
        for rate in (0.003, 0.02)
    ]
    scores = []
    for setting in grid:
        model, _ = peer.train(name, limit * TRIAL_SHARE, **setting)
        scores.append(peer.evaluate(model, peer.split.valid[:TRIAL_TRIPLES])["mrr"])
        report(f"PyKEEN {name}, trial", **setting, valid_mrr=scores[-1])
    best = grid[np.argmax(scores)]
    # A rate that wins a short trial is too high for a long run, so it decays to nothing, as ours does.
    model, rate = peer.train(name, limit, decay=True, **best)
    reached = peer.evaluate(model, peer.split.test)
    report(f"PyKEEN {name}, {limit} s", **best, epochs=rate * limit / len(peer.split.train), **reached)
    return limit, reached["mrr"]


def pykeen_rotate(chosen):
    against(chosen, "RotatE")


def pykeen_transh(chosen):
    limit, theirs = against(chosen, "TransH")
    for epochs in (8, 16, 32):
        elapsed, mrr = trained(chosen, f"{epochs} epochs", f"--epochs={epochs}")
        if mrr >= theirs:
            report("time to PyKEEN TransH's MRR", pykeen_s=limit, medkg_s=elapsed, share=elapsed / limit)
            break


if __name__ == "__main__":
    parts = ablation, fb15k, wn18rr, pykeen_rotate, pykeen_transh
    options(__doc__, {part.__name__: part for part in parts})
