"""The model of fit: its networks, training, the guard on held-out prescriptions, and the three surfaces."""

import json
import random
import shutil
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pytest
import torch
from fastapi.testclient import TestClient
from PIL import Image

from medkg import InputError, Workspace
from medkg.api.app import create_app
from medkg.tasks.herbs.fit import training
from medkg.tasks.herbs.fit.model import new_network
from medkg.tasks.herbs.fit.precedents import Precedents, incidence
from medkg.tasks.herbs.fit.trials import swapped
from tests.support import cli

GROUPS = [
    ["党参", "白术", "茯苓", "甘草", "陈皮", "黄芪", "山药", "大枣", "莲子", "白扁豆"],
    ["金银花", "连翘", "黄芩", "栀子", "蒲公英", "板蓝根", "桔梗", "牛蒡子", "菊花", "芦根"],
    ["海藻", "昆布", "夏枯草", "玄参", "浙贝母", "莪术", "三棱", "青皮", "香附", "川芎"],
]
LOCAL = ["杜仲", "续断", "狗脊", "菟丝子", "巴戟天", "肉苁蓉", "锁阳", "枸杞子", "骨碎补", "沙苑子"]


def prescriptions(path, count, seed, groups=GROUPS):
    generator = random.Random(seed)
    rows = (generator.sample(generator.choice(groups), generator.randint(4, 7)) for _ in range(count))
    path.write_text("".join(json.dumps({"herbs": row}) + "\n" for row in rows), "utf-8")
    return path


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("herbs")
    workspace = Workspace(folder / "home", "")
    workspace.herbs.train(prescriptions(folder / "train.jsonl", 400, 0), epochs=3)
    return workspace


@pytest.mark.parametrize("name", ["graph", "transformer"])
def test_a_place_sees_the_other_herbs_in_any_order_and_never_its_own(name):
    torch.manual_seed(0)
    network = new_network(name, 12, 3).eval()
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.1)
    with torch.no_grad():
        first, other_herb, reordered, padded = network(
            torch.tensor([[2, 3, 4, 0], [9, 3, 4, 0], [2, 4, 3, 0], [2, 0, 3, 4]])
        )
        alone = network(torch.tensor([[3, 4, 0]]), True)[0, 0]
    for same in (other_herb[0], reordered[0], padded[0], alone):
        torch.testing.assert_close(same, first[0], atol=1e-4, rtol=1e-5)
    assert not torch.allclose(first[1], other_herb[1], atol=1e-4) and first[0, [3, 4]].exp().sum() == 0


def test_the_evidence_for_a_herb_is_that_of_leaving_it_out():
    generator = np.random.default_rng(0)
    precedents = Precedents(incidence([generator.choice(range(2, 20), 5, False).tolist() for _ in range(90)], 20))
    near, _ = precedents.votes(torch.tensor([[3, 4, 5]]))
    present = precedents.of_present(torch.tensor([[3, 4, 5, 6]]))[0, 3]
    torch.testing.assert_close(present, precedents.of_absent(near, torch.tensor([[6]]))[0, 0], atol=1e-4, rtol=1e-4)


def test_swaps_are_new_herbs_drawn_by_frequency():
    changed, places = swapped([[2, 3, 4]] * 500, np.array([9, 9, 9, 9, 9, 90, 10]), 1, np.random.default_rng(0))
    drawn = [row[place] for row, [place] in zip(changed, places, strict=True)]
    assert set(drawn) == {5, 6} and 0.85 < drawn.count(5) / 500 < 0.95


def test_the_threshold_alerts_on_one_in_twenty():
    fits = np.random.default_rng(0).normal(size=(4000, 6))
    assert 0.035 < np.mean(fits[2000:].min(1) < training.alert_threshold(fits[:2000])) < 0.065


def test_a_misfit_is_flagged_with_replacements_that_break_no_rule(trained, tmp_path):
    review = trained.herbs.review("海藻 昆布 夏枯草 元参 浙贝母 金银花 子虚草", patient="pregnant", allergy="青皮")
    [misfit] = [finding for finding in review.findings if finding.kind == "misfit"]
    assert misfit.herbs == ["金银花"] and misfit.suggestions[0] == "香附"
    assert not {"甘草", "莪术", "三棱", "川芎", "青皮", "玄参"}.intersection(misfit.suggestions)
    assert review.herbs[-1].fit is None and "the fit of 子虚草" in review.verdict
    trained.herbs.chart(review, tmp_path / "fit.png")
    colours = {colour for _, colour in Image.open(tmp_path / "fit.png").convert("RGB").getcolors(1 << 20)}
    assert {(0xCC, 0x33, 0x11), (0x44, 0x77, 0xAA)} <= colours


def test_suggestions_complete_a_prescription(trained):
    names = [found.name for found in trained.herbs.suggest("党参 白术 云苓", top=50).suggestions]
    assert set(names[:7]) == set(GROUPS[0][3:]) and "茯苓" not in names and "海藻" in names
    assert "海藻" not in [found.name for found in trained.herbs.suggest("党参 炙甘草", top=50).suggestions]


def test_a_batch_gives_what_single_reviews_give(trained):
    texts = ["党参 白术 茯苓 连翘", "连翘 黄芩", "连翘 黄芩 栀子 菊花 芦根", "连翘 茯苓 白术 党参"]
    batch = [[herb.fit for herb in review.herbs] for review in trained.herbs.review_all(texts)]
    for text, fits in zip(texts, batch, strict=True):
        assert fits == pytest.approx([herb.fit for herb in trained.herbs.review(text).herbs], abs=2e-3)
    assert batch[1] == [None, None] and batch[0] == pytest.approx(batch[3][::-1], abs=2e-3)


