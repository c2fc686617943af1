import json
import shutil
import sqlite3
from dataclasses import asdict

import numpy as np
import pytest
from fastapi.testclient import TestClient

from medkg import InputError, Workspace
from medkg.api import create_app
from medkg.errors import NotTrainedError
from medkg.loaders import STARTER_PACK
from medkg.qa.rankers import mkan
from tests.support import cli

SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
DISEASES = list(map(json.loads, (STARTER_PACK / "diseases.jsonl").read_text("utf-8").splitlines()))
GOUT = "我爸得了痛风好几年了，这两天脚又肿得下不了床，家里人都很着急，想问问大夫还有别的路子没有"


def pairs_file(path, pairs):
    path.write_text("\n".join(json.dumps({"question": q, "answer": a}) for q, a in pairs), "utf-8")
    return path


def consultations(diseases):
    """Half of the answers never repeat a word of their question: only the graph joins them."""
    for disease in diseases:
        name, drugs = disease["name"], "、".join(disease.get("common_drug") or disease["check"])
        yield f"得了{name}，想请教大夫", f"{name}：{disease['desc']}"
        yield f"{name}好久了，求助", f"可以考虑{drugs}，留意{disease['symptom'][0]}。"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pairs")
    parts = {"train": DISEASES[::3] + DISEASES[1::3], "test": DISEASES[2::3], "all": DISEASES}
    return {name: pairs_file(folder / f"{name}.jsonl", consultations(part)) for name, part in parts.items()}


@pytest.fixture(scope="module")
def trained(tmp_path_factory, files):
    workspace = Workspace(tmp_path_factory.mktemp("ranking"), "")
    workspace.load(STARTER_PACK / "diseases.jsonl")
    workspace.qa.train(files["train"], encoder="none")
    workspace.qa.index(files["all"])
    return workspace


@pytest.fixture
def own(trained, tmp_path):
    """The same, free to change."""
    return Workspace(shutil.copytree(trained.home.root, tmp_path / "own"), "")


def first(figures, name="p@1 of 20"):
    return {model: row[name].value for model, row in figures.items()}


def test_paths_find_answers_that_share_no_word_with_their_question(own, files):
    with_paths = own.qa.evaluate(files["test"])
    own.qa.train(files["train"], encoder="none", paths=False)
    without = first(own.qa.evaluate(files["test"]).figures)
    assert first(with_paths.figures)["hybrid"] > 0.15 + max(without.values())
    assert with_paths.with_paths["right"] > 3 * with_paths.with_paths["random"]


def test_on_real_pairs_the_quick_model_beats_both_baselines(data, embedded, write):
    rows = (data / "qa" / "split" / "train.jsonl").read_bytes().splitlines(keepends=True)
    embedded.qa.train(write("some.jsonl", b"".join(rows[:2000])), encoder="none")
    reached = first(embedded.qa.evaluate(data / "qa" / "split" / "dev.jsonl").figures)
    assert reached["hybrid"] > reached["tf-idf"] + 0.02 > reached["bm25"] + 0.02 > 0.6


def test_each_candidate_gets_a_score_and_its_paths(trained):
    ranking = trained.qa.rank("痛风犯了", ["多晒太阳", "", "试试秋水仙碱", "这是痛风", "这不是痛风"])
    assert min(ranking.scores[2:4]) > max(ranking.scores[:2])
    assert [[path.nodes for path in paths] for paths in ranking.paths] == [
        [],
        [],
        [["痛风", "秋水仙碱"]],
        [["痛风"]],
        [],
    ]
    [path] = ranking.paths[2]
    assert (path.edges[0].relation, path.edges[0].sources) == ("TREATED_WITH", ["diseases"]) and 0 < path.weight <= 1
    assert trained.qa.rank("痛风犯了", ["试试秋水仙碱"]).scores == pytest.approx(ranking.scores[2:3], abs=1e-4)
    assert trained.qa.rank("痛风犯了", []).scores == []


