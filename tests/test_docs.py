"""The manual's examples run, its command lines parse, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path
from urllib.parse import unquote

import polars as pl
import pytest
import typer
from typer.testing import CliRunner

from medkg.cli import app
from medkg.embeddings import plots
from medkg.files.writing import write_table
from medkg.loaders import STARTER_PACK
from tests.test_herb_model import LOCAL, prescriptions
from tests.test_ranking import DISEASES, consultations

DOCS = Path(__file__).parents[1] / "docs"
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
QUICKER = {"embed train": "--epochs=1", "qa train": "--encoder=none", "herbs train": "--epochs=1"}


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


def test_the_cypher_and_retraction_examples(workspace, write):
    workspace.load(STARTER_PACK)
    assert [bool(workspace.cypher(query)) for query in examples("graph.md", "cypher")] == [True] * 6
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


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def commands(script):
    """The arguments of each call of medkg in some lines of shell."""
    for line in script.replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True) if "medkg " in line else []
        for call in "\0".join(words).split("\0&&\0"):
            call = re.split(r"\0(?:[|;&]|\d?>)", call)[0].split("\0")
            runner = "medkg" in call[1:] and ("exec" in call or "-m" in call)
            if "medkg" in call and (runner or all("=" in word for word in call[: call.index("medkg")])):
                last = len(call) - call[::-1].index("medkg")
                yield call[last if runner else call.index("medkg") + 1 :]


def parse(command, arguments, whole):
    """Run nothing. A command that is named in a sentence need not be `whole`, and may have placeholders for values."""
    context = command.context_class(command)
    _, rest, _ = command.make_parser(context).parse_args(list(arguments))
    if rest and hasattr(command, "commands"):
        parse(command.commands[rest[0]], rest[1:], whole)
    elif whole and "--help" not in arguments:
        command.make_context(command.name, list(arguments))


@pytest.fixture(scope="module")
def medkg():
    return typer.main.get_command(app)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_line_parses(medkg, page):
    blocks = [code for language, code in FENCE.findall(page.read_text("utf-8")) if language in ("", "sh", "bash")]
    spans = [" ".join(span.split()) for span in re.findall("`([^`]+)`", prose(page))]
    faults = []
    for script, whole in [*((block, True) for block in blocks), *((span, False) for span in spans)]:
        for arguments in commands(script):
            try:
                parse(medkg, arguments, whole)
            except Exception as error:
                faults.append(f"medkg {shlex.join(arguments)}: {error!r}")
    assert not faults


def test_a_wrong_command_line_would_be_found(medkg):
    for line in ("medkg embed trian", "A=b medkg ask x --tpo 3", "medkg stats && medkg ask", "medkg stats now"):
        with pytest.raises(Exception, match=r"trian|tpo|question|now"):
            for arguments in commands(line):
                parse(medkg, arguments, True)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_leads_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        name, _, anchor = unquote(link).partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


@pytest.fixture
def run_page(starter, tmp_path, monkeypatch):
    """Runs a page's commands on the starter pack, in this process and with little training, and gives their output."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(starter.home.root, ".medkg")

    def run(*scripts):
        output = ""
        for arguments in commands("".join(scripts)):
            quicker = QUICKER.get(" ".join(arguments[:2]), "").split()
            result = CliRunner().invoke(app, [*arguments, *quicker], catch_exceptions=False)
            assert result.exit_code == 0, result.output
            output += result.output
        return output

    return run


def test_the_embedding_commands(run_page, monkeypatch):
    monkeypatch.setattr(plots, "_MAX_POINTS", 10)
    # The second example needs Neo4j's vector index, which test_embedding_use.py queries.
    output = run_page(examples("embeddings.md", "sh")[0])
    assert "mrr" in output and "HAS_SYMPTOM" in output and Path("vectors.parquet").exists() and Path("map.png").exists()


def test_the_ranking_commands(run_page, write):
    for name, diseases in (("pairs.csv", DISEASES), ("other-pairs.csv", DISEASES[:10])):
        write_table(pl.DataFrame(list(consultations(diseases)), ["question", "answer"], orient="row"), Path(name))
    write("rows.jsonl", '{"question": "痛风犯了", "candidates": ["多晒太阳", "试试秋水仙碱"]}')
    output = run_page(*examples("ranking.md", "sh"))
    assert "tf-idf" in output and '"scores"' in output


def test_the_prescription_commands(run_page):
    groups = [LOCAL, ["桂枝", "白芍", "生姜", "大枣", "甘草", "葛根", "黄芪", "当归"]]
    for seed, name in enumerate(["prescriptions", "our-own", "january", "held-out"]):
        rows = pl.read_ndjson(prescriptions(Path(f"{name}.jsonl"), 150 if seed < 2 else 15, seed, groups))
        write_table(rows.select(text=pl.col("herbs").list.join(" ")), Path(f"{name}.xlsx"))
    output = run_page(*examples("herbs.md", "sh"))
    assert "十八反" in output and Path("findings.xlsx").exists() and "top-1" in output and "probability" in output


def test_the_example_rules(embedded, write):
    embedded.load(*(write(f"rules-{at}.csv", table) for at, table in enumerate(examples("herbs.md", "csv"))))
    review = embedded.herbs.review("麻黄9g 附子30g先煎 甘草6g 海藻9g")
    found = [(f.kind, f.severity, *f.herbs) for f in review.findings if f.kind != "toxic"]
    assert found == [("incompatible", "low", "甘草", "海藻"), ("dose", "low", "麻黄")] and len(review.overrides) == 2
