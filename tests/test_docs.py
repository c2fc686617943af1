"""The manual's examples run."""

import re
from pathlib import Path

from medkg.loaders import STARTER_PACK

DOCS = Path(__file__).parents[1] / "docs"


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


def test_the_cypher_and_retraction_examples(workspace, write):
    workspace.load(STARTER_PACK)
    assert [bool(workspace.cypher(query)) for query in examples("graph.md", "cypher")] == [True] * 3
    removed = workspace.load(write("fixes.csv", *examples("graph.md", "csv"))).removed
    assert (removed.edges, removed.aliases) == (1, 1)


def test_the_example_questions(starter):
    table = (DOCS / "answers.md").read_text(encoding="utf-8").split("| example |\n|---|---|\n")[1].split("\n\n")[0]
    questions = [row.split("|")[2] for row in table.splitlines()]
    assert len(questions) > 5 and [question for question in questions if not starter.ask(question).facts] == []


def test_the_python_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in (*examples("api.md", "python"), *examples("embeddings.md", "python")):
        exec(code, names)
    assert names["rows"][0]["cause"] and (tmp_path / "vectors.parquet").exists() and names["data"].validate()
