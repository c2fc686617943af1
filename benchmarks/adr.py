"""Adverse reactions: quality on SMM4H, PsyTAR and ADE, the papers' models, drugs found, speed and memory."""

import json
import random
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
from sklearn.metrics import f1_score
from textblob.en import parser

from benchmarks.common import medkg, options, report
from medkg import Workspace
from medkg.loaders import STARTER_PACK, STARTER_SOURCE
from medkg.tasks.adr import capsule, multichannel
from medkg.tasks.adr.reading import read_posts
from medkg.tasks.adr.settings import MODELS
from medkg.tasks.social import vocabulary
from medkg.tasks.social.concepts import Concepts, concepts_of
from medkg.tasks.social.labelled import Labelled
from medkg.text.english import plain

SEEDS = (0, 1, 2)
_TIMED, _NEAREST = 150, 150


def with_lexicons(chosen, name):
    workspace = Workspace(chosen.work / name, "")
    if "lexicons" not in workspace.sources():
        workspace.load(STARTER_PACK, source=STARTER_SOURCE)
        workspace.load(chosen.data / "lexicons")
    return workspace


def tweets(chosen):
    return [chosen.data / "adr" / "smm4h2017" / f"{part}.tsv" for part in ("train", "dev", "test")]


def rows_of(*paths):
    return list(read_posts(paths, None, None, labels=True))


def remembering(owner, name, key):
    """While this is open, a function runs once for each key of its arguments."""
    function, results = getattr(owner, name), {}

    def once(*given, **named):
        if (at := key(*given, **named)) not in results:
            results[at] = function(*given, **named)
        return results[at]

    return patch.object(owner, name, once)


@contextmanager
def reading_once():
    """For untimed runs on the same posts, which would all find the same drugs, tags and word vectors."""
    with (
        remembering(Concepts, "read", lambda _, text: text),
        remembering(parser, "find_tags", tuple),
        remembering(vocabulary, "encode_words", lambda *given: given),
        remembering(vocabulary, "train_word_vectors", lambda *given, **named: hash(str((given, named)))),
    ):
        yield


def compare(chosen, name, train, test, dev=None, **settings):
    """The default beside TF-IDF."""
    workspace = with_lexicons(chosen, name)
    for model, given in (("tfidf", {"without": "graph"}), ("tfidf", {}), ("encoder", settings)):
        started = time.process_time()
        trained = workspace.adr.train(*train, dev=dev, model=model, device=chosen.device, **given)
        seconds = time.process_time() - started
        result = workspace.adr.evaluate(test, device=chosen.device)
        figures = {key: getattr(result, key) for key in ("precision", "recall", "auc", "calibration_error", "rows")}
        figures |= {"dev_f1": trained.dev.f1, "training_cpu_seconds": seconds}
        report(f"{name} {model} {trained.features}", f1=result.estimate("f1"), **figures)


def smm4h(chosen):
    *train, test = tweets(chosen)
    compare(chosen, "smm4h", train, test)


def psytar(chosen):
    """An epoch less than the default, so that it takes five minutes on one core."""
    train, dev, test = (chosen.data / "adr" / "psytar" / f"{part}.csv" for part in ("train", "dev", "test"))
    compare(chosen, "psytar", [train], test, dev, epochs=2)


def ade(chosen):
    """The corpus has no split: a fifth of its distinct sentences are drawn for the test."""
    rows = list({plain(row.text): row for row in rows_of(chosen.data / "adr" / "ade")}.values())
    files = chosen.work / "ade-train.parquet", chosen.work / "ade-test.parquet"
    for part, file in zip(Labelled(rows, np.array([row.label for row in rows])).hold_out(0.2, 0), files, strict=True):
        pl.DataFrame({"text": [row.text for row in part.items], "label": part.labels}).write_parquet(file)
    compare(chosen, "ade", files[:1], files[1])


