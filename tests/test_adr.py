"""Adverse reactions: reading posts, the models, predictions and signals."""

import json
import math
from dataclasses import asdict

import numpy as np
import polars as pl
import pytest
import torch
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score, roc_auc_score

from medkg import InputError, Workspace
from medkg.api import create_app
from medkg.errors import NotTrainedError
from medkg.learning import word_vectors
from medkg.learning.calibration import Calibration
from medkg.loaders import STARTER_PACK
from medkg.tasks.adr import SAMPLE_POSTS
from medkg.tasks.adr.capsule import route, squash
from medkg.tasks.adr.multichannel import positions
from medkg.tasks.adr.reading import Row, read_posts
from medkg.tasks.adr.signals import ratios
from medkg.tasks.social.concepts import concepts_of
from medkg.tasks.social.labelled import Labelled
from medkg.tasks.social.quality import measure
from tests.support import cli

SMALLEST = "sentence-transformers/all-MiniLM-L6-v2"
QUICK = {"members": 1, "epochs": 1, "batch_size": 16, "dimension": 8, "word_encoder": "none"}
REACTION, NONE = "this prozac is giving me terrible nausea, ugh", "a new study looks at the price of prozac"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("adr")
    (folder / "label.csv").write_text("head,relation,tail\nfoozepam,HAS_SIDE_EFFECT,恶心\n", encoding="utf-8")
    workspace = Workspace(folder / "home", "")
    workspace.load(STARTER_PACK, folder / "label.csv")
    workspace.adr.train(SAMPLE_POSTS, model="tfidf")
    return workspace


def rows_of(path, labels=True):
    return [(row.text, row.label) for row in read_posts([path], None, None, labels=labels)]


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("encoder", {"encoder": SMALLEST, "epochs": 4, "batch_size": 8, "frozen": 0.6}),
        ("capsule", {"members": 2, "epochs": 5, "batch_size": 16, "dimension": 16}),
        ("multichannel", QUICK | {"epochs": 6, "dimension": 16, "dropout": 0.3}),
    ],
)
def test_a_model_learns_and_is_the_same_once_saved(trained, monkeypatch, model, options):
    monkeypatch.setattr(word_vectors, "_COMMONEST", 100)
    report = trained.adr.train(SAMPLE_POSTS, model=model, **options)
    result = trained.adr.evaluate(SAMPLE_POSTS)
    assert (
        (result.model, result.seen_in_training) == (model, 60)
        and result.auc > 0.9
        and report.rows + report.dev_rows == 60
    )
    texts = [REACTION, NONE, "@user ok", f"{NONE}. " * 40 + REACTION]
    together = [prediction.probability for prediction in trained.adr.predict_all(texts)]
    assert together == pytest.approx([trained.adr.predict(text).probability for text in texts], abs=0.01)
    assert together[0] > together[1]
    if model == "encoder":
        assert together[3] != trained.adr.predict(f"{NONE}. " * 41).probability


def test_an_ablation_takes_the_feature_away(write, tmp_path):
    workspace, model = Workspace(tmp_path / "home", ""), "capsule"
    workspace.load(write("drugs.csv", "label,name\nDrug,zoloft\nDrug,cipro\n"))
    unchanged = []
    for without, drug in ((None, "barzolam"), ("drug", "quxitine")):
        workspace.adr.train(SAMPLE_POSTS, model=model, without=without, **QUICK)
        scores = []
        for _ in range(2):
            post = concepts_of(workspace.linker()).read(f"this {drug} is giving me nausea")
            scores.append(workspace.adr._shelf.get(model, None).classifier.scores([post])[0])
            workspace.load(write("new.csv", f"label,name\nDrug,{drug}\n"))
        unchanged.append(scores[0] == scores[1])
    assert unchanged == [False, True]
    workspace.adr.train(SAMPLE_POSTS, model="multichannel", without="pos", **QUICK)
    assert list(workspace.adr._shelf.get(None, None).classifier.members[0].channels) == ["sentiment", "position"]


def test_the_papers_formulas(starter):
    post = concepts_of(starter.linker()).read("My doc is going to up my fluoxetine dosages.")
    assert positions(post) == pytest.approx([-0.78, -0.67, -0.56, -0.44, -0.33, -0.22, -0.11, 0, 0.11], abs=0.005)
    assert squash(torch.tensor([3.0, 4.0])).tolist() == pytest.approx([25 / 26 * 0.6, 25 / 26 * 0.8])
    # Two tokens agree about the first capsule and contradict each other about the second.
    lengths = route(torch.tensor([[[[1.0, 0], [1, 0]], [[1, 0], [-1, 0]]]])).norm(dim=-1)[0]
    assert lengths[0] > squash(torch.tensor([1.0, 0])).norm() and lengths[1] < 1e-3


