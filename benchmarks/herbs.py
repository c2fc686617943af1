"""Prescription review: names, free text, pairs, alert rates, the models, and speed.

python -m benchmarks.herbs [names text pairs alerts graph transformer baselines tuning speed]
"""

import csv
import hashlib
import json
import re
import shutil
import time
from collections import Counter
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.common import options, report
from medkg import Workspace
from medkg.loaders.herbs.layouts import read_prescriptions

LABELS = Path(__file__).with_name("herbs-model-labelled.jsonl")
"""For 60 lines of the casebook, each herb's grams under a hash of its standard name, since the text is not ours."""
TABLES = ("pharmacopoeia", "tcm_mkg", "descriptions")


def lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def cpu_seconds(call):
    started = time.process_time()
    call()
    return time.process_time() - started


def empty(chosen):
    return Workspace(chosen.work / "herbs-empty", "")


def loaded(chosen, name="tables"):
    workspace = Workspace(chosen.work / f"herbs-{name}", "")
    if not workspace.home.graph.exists():
        workspace.load(*(chosen.data / "herbs" / table for table in TABLES))
    return workspace


def trained(chosen, model="graph"):
    workspace, split = loaded(chosen, model), chosen.data / "herbs" / "split"
    if not workspace.herbs.model.path.exists():
        started = time.process_time()
        done = workspace.herbs.train(split / "train.jsonl", dev=split / "dev.jsonl", model=model, device=chosen.device)
        report(f"training {model}", cpu_seconds=time.process_time() - started, **vars(done))
    return workspace


def modern(chosen, workspace, name):
    return list(workspace.herbs.review_file(chosen.data / "herbs" / "modern" / f"{name}.csv"))


def names(chosen):
    for label, workspace in (("core", empty(chosen)), ("tables", loaded(chosen))):
        herbs = [
            h for name in ("insomnia", "kidney") for review in modern(chosen, workspace, name) for h in review.herbs
        ]
        uses, read = Counter(h.written for h in herbs), {h.written: h.name or "/".join(h.candidates) for h in herbs}
        occurrences = sum(count for name, count in uses.items() if read[name]) / len(herbs)
        distinct = np.mean([bool(name) for name in read.values()])
        report(f"names, {label}", herbs=len(herbs), names=len(uses), occurrences=occurrences, distinct=distinct)
        print("  merges:", *(f"{name}→{read[name] or '?'}" for name, _ in uses.most_common(300) if read[name] != name))


