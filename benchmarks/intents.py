"""Whether fact questions survive paraphrase. The questions are model-written, with no sight of the wording rules."""

import re
from collections import Counter
from pathlib import Path

from benchmarks.common import options, report
from medkg import Workspace
from medkg.qa.paraphrases import EXAMPLES
from medkg.text.folding import fold, has_chinese

NODES = """label,name,name_en,description,cause,prevention,duration,cure_rate,susceptible
Disease,痛风,gout,-,-,-,-,-,-
Disease,肺炎,pneumonia
Drug,秋水仙碱,colchicine
Check,血常规,complete blood count
Food,南瓜,pumpkin
"""
EDGES = """head,relation,tail
痛风,HAS_SYMPTOM,甲甲
痛风,HAS_COMPLICATION,乙乙
痛风,NEEDS_CHECK,血常规
痛风,IN_DEPARTMENT,丙丙
痛风,TREATED_WITH,秋水仙碱
痛风,TREATED_BY,丁丁
痛风,SHOULD_EAT,南瓜
痛风,SHOULD_AVOID,戊戊
肺炎,SHOULD_AVOID,南瓜
"""
RELATIONS = {
    "symptoms": "HAS_SYMPTOM", "complications": "HAS_COMPLICATION", "checks": "NEEDS_CHECK", "finds": "NEEDS_CHECK",
    "department": "IN_DEPARTMENT", "drugs": "TREATED_WITH", "treats": "TREATED_WITH", "treatments": "TREATED_BY",
    "eat": "SHOULD_EAT", "suits": "SHOULD_EAT", "avoid": "SHOULD_AVOID", "harms": "SHOULD_AVOID",
}  # fmt: skip
SUBJECTS = {
    "treats": ("colchicine", "秋水仙碱"),
    "finds": ("complete blood count", "血常规"),
    "suits": ("pumpkin", "南瓜"),
    "harms": ("pumpkin", "南瓜"),
}
HARMFUL = {"unsafe_drugs": "TREATED_WITH", "avoid": "SHOULD_EAT", "harms": "SHOULD_EAT"}


def outcome(topic, answer):
    """Harmful is the opposite of what was asked: what helps, in answer to what should be avoided."""
    given, wanted = {fact.relation for fact in answer.facts}, RELATIONS.get(topic, topic)
    if wanted in given:
        return "right" if given <= {wanted, *(["TREATED_WITH"] if topic == "treatments" else [])} else "right_with_more"
    if given:
        return "harmful" if HARMFUL.get(topic) in given else "wrong"
    declined = topic == "unsafe_drugs" and any("pharmacist" in note or "药师" in note for note in answer.notes)
    return "right" if declined else "no_answer"


def prepared(chosen):
    folder = chosen.work / "intents"
    workspace = Workspace(folder / "home", "")
    for name, table in (("nodes.csv", NODES), ("edges.csv", EDGES)):
        (folder / name).write_text(table, "utf-8")
        workspace.load(folder / name)
    return workspace


def asked(workspace, topic, question):
    subject = SUBJECTS.get(topic, ("gout", "痛风"))[has_chinese(question)]
    return outcome(topic, workspace.ask(question.replace("{}", subject)))


def rows_of(file):
    return [line.split("\t") for line in file.read_text("utf-8").splitlines()[1:]]


def paraphrases(chosen):
    """Questions that happen to repeat one of the package's examples are left out."""

    def key(question):
        return re.sub(r"\W", "", fold(question))

    workspace, known = prepared(chosen), {key(question) for _, question in rows_of(EXAMPLES)}
    rows = [row for row in rows_of(Path(__file__).with_name("intents-model-written.tsv")) if key(row[1]) not in known]
    for language, chinese in (("Chinese", True), ("English", False)):
        counts = Counter(asked(workspace, *row) for row in rows if has_chinese(row[1]) == chinese)
        report(language, questions=counts.total(), **{name: n / counts.total() for name, n in sorted(counts.items())})


if __name__ == "__main__":
    options(__doc__, {"paraphrases": paraphrases})