def papers(chosen):
    """The defaults, and then single networks with each feature switched."""
    workspace, (*train, test) = with_lexicons(chosen, "papers"), tweets(chosen)
    switches = {"capsule": "without", "multichannel": "features"}
    runs = [(model, settings) for model in switches for settings in ({}, {"members": 1})]
    runs += [(model, {"members": 1, switches[model]: name}) for model in switches for name in MODELS[model].features]

    # A single network is the first of the default's three, and need not be trained again.
    def alone(settings, *_):
        return replace(settings, members=1)

    with reading_once(), remembering(capsule, "fit", alone), remembering(multichannel, "fit", alone):
        for model, settings in runs:
            results = []
            for seed in SEEDS:
                workspace.adr.train(*train, model=model, seed=seed, device=chosen.device, **settings)
                results.append(workspace.adr.evaluate(test, device=chosen.device))
            f1, precision, recall = np.array([(one.f1, one.precision, one.recall) for one in results]).T
            figures = {"deviation": f1.std(ddof=1), "precision": precision.mean(), "recall": recall.mean()}
            report(f"{model} {settings}", f1=f1.mean(), **figures)


def drugs(chosen):
    """Also writes a sample of the mentions, to be judged."""
    concepts = concepts_of(with_lexicons(chosen, "smm4h").linker())
    posts = [concepts.read(row.text) for row in rows_of(tweets(chosen)[2])]
    found = [(drug.text, drug.name or "|".join(drug.candidates), post.text) for post in posts for drug in post.drugs]
    sample = pl.DataFrame(random.Random(2).sample(found, 200), ["written", "name", "post"], orient="row")
    sample.write_csv(file := chosen.work / "drug-sample.tsv", separator="\t")
    report("a drug is found", share=np.mean([bool(post.drugs) for post in posts]), sample=file)


def speed(chosen):
    """Needs the model of `smm4h`. Both sides run in this process, on the same posts and the same tuned weights."""
    import copy

    import torch
    from transformers import PreTrainedTokenizerFast, pipeline

    from medkg.tasks.adr.encoder import graph_features

    workspace, test = with_lexicons(chosen, "smm4h"), tweets(chosen)[2]
    rows, lines = rows_of(test), test.read_text("utf-8").splitlines(keepends=True)
    (tenth := Path(chosen.work, "tenth.tsv")).write_text("".join(lines[: 1 + len(rows) // 10]), "utf-8")
    for file in (tenth, test):
        _, megabytes, output = medkg(
            "--home", workspace.home.root, "adr", "predict", file, "--model", "encoder", "--json"
        )
        report("adr predict", rows=output.count("\n"), megabytes=megabytes)
    (chosen.work / "predictions.jsonl").write_text(output, "utf-8")
    ours = np.array([json.loads(line)["probability"] or 0 for line in output.splitlines()])

    trained, concepts = workspace.adr._shelf.get("encoder", None), concepts_of(workspace.linker())
    [blend] = trained.classifier.members
    encoder = blend.network.transformer
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=copy.deepcopy(encoder.tokenizer), pad_token="<pad>")
    peer = pipeline("feature-extraction", copy.deepcopy(encoder.network).float(), tokenizer=tokenizer, device="cpu")
    texts = [row.text for row in random.Random(0).sample(rows, _TIMED)]
    for name, run in (
        ("medkg", lambda: list(workspace.adr.predict_all(texts, model="encoder"))),
        ("pipeline", lambda: peer(texts, return_tensors=True)),
        ("pipeline, batches of 32", lambda: peer(texts, return_tensors=True, batch_size=32)),
    ):
        started = time.process_time()
        run()
        report(name, posts_a_cpu_second=len(texts) / (time.process_time() - started))

    # Only a post near the threshold can change sides, which `least_margin_of_the_rest` bears out.
    threshold, theirs = trained.calibration.threshold, ours.copy()
    order = np.argsort(np.abs(ours - threshold))
    for row in order[:_NEAREST]:
        post = concepts.read(rows[row].text)
        text, graph = plain(post.blinded), torch.tensor(graph_features(post))
        logit = blend.network.judge(peer(text, return_tensors=True).mean(1), graph[None]).item()
        theirs[row] = trained.calibration.probabilities(logit + blend.weight * blend.words.scores([post]))[0]
    labels = [row.label for row in rows]
    report(
        "F1",
        medkg=f1_score(labels, ours >= threshold),
        pipeline=f1_score(labels, theirs >= threshold),
        largest_change=np.abs(ours - theirs).max(),
        least_margin_of_the_rest=abs(ours[order[_NEAREST]] - threshold),
    )


if __name__ == "__main__":
    options(__doc__, {part.__name__: part for part in (smm4h, speed, drugs, psytar, ade, papers)})