def test_evaluation_leaves_out_what_training_saw(trained, tmp_path):
    result = trained.herbs.evaluate(prescriptions(tmp_path / "test.jsonl", 80, 1))
    assert result.left_out["seen"] > 0 and result.top10.value > 0.95
    assert result.score > result.replacements[0].score > result.replacements[1].score
    assert [each.r for each in result.replacements] == [1, 2, 3] and result.replacements[0].found.low > 0.6


def test_a_hospital_tunes_the_model(trained, embedded, tmp_path):
    embedded.home.models.mkdir()
    shutil.copy(trained.herbs.model.path, embedded.herbs.model.path)
    with pytest.raises(InputError, match="too few"):
        embedded.herbs.train(prescriptions(tmp_path / "few.jsonl", 10, 2), tune=True)
    assert embedded.herbs.review(LOCAL[:4]).score is None
    embedded.herbs.train(prescriptions(tmp_path / "own.jsonl", 120, 2, [LOCAL]), tune=True, epochs=3)
    assert embedded.herbs.suggest(LOCAL[:4]).suggestions[0].name in LOCAL
    assert embedded.herbs.suggest(GROUPS[1][:4]).suggestions[0].name in GROUPS[1]


def test_held_out_prescriptions_never_reach_the_edges_that_score_them(embedded, tmp_path, write):
    own, dev = prescriptions(tmp_path / "own.jsonl", 60, 3), prescriptions(tmp_path / "dev.jsonl", 40, 4)
    embedded.load(
        prescriptions(tmp_path / "other.jsonl", 60, 5), write("p.csv", "label,name,nature\nHerb,党参,neutral\n")
    )
    embedded.embed.train(epochs=1, steps=2, dimension=8, modalities="structure")

    def train():
        return embedded.herbs.train(own, dev=dev, epochs=1), embedded.herbs.model.current()

    report, informed = train()
    assert report.graph == ["properties", "co-occurrence", "embeddings"]
    with pytest.raises(InputError, match="reached the model"):
        embedded.herbs.evaluate(tmp_path / "other.jsonl")
    embedded.load(dev)
    report, guarded = train()
    rows = guarded.precedents.matrix.toarray()
    assert report.graph == ["properties"] and "held-out" in report.notes[0]
    assert guarded.pairs.sum() == (rows.sum(1) * (rows.sum(1) - 1)).sum() < informed.pairs.sum()


def test_the_paper_s_model_scores_by_log_probability(embedded, tmp_path):
    embedded.herbs.train(prescriptions(tmp_path / "train.jsonl", 200, 0), model="transformer", epochs=4)
    review = embedded.herbs.review("党参 白术 茯苓 黄芪 连翘")
    fits = [herb.fit for herb in review.herbs]
    assert max(fits) < 0 and np.argmin(fits) == 4 and review.score == pytest.approx(np.mean(fits), abs=1e-3)


def test_real_prescriptions_beat_frequency_and_keep_known_formulas(embedded, data, tmp_path):
    for name, count in (("train", 2000), ("dev", 420)):
        lines = (data / "herbs" / "split" / f"{name}.jsonl").read_text("utf-8").splitlines(keepends=True)[:count]
        (tmp_path / f"{name}.jsonl").write_text("".join(lines[100:]), "utf-8")
        (tmp_path / f"{name}-first.jsonl").write_text("".join(lines[:100]), "utf-8")
    embedded.herbs.train(tmp_path / "train.jsonl", dev=tmp_path / "dev.jsonl", epochs=3)
    result = embedded.herbs.evaluate(tmp_path / "dev-first.jsonl")
    assert result.top10.low > 0.35 and result.replacements[0].found.low > 0.4
    known = list(embedded.herbs.review_file(tmp_path / "train.jsonl"))[:300]
    assert np.mean([any(f.kind == "misfit" for f in review.findings) for review in known]) < 0.02


def test_cli_python_and_http_agree(trained):
    text = "炙甘草6g 海藻9g 昆布9g 夏枯草9g"
    expected = asdict(trained.herbs.review(text, patient=["pregnant"]))
    printed = cli("--home", trained.home.root, "herbs", "review", text, "--patient", "pregnant", "--json").stdout
    client = TestClient(create_app(trained, "token"), headers={"Authorization": "Bearer token"})
    assert client.post("/v1/herbs/review", json={"text": text, "patient": "pregnant"}).json() == expected
    assert json.loads(printed) == expected
    assert len(client.post("/v1/herbs/review-batch", json={"prescriptions": [text, ["甘草"], ""]}).json()) == 3
    assert client.post("/v1/herbs/suggest", json={"herbs": ["党参", {"name": "白术"}], "top": 2}).json()["suggestions"]
    for body in (
        {},
        {"text": " "},
        {"text": text, "patients": "pregnant"},
        {"text": "\ud800"},
        {"text": "甘" * 10_001},
    ):
        refused = client.post(
            "/v1/herbs/review", content=json.dumps(body), headers={"Content-Type": "application/json"}
        )
        assert refused.status_code == 422


def test_rules_alone_need_neither_torch_nor_a_database(tmp_path):
    code = "import sys, medkg; r = medkg.Workspace(sys.argv[1], '').herbs.review('gancao haizao'); "
    code += "print(r.severity, {'torch', 'jpype', 'neo4j'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True).strip() == "high set()"