def test_a_changed_graph_reaches_the_paths_with_no_training(own, write):
    own.load(write("new.csv", "head_type,head,relation,tail_type,tail\nDisease,痛风,TREATED_WITH,Drug,新药甲乙"))
    assert own.qa.rank("痛风犯了", ["试试新药甲乙"]).paths[0][0].nodes == ["痛风", "新药甲乙"]


def test_ask_gives_facts_answers_and_paths(trained):
    answer = trained.ask("痛风吃什么药")
    assert answer.facts and all("痛风" in ranked.question for ranked in answer.answers[:1]) and answer.answers[0].paths
    assert "其他提问者" in answer.notes[-1] and not answer.answers[0].reviewed
    assert answer == trained.ask("痛风吃什么药") and trained.ask("痛风吃什么药", top=0).answers == []


def test_a_stored_question_finds_its_own_answer(own, tmp_path):
    own.qa.index(pairs_file(tmp_path / "faq.jsonl", [("门诊几点开始挂号", "每天早上七点半")]))
    answer = own.ask("门诊几点开始挂号？")
    assert answer.answers[0].text == "每天早上七点半" and "没有答案" not in "".join(answer.notes)


@pytest.mark.parametrize(("question", "note"), [("今天天气怎么样", "没有答案"), ("痛风不能吃什么药", "不含")])
def test_the_bank_keeps_silent(trained, question, note):
    answer = trained.ask(question)
    assert (answer.facts, answer.answers) == ([], []) and note in answer.notes[0]


def test_an_answer_about_another_disease_is_withheld(own, tmp_path):
    own.qa.index(pairs_file(tmp_path / "faq.jsonl", [("高血压的人平时可以多喝浓茶和咖啡提神吗", "最好不要")]))
    for disease, given in (("高血压", True), ("痛风", False)):
        answers = own.ask(f"{disease}的人平时可以多喝浓茶和咖啡提神吗").answers
        assert ("最好不要" in [ranked.text for ranked in answers]) == given


def test_numbers_are_masked_before_they_are_stored(own, tmp_path):
    file = pairs_file(tmp_path / "ads.jsonl", [("痛风找谁，我的QQ 7654321", "痛风请拨13912345678")])
    assert own.qa.index(file).masked == 1
    stored = own.home.answers.read_bytes()
    assert "痛风请拨***".encode() in stored and b"13912345678" not in stored and b"7654321" not in stored
    assert own.qa.index(file, mask=False, replace=True).removed == 1 and b"13912345678" in own.home.answers.read_bytes()


def test_a_removed_answer_is_gone_and_stays_out(own, files):
    best, count = own.ask("得了痛风，想请教大夫").answers[0], own.qa.sources()["all"]
    own.qa.index(files["all"], source="copy")
    assert own.qa.remove(best.id).removed == 2 and best.text.encode() not in own.home.answers.read_bytes()
    assert own.qa.index(files["all"]).added == 0
    assert best.text not in [ranked.text for ranked in own.ask(best.question, top=20).answers]
    assert own.qa.index(files["all"], restore=True).added == 1 and own.ask(best.question).answers[0].text == best.text
    assert own.qa.remove(source="copy").answers == count
    assert own.qa.remove(source="all").answers == 0 and own.ask(best.question).answers == []


def test_a_change_encodes_only_new_answers_and_gives_what_a_rebuilding_does(own, monkeypatch, tmp_path):
    best, kind, encoded = own.ask("得了痛风，想请教大夫").answers[0], type(own.qa.ranker()), []
    new, encode = ("痛风半夜疼醒了，求助", "痛风急性发作时先抬高患肢，冷敷。"), kind.encode
    with monkeypatch.context() as patch:
        patch.setattr(
            kind, "encode", lambda self, texts, **named: encoded.extend(texts) or encode(self, texts, **named)
        )
        own.qa.remove(best.id)
        own.qa.index(pairs_file(tmp_path / "new.jsonl", [new]))
    changed = [own.ask(question, top=5) for question in (best.question, new[0])]
    assert encoded == [new[1]] == [changed[1].answers[0].text] and changed[0].answers
    (own.home.models / "qa-index.safetensors").unlink()
    own.qa.index()
    assert changed == [own.ask(question, top=5) for question in (best.question, new[0])]