def test_a_model_reads_every_drug_alike(trained):
    trained.adr.train(SAMPLE_POSTS, model="multichannel", **QUICK)
    assert len({trained.adr.predict(f"{drug} gave me nausea").probability for drug in ("cipro", "Zoloft")}) == 1
    post = concepts_of(trained.linker()).read("Zoloft and vitamin D, no rash")
    assert post.blinded == "medication and medication, no rash"


def test_the_rarest_drugs_are_held_out_whole():
    drugs = ["common"] * 60 + ["usual"] * 30 + ["rare"] * 6 + ["rarer"] * 4
    posts = Labelled(drugs, np.arange(100) % 2)
    rest, held = posts.hold_out_rarest(drugs, 0.1, 0)
    assert (set(rest.items), set(held.items)) == ({"common", "usual"}, {"rare", "rarer"})
    for groups in (["one drug"] * 100, [None] * 100):
        rest, held = posts.hold_out_rarest(groups, 0.1, 0)
        assert len(rest.items) + len(held.items) == 100 and all(5 <= count <= 10 for count in np.bincount(held.labels))


def test_a_missing_model_is_named_as_such(starter):
    for call in (lambda: starter.adr.predict(REACTION), lambda: starter.adr.signals([REACTION])):
        with pytest.raises(NotTrainedError, match="medkg adr train"):
            call()


def test_a_new_drug_is_found_with_no_retraining(trained, write):
    text = "Blorvex gave me nausea"
    assert trained.adr.predict(text, model="tfidf").drugs == []
    trained.load(write("new.csv", "label,name,aliases\nDrug,blorvexitine,Blorvex\n"))
    assert [asdict(pair) for pair in trained.adr.predict(text, model="tfidf").pairs] == [
        {"drug": "blorvexitine", "effect": "nausea", "status": "no label data", "indication": False}
    ]


def test_every_row_gets_a_line_and_spans_count_the_text_as_given(trained, write):
    texts = ['"zoloft gave me nausea', "吃了zoloft以后头痛得厉害", "", " \u200b😳 ZOLOFT", 'so it ends"', "a " * 10_001]
    texts.append("tengo mucho dolor de cabeza con el zoloft y no puedo dormir")
    path = write("posts.tsv", "id\ttweet\n" + "".join(f"p{at}\t{text}\n" for at, text in enumerate(texts)))
    found = list(trained.adr.predict_file(path, model="tfidf"))
    assert [prediction.id for prediction in found] == [f"p{at}" for at in range(7)]
    assert [prediction.label is None for prediction in found] == [False, True, True, False, False, True, True]
    assert "not in English" in found[1].reason and "limit" in found[5].reason and found[1].probability is None
    assert texts[3][found[3].drugs[0].start : found[3].drugs[0].end] == "ZOLOFT"


@pytest.mark.parametrize(
    ("yes", "no"), [("1.0", "0.0"), ("Yes", "NO"), ("是", "否"), ("ADR", "no ADR"), ("TRUE", "False")]
)
def test_labels_as_people_write_them(write, yes, no):
    assert rows_of(write("a.csv", f"Export\n\n文本;Class\na;{yes}\n;\nb;{no}\n", "gb18030")) == [("a", 1), ("b", 0)]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("text,label\na,1\nb,maybe\n", {}, "line 3: the label must be"),
        ("text,label\na,1\nb,-1\n", {}, "line 3: the label must be"),
        ("text,verdict\na,1\n", {}, "no header row names the column text, label"),
        ("text,label\n" + "".join(f"头痛{n},{n % 2}\n" for n in range(20)), {}, "20 left out as .* not in English"),
        ("text,label\na,1\n", {"model": "capsule", "without": "colour"}, "no feature 'colour'"),
        ("text,label\na,1\n", {"epochs": 0}, "epochs must be above 0"),
    ],
    ids=range(6),
)
def test_bad_training_input_is_refused_and_keeps_the_model(trained, write, content, options, message):
    with pytest.raises(InputError, match=message):
        trained.adr.train(write("bad.csv", content), **{"model": "tfidf"} | options)
    assert trained.adr.predict(REACTION, model="tfidf").label == 1


def test_the_public_corpora_are_read_as_they_are(data):
    def counts(path):
        labels = [label for _, label in rows_of(data / "adr" / path)]
        return len(labels), sum(labels)

    assert counts("smm4h2017/test.tsv") == (9961, 771)
    assert counts("ade/DRUG-AE.rel") == (4271, 4271) and counts("ade/ADE-NEG.txt")[1] == 0
    assert sum(counts(f"psytar/{part}.csv")[0] for part in ("train", "dev", "test")) == 6002
    with pytest.raises(InputError, match=r"holds test\.tsv"):
        counts("smm4h2017")