def text(chosen):
    folder, herbs = chosen.data / "herbs" / "free_text", empty(chosen).herbs
    rows = lines(folder / "classical_with_count.jsonl")
    reviews = herbs.review_all(row["text"] for row in rows)
    excess = np.array([len(review.herbs) - row["stated_count"] for row, review in zip(rows, reviews, strict=True)])
    treatise = np.array(["伤寒论" in row["book"] for row in rows])
    # A name has two characters or stands alone, so this many herbs at the very most can be in what a row holds.
    outside = (re.sub("（[^（）]*）", " ", row["text"]) for row in rows)
    most = np.array([sum(max(len(run) // 2, 1) for run in text.split()) for text in outside])
    short = (most < [row["stated_count"] for row in rows]) & (excess < 0)
    shares = {
        "伤寒论": excess[treatise] == 0,
        "all": excess == 0,
        "fewer": excess < 0,
        "more": excess > 0,
        "too_short": short,
    }
    report("stated count", rows=len(rows), **{name: share.mean() for name, share in shares.items()})

    texts, labels = lines(folder / "modern_casebook_strings.jsonl"), lines(LABELS)
    wanted = named = weighed = given = 0
    for label, review in zip(
        labels, herbs.review_all(texts[label["line"] - 1]["text"] for label in labels), strict=True
    ):
        found = {hashlib.sha256(h.name.encode()).hexdigest()[:6]: h.grams for h in review.herbs if h.name}
        both = found.keys() & label["grams"].keys()
        wanted, given, named = wanted + len(label["grams"]), given + len(found), named + len(both)
        weighed += sum((found[key] and round(found[key], 1)) == label["grams"][key] for key in both)
    report("modern text", herbs=wanted, names=named / wanted, names_and_grams=weighed / wanted, precision=named / given)


def public_pairs(data):
    folder = data / "herbs" / "pharmacopoeia"
    pairs = [(row["leftDrug"], row["rightDrug"]) for row in lines(folder / "incompatible_pairs.jsonl")]
    for name, warning in json.loads((folder / "buyi_dic.json").read_text("utf-8")).items():
        pairs += [(name, other) for other in re.search("不宜与(.+?)同用", warning)[1].split("、")]
    return sorted({tuple(sorted(pair)) for pair in pairs})


def pairs(chosen):
    wanted = public_pairs(chosen.data)
    for label, workspace in (("core", empty(chosen)), ("tables", loaded(chosen))):
        reviews = workspace.herbs.review_all(wanted)
        report(f"pairs, {label}", pairs=len(wanted), found=sum(_has(review, "incompatible") for review in reviews))


def alerts(chosen):
    for name in ("insomnia", "kidney"):
        reviews = modern(chosen, trained(chosen), name)
        worst = Counter(review.severity for review in reviews)
        report(
            f"{name}, worst", rows=len(reviews), **{str(level): count / len(reviews) for level, count in worst.items()}
        )
        kinds = Counter(pair for review in reviews for pair in {(f.kind, f.severity) for f in review.findings})
        report(name, **{"_".join(pair): count / len(reviews) for pair, count in sorted(kinds.items())})
        report(name, any_dose=np.mean([_has(review, "dose") for review in reviews]))


def quality(chosen, model):
    from medkg.tasks.herbs.fit.evaluation import share_of_herbs
    from medkg.tasks.herbs.fit.model import Judges

    herbs, test = trained(chosen, model).herbs, chosen.data / "herbs" / "split" / "test.jsonl"
    print(herbs.evaluate(test, device=chosen.device))
    # `evaluate` takes a rare spelling for its herb and leaves out what training saw. The published figure does neither.
    fitted, rows, rulebook = herbs.model.current(), [row["herbs"] for row in lines(test)], herbs.rulebook()
    for judged in (True, False) if model == "graph" else (True,):
        ranks = []
        for start in range(0, len(rows), 200):
            batch = [(row[:at] + row[at + 1 :], row[at]) for row in rows[start : start + 200] for at in range(len(row))]
            chances = fitted.chances([_tokens(fitted, rulebook, rest) for rest, _ in batch])
            best = ([fitted.vocabulary.names[token] for token in np.argsort(-row)[:10]] for row in chances)
            ranks += [top.index(name) if name in top else 10 for top, (_, name) in zip(best, batch, strict=True)]
        top1, top10 = (share_of_herbs(np.array(ranks) < top, list(map(len, rows))) for top in (1, 10))
        report(f"{model}, masked, as written", judged=judged, top1=top1, top10=top10)
        fitted.judges = Judges()


def baselines(chosen):
    """Frequency and PMI under the same swaps, to show that the trial is no easier than the published one."""
    from medkg.tasks.herbs.fit.trials import swapped

    herbs = trained(chosen).herbs
    model, test = herbs.model.current(), lines(chosen.data / "herbs" / "split" / "test.jsonl")
    rows = [_tokens(model, herbs.rulebook(), row["herbs"]) for row in test]
    changed, places = swapped(rows * 3, model.precedents.uses, 1, np.random.default_rng(0))
    association = model.association.numpy()
    scores = {
        "rarest": [model.precedents.uses[row] for row in changed],
        "pmi": [association[np.ix_(row, row)].sum(1) - association[row, row] for row in changed],
        "graph": model.fits(changed),
    }
    found = {
        name: np.mean([[np.nanargmin(f)] == p for f, p in zip(fits, places, strict=True)])
        for name, fits in scores.items()
    }
    report("finds the swapped herb, all test rows", **found)


def tuning(chosen):
    """Two thirds of the kidney prescriptions stand for a hospital's own; the rest judge."""
    base, folder = trained(chosen), chosen.work / "herbs-tuning"
    shutil.rmtree(folder, ignore_errors=True)
    rows = [row.herbs for row in read_prescriptions(chosen.data / "herbs" / "modern" / "kidney.csv")]
    hospital = Workspace(folder, "")
    own, test = _write(folder / "own.jsonl", rows[::3] + rows[1::3]), _write(folder / "test.jsonl", rows[2::3])
    for name in ("alone", "general", "tuned"):
        if name == "general":
            shutil.copy(base.herbs.model.path, hospital.herbs.model.path)
        seconds = 0.0 if name == "general" else cpu_seconds(lambda n=name: hospital.herbs.train(own, tune=n == "tuned"))
        done = hospital.herbs.evaluate(test)
        figures = {
            "top1": done.top1,
            "top10": done.top10,
            "alerts": done.alert_rate,
        }
        report(f"tuning, {name}", rows=done.prescriptions, cpu_seconds=seconds, **figures)


def speed(chosen):
    workspace, source = trained(chosen), chosen.data / "herbs" / "modern" / "insomnia.csv"
    herbs, header, *rows = workspace.herbs, *csv.reader(source.read_text("utf-8").splitlines())
    files = {}
    for times in (1, 10):
        files[times] = chosen.work / f"herbs-{times}.csv"
        with files[times].open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([header, *rows * times])
    list(herbs.review_file(files[1]))
    model, rulebook = herbs.model.current(), herbs.rulebook()
    tokens = [_tokens(model, rulebook, row.herbs) for row in read_prescriptions(files[1])]

    def a_call_a_herb():
        """The model alone, asked for each herb from the others as in the paper: no reading, and no rules."""
        for row in tokens:
            for at in range(len(row)):
                model.chances([row[:at] + row[at + 1 :]])

    runs = [[cpu_seconds(lambda n=n: list(herbs.review_file(files[n]))) for n in files] for _ in range(3)]
    (once, tenfold), slow = map(median, zip(*runs, strict=True)), cpu_seconds(a_call_a_herb)
    report("batch", rows=len(rows), cpu_seconds=once, a_call_a_herb=slow, times_as_fast=slow / once)
    report("ten times the rows", cpu_seconds=tenfold, times_the_time=tenfold / once)
    report(
        "rules alone",
        rows=10 * len(rows),
        cpu_seconds=cpu_seconds(lambda: list(empty(chosen).herbs.review_file(files[10]))),
    )


def _has(review, kind):
    return any(finding.kind == kind for finding in review.findings)


def _tokens(model, rulebook, herbs):
    from medkg.tasks.herbs.case import Circumstances, make_case

    return model.vocabulary.row(entry.spellings for entry in make_case(herbs, rulebook, Circumstances()).entries)


def _write(path, rows):
    path.write_text("".join(json.dumps({"herbs": row}) + "\n" for row in rows), "utf-8")
    return path


if __name__ == "__main__":
    models = {model: lambda chosen, model=model: quality(chosen, model) for model in ("graph", "transformer")}
    rules = {"names": names, "text": text, "pairs": pairs, "alerts": alerts}
    options(__doc__, rules | models | {"baselines": baselines, "tuning": tuning, "speed": speed})