def test_bad_input_changes_nothing(own, files, write):
    before = own.qa.sources(), own.qa.ranker().identity
    for attempt, message in [
        (lambda: own.qa.index(files["test"], write("bad.csv", "x,y\n1,2\n")), "no header row"),
        (lambda: own.qa.remove(1, 10**30), "nothing was removed"),
        (lambda: own.qa.remove(source="other"), "it has all"),
        (lambda: own.qa.train(write("few.csv", "question,answer\na,b\n")), "too few pairs"),
        (lambda: own.qa.train(files["train"], dev=files["train"]), "too few pairs"),
        (lambda: own.qa.train(files["train"], "mkan"), "medkg embed train"),
        (lambda: own.qa.train(files["train"], hops=9), "hops"),
        (lambda: own.qa.train(files["train"], seed=1 << 32), "seed"),
        (lambda: own.qa.rank("痛风", ["a"], "mkan"), "medkg qa train FILE --model mkan"),
    ]:
        with pytest.raises(InputError, match=message):
            attempt()
    assert (own.qa.sources(), own.qa.ranker().identity) == before


def test_an_index_that_is_behind_the_bank_says_so_and_shows_nothing_removed(own):
    index, best = own.home.models / "qa-index.safetensors", own.ask("得了痛风，想请教大夫").answers[0]
    old = index.read_bytes()
    own.qa.remove(best.id)
    index.write_bytes(old)
    answer = own.ask(best.question)
    assert best.id not in [ranked.id for ranked in answer.answers] and "medkg qa index" in "".join(answer.notes)
    own.qa.index()
    assert "medkg qa index" not in "".join(own.ask(best.question).notes)


def test_a_damaged_ranker_costs_neither_urgent_advice_nor_facts(own):
    (own.home.models / "qa-hybrid.safetensors").write_bytes(b"broken")
    answer = own.ask("喘不上气，哮喘吃什么药")
    assert answer.urgent and answer.facts and "medkg qa train" in answer.notes[-1]


def test_a_bank_waits_for_its_ranker_and_refuses_a_newer_format(embedded, files):
    assert "medkg qa train" in embedded.qa.index(files["all"]).notes[0]
    assert "medkg qa train" in embedded.ask(GOUT).notes[-1]
    embedded.qa.train(files["train"], encoder="none")
    assert embedded.ask("得了痛风，想请教大夫").answers[0].text.startswith("痛风")
    sqlite3.connect(embedded.home.answers).execute("PRAGMA user_version = 2").connection.close()
    with pytest.raises(InputError, match="upgrade"):
        embedded.qa.index(files["test"])


def test_a_tuned_encoder_is_kept_and_a_fact_question_does_without_torch(own, files, tmp_path):
    few = pairs_file(tmp_path / "few.jsonl", consultations(DISEASES[:20]))
    own.qa.remove(source="all")
    own.qa.index(few)
    own.qa.train(few, encoder=SMALL_ENCODER, epochs=1)
    [encoder] = own.home.models.glob("qa-encoder-*")
    tuned = encoder.stat().st_mtime_ns
    own.qa.train(few, encoder=SMALL_ENCODER, epochs=1, hops=1)
    assert encoder.stat().st_mtime_ns == tuned and len(own.qa.ranker().encode([GOUT]).views) == 2
    assert own.ask("得了百日咳，想请教大夫").answers[0].text.startswith("百日咳")
    done = cli("--home", own.home.root, "ask", "百日咳吃什么药", "--json", PYTHONPROFILEIMPORTTIME="1")
    assert json.loads(done.stdout)["facts"] and "medkg.qa.search" in done.stderr and " torch" not in done.stderr
    encoder.rename(aside := tmp_path / "aside")
    with pytest.raises(NotTrainedError, match="medkg qa train"):
        own.qa.rank(GOUT, ["休息"])
    aside.rename(encoder)
    own.qa.train(few, encoder="none")
    assert not encoder.exists()


