"""Depression: repeated cross-validation by user, beside the leak probes. The sample is too small to rank models."""

from benchmarks.adr import reading_once, with_lexicons
from benchmarks.common import options, report
from medkg.tasks.depression.settings import MODELS


def real(chosen):
    workspace, file = with_lexicons(chosen, "depression"), chosen.data / "depression" / "timelines.jsonl"
    with reading_once():
        for model in MODELS:
            result = workspace.depression.evaluate(file, model=model, folds=3, repeats=2, device=chosen.device)
            report(model, users=result.users, auc=result.estimate("auc"), f1=result.estimate("f1"))
    report("leaks", **vars(result.leaks), labelling_posts=result.labelling_posts_dropped)


if __name__ == "__main__":
    options(__doc__, {"real": real})