def cases(*groups):
    texts = [f"{drug} gave me {effect}" for drug, effect, count in groups for _ in range(count)]
    return [Row(f"{text}, day {at}", 1, f"u{at}", line=at) for at, text in enumerate(texts)]


def test_prr_and_ror_equal_those_of_the_table(trained, tmp_path):
    rows = cases(("foozepam", "a rash", 6), ("foozepam", "nausea", 4), ("cipro", "a rash", 2), ("cipro", "nausea", 18))
    rows += [
        Row("no rash on foozepam so far", 1, "negated"),
        Row(f"RT @u0: {rows[0].text.upper()} https://example.org/a", 1, "repost"),
        Row("foozepam, and the rash is back", 1, "u0"),
        Row("foozepam can cause a rash, says the leaflet", 0, "no reaction"),
        Row("", None, "empty"),
    ]
    found = trained.adr.signals(rows, table=tmp_path / "signals.csv", plot=tmp_path / "signals.png")
    [rash] = found.unlisted
    assert (rash.drug, rash.effect, rash.table, rash.signal, found.cases) == (
        "foozepam",
        "rash",
        (6, 4, 2, 18),
        True,
        30,
    )
    # PRR = (6/10) / (2/20), with se² = 1/6 − 1/10 + 1/2 − 1/20. ROR = 6·18 / (4·2), with se² = 1/6 + 1/4 + 1/2 + 1/18.
    assert list(asdict(rash.prr).values()) == pytest.approx([6, 1.4666, 24.547], rel=1e-3)
    assert list(asdict(rash.ror).values()) == pytest.approx([13.5, 1.9545, 93.25], rel=1e-3)
    assert [example.line for example in rash.examples] == [0, 1, 2] and sum(found.left_out.values()) == 4
    assert pl.read_csv(tmp_path / "signals.csv").select("drug", "effect", "status", "cases").rows() == [
        ("foozepam", "rash", "not listed", 6),
        ("ciprofloxacin", "nausea", "listed", 18),
        ("foozepam", "nausea", "listed", 4),
    ]
    assert (tmp_path / "signals.png").read_bytes().startswith(b"\x89PNG")


def test_empty_cells(trained):
    [signal] = trained.adr.signals(cases(("foozepam", "a rash", 3), ("cipro", "nausea", 2))).pairs
    assert signal.corrected and signal.ror.value == pytest.approx(3.5 * 2.5 / 0.25)
    [alone] = trained.adr.signals(cases(("foozepam", "a rash", 3))).pairs
    assert alone.prr is None and not alone.signal


@given(st.tuples(*[st.integers(0, 10**6)] * 4))
def test_ratios_are_finite_and_inside_their_intervals(table):
    for ratio in ratios(*table):
        assert 0 < ratio.low <= ratio.value <= ratio.high < math.inf


def test_calibration_recovers_true_probabilities():
    generator = np.random.default_rng(0)
    logits = generator.normal(-2, 2, 5000)
    truth = 1 / (1 + np.exp(-logits))
    labels = (generator.random(5000) < truth).astype(int)
    calibration = Calibration.fit(40 * logits + 7, labels)
    found = calibration.probabilities(40 * logits + 7).round(2)
    said = found >= calibration.threshold
    quality = measure(labels, found, said)
    assert np.abs(found - truth).max() < 0.04 and quality.calibration_error < 0.02
    assert (quality.f1, quality.auc) == pytest.approx((f1_score(labels, said), roc_auc_score(labels, found)))
    assert quality.f1 > max(f1_score(labels, found >= cut) for cut in np.arange(0.1, 0.9, 0.05)) - 0.01


def test_cli_python_and_http_agree_and_store_no_post(trained, write):
    secret, home = "zoloft gave me nausea, said Quillfeather", trained.home.root
    expected = asdict(trained.adr.predict(secret, model="tfidf"))
    client = TestClient(create_app(trained, "token"), headers={"Authorization": "Bearer token"})
    assert client.post("/v1/adr/predict", json={"text": secret, "model": "tfidf"}).json() == expected
    assert client.post("/v1/adr/predict", json={"text": secret, "model": "../x"}).status_code == 422
    posts = [row.text for row in cases(("zoloft", "nausea", 3), ("cipro", "a rash", 2))]
    reply = client.post("/v1/adr/signals", json={"posts": posts, "model": "tfidf"}).json()
    assert reply["reports"] == "model" and reply["pairs"][0]["table"] == [3, 0, 0, 2]
    done = cli("--home", home, "adr", "predict", write("a.txt", f"{secret}\n"), "--model", "tfidf", "--json")
    assert json.loads(done.stdout) == expected | {"line": 1}
    assert not any(b"quillfeather" in file.read_bytes().lower() for file in home.rglob("*") if file.is_file())