def test_mkan_learns_from_paths_and_weighs_them(own, files):
    own.embed.train(dimension=32, epochs=10)
    own.qa.train(files["all"], "mkan", epochs=30, batch=32)
    network = own.qa.ranker("mkan").network["weights.node_vectors"]
    start = np.hstack([own.embed.trained().nodes[name] for name in ("structure", "multimodal")])
    assert 0 < np.abs(network - start).max() < 0.5
    result = own.qa.evaluate(files["all"], "mkan")
    assert first(result.figures, "p@1 of 6")["mkan"] > 0.35 and own.qa.evaluate(files["test"]).model == "hybrid"
    [paths] = own.qa.rank("痛风犯了", ["痛风可以试试秋水仙碱"], "mkan").paths
    assert len(paths) > 1 and sum(path.weight for path in paths) <= 1.001
    (own.home.models / "qa-hybrid.safetensors").unlink()
    own.qa.index()
    assert own.ask("得了痛风，想请教大夫").answers[0].text.startswith("痛风")


def test_pooling_is_the_papers_formula_and_ignores_padding():
    torch = mkan.torch
    torch.manual_seed(0)
    pooling, table = mkan.Pooling(4), torch.randn(5, 4)
    x = table[[3, 1, 3]]
    queries, keys, values = pooling.projections(x).chunk(3, dim=1)
    expected = pooling.norm((x + (queries @ keys.T / 2).softmax(1) @ values).sum(0))
    pooled = pooling(table, torch.tensor([[3, 1, 3, -1], [-1, -1, -1, -1]]))
    assert torch.allclose(pooled[0], expected, atol=1e-5) and pooled[1].isfinite().all()


def test_the_command_line_and_http_agree_with_python(own, files, write):
    home, row = ("--home", own.home.root), {"question": "痛风犯了", "candidates": ["多晒太阳", "试试秋水仙碱"]}
    expected = asdict(own.qa.rank(**row))
    rows = write("rows.jsonl", json.dumps(row) + '\n{"question": "头痛", "candidates": ["休息"]}')
    ranked = list(map(json.loads, cli(*home, "qa", "rank", rows, "--json").stdout.splitlines()))
    assert ranked[0]["scores"] == pytest.approx(expected["scores"], abs=1e-4) and len(ranked[1]["scores"]) == 1
    assert "tf-idf" in cli(*home, "qa", "evaluate", files["test"]).stdout
    shown = cli(*home, "ask", "痛风好久了，求助").stdout
    assert "痛风 -TREATED_WITH-> " in shown and "[all; unreviewed]" in shown and "不是医疗建议" in shown

    client = TestClient(create_app(own, "token"), headers={"Authorization": "Bearer token"})
    assert client.post("/v1/qa/rank", json=row).json() == expected
    assert client.post("/v1/ask", json={"question": GOUT}).json() == asdict(own.ask(GOUT))
    refused = client.post("/v1/qa/rank", json=row | {"model": "mkan"})
    assert refused.status_code == 409 and "medkg qa train" in refused.json()["detail"]
    assert client.post("/v1/qa/rank", json=row | {"candidates": ["a"] * 1001}).status_code == 422


def test_a_model_that_is_no_plain_encoder_is_refused_before_training(own, files, tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "t5"}', "utf-8")
    with pytest.raises(InputError, match="has a decoder too"):
        own.qa.train(files["train"], encoder=str(tmp_path))
