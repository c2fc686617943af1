"""Answer ranking on qa/split, and linking on qa/mentions. Settings are chosen on other files than these figures'."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

from benchmarks.common import medkg, options, report
from medkg import Workspace
from medkg.graph.linker import Linker
from medkg.graph.snapshot import Snapshot
from medkg.learning.metrics import Estimate

MODALITIES = {"S": "structure", "ST": "structure,text", "SI": "structure,image", "SIT": "structure,text,image"}


def xywy(chosen):
    """A workspace with xywy, its extras and the images, and a snapshot that serves on a machine with no store."""
    workspace, snapshot = Workspace(chosen.work / "qa" / "home", ""), chosen.work / "qa" / "graph.parquet"
    if not snapshot.exists():
        workspace.load(chosen.data / "kg" / "xywy", chosen.data / "kg" / "xywy_extra", chosen.data / "images")
        workspace.embed.features()
        workspace.snapshot().save(snapshot)
    return workspace, snapshot


def measured(chosen, title, home, *flags, train=None):
    """Train and evaluate through the command line."""
    split, where = chosen.data / "qa" / "split", ("--snapshot", xywy(chosen)[1], "--device", chosen.device, "--json")
    training = "qa", "train", train or split / "train.jsonl", "--dev", split / "dev.jsonl"
    seconds, megabytes, _ = medkg("--home", home, *training, *flags, *where)
    result = json.loads(medkg("--home", home, "qa", "evaluate", split / "test.jsonl", *where)[2])
    figures = {name: {key: Estimate(**x) for key, x in row.items()} for name, row in result["figures"].items()}
    report(title, **figures.pop(result["model"]), **result["with_paths"], training_s=seconds, peak_mb=megabytes)
    return figures


def default(chosen):
    """The encoder is tuned once: the second run finds it in the workspace."""
    home = xywy(chosen)[0].home.root
    measured(chosen, "hybrid --encoder none", chosen.work / "qa" / "no-encoder", "--encoder=none")
    measured(chosen, "hybrid --no-paths", home, "--no-paths")
    for name, figures in measured(chosen, "hybrid", home).items():
        report(name, **figures)


def mkan(chosen):
    (workspace, snapshot), folder = xywy(chosen), chosen.work / "qa"
    rows = (chosen.data / "qa" / "split" / "train.jsonl").read_bytes().splitlines(keepends=True)

    def embed(name):
        shutil.copytree(workspace.home.cache, folder / name / "cache", dirs_exist_ok=True)
        flags = "--modalities", MODALITIES[name], "--snapshot", snapshot, "--device", chosen.device
        medkg("--home", folder / name, "embed", "train", *flags)

    def rank(name, share, *flags):
        home = folder / f"mkan-{name}-{share}{''.join(flags)}"
        shutil.copytree(folder / name / "models", home / "models", dirs_exist_ok=True)
        (home / "train.jsonl").write_bytes(b"".join(rows[: len(rows) * share // 100]))
        measured(chosen, home.name, home, "--model=mkan", *flags, train=home / "train.jsonl")

    runs = [("SIT", 100, "--no-paths"), *((name, 100) for name in MODALITIES), *(("SIT", n) for n in (70, 50, 30))]
    with ThreadPoolExecutor(chosen.jobs) as pool:
        list(pool.map(embed, MODALITIES))
        list(pool.map(lambda run: rank(*run), runs))


def mentions(chosen):
    linker = Linker(Snapshot.load(xywy(chosen)[1]))
    for part in ("train", "dev"):
        rows = map(json.loads, (chosen.data / "qa" / "mentions" / f"{part}.json").read_text("utf-8").splitlines())
        labelled, found = set(), set()
        for at, row in enumerate(rows):
            given = (m for m in row["mention_data"] if m["type"] in ("disease", "symptom"))
            labelled |= {(at, int(m["offset"]), m["mention"]) for m in given}
            linked = (m for m in linker.link(row["text"]) if m.candidates[0].label in ("Disease", "Symptom"))
            found |= {(at, m.start, m.text) for m in linked}
        right = len(labelled & found)
        f1 = 2 * right / (len(found) + len(labelled))
        report(
            f"mentions, {part}", precision=right / len(found), recall=right / len(labelled), f1=f1, spans=len(labelled)
        )


if __name__ == "__main__":
    options(__doc__, {part.__name__: part for part in (default, mkan, mentions)})
