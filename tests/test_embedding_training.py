import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from medkg import InputError, MedkgError, Workspace
from medkg.embeddings import trainer
from medkg.embeddings.settings import settings_for
from medkg.learning import encoders
from medkg.learning.vector_cache import cached_vectors
from medkg.progress import silent
from tests import neo4j_server
from tests.support import TYPED, cli, clustered, loaded
from tests.test_loaders import picture

QUICK = {"dimension": 32, "epochs": 12}


@pytest.fixture(scope="module")
def untouched(tmp_path_factory):
    return loaded(tmp_path_factory.mktemp("clusters"), clustered())


@pytest.fixture
def graph(untouched, tmp_path):
    return Workspace(shutil.copytree(untouched.home.root, tmp_path / "own"), "")


@pytest.mark.parametrize("model", ["transh", "paper", "transe", "rotate", "pykeen:RotatE", "pykeen:TransH"])
def test_every_model_learns_and_is_evaluated_and_exported_alike(graph, tmp_path, model):
    options = {"epochs": 60, "learning_rate": 0.03, "negatives": 16} if ":" in model else {}
    report = graph.embed.train(model, **QUICK | options)
    result = graph.embed.evaluate(classify=True)
    # Chance is under 0.03. Knowing the group leaves a few nodes tied.
    assert report.valid_mrr > 0.15 and result["mrr"] > 0.15 and result["accuracy"] > 0.7
    assert all(file.stat().st_size for file in graph.embed.export(tmp_path / "v.parquet"))
    assert {link.tail[:2] for link in graph.embed.predict("d0 of aaa", "HAS_SYMPTOM", top=1)} == {"s0"}


def test_a_tiny_graph_trains_and_says_that_it_cannot_be_evaluated(embedded, write):
    embedded.load(
        write("chain.csv", "".join(f"n{i + i // 40},treats_inverse,n{i + i // 40 + 1}\n" for i in range(200)))
    )
    report = embedded.embed.train(**QUICK)
    assert (report.nodes, report.triples, report.valid_mrr) == (205, 200, None) and "too little" in report.notes[0]
    with pytest.raises(InputError, match="too little can be held out"):
        embedded.embed.evaluate()
    assert (
        embedded.embed.trained().relations
        == list(embedded.embed.triples_factory().relation_to_id)
        == ["treats_inverse"]
    )


def test_one_edge_is_enough_and_none_is_an_error(embedded, write):
    with pytest.raises(InputError, match="no edges"):
        embedded.embed.train()
    embedded.load(write("one.csv", "!,R,?\n"))
    embedded.embed.train(epochs=1)
    assert np.isfinite(embedded.embed.vectors()[1]).all()


def test_given_triples_are_kept_out_of_training_and_seen_ones_out_of_evaluation(graph, write):
    rows = clustered().splitlines(keepends=True)[1:]
    graph.embed.train(valid=write("valid.csv", TYPED + "".join(rows[::40])), **QUICK)
    assert len(graph.embed.trained().split.train) == len(rows) - 30
    result = graph.embed.evaluate(write("test.csv", "".join(rows[::20]) + "Disease,new,HAS_SYMPTOM,Symptom,s0-0\n"))
    assert (result["triples"], result["seen"], result["unknown"]) == (30, 30, 1)
    with pytest.raises(InputError, match="were trained on"):
        graph.embed.evaluate(write("seen.csv", TYPED + rows[1]))


def test_training_stops_early_and_keeps_its_best_weights(graph):
    report = graph.embed.train(dimension=32, epochs=12, patience=1, learning_rate=0.1)
    scores = [epoch.valid_mrr for epoch in graph.embed.trained().history]
    assert report.epochs < 12 and report.valid_mrr == scores[-2] >= scores[-1]


def test_a_seed_repeats_a_run_and_a_stopped_run_resumes(graph, monkeypatch):
    graph.embed.train(**QUICK)
    unbroken, epochs = graph.embed.vectors()[1], []

    def stop(stage, done, total):
        if stage == "Training":
            epochs.append(done)
            if epochs == [0, 1, 2, 3]:
                raise KeyboardInterrupt

    monkeypatch.setattr(trainer, "_CHECKPOINT_SECONDS", 0)
    graph.progress = stop
    with pytest.raises(KeyboardInterrupt):
        graph.embed.train(**QUICK)
    graph.embed.train(**QUICK)
    assert epochs[4:6] == [3, 4]
    assert [file.name for file in graph.home.models.iterdir()] == ["embeddings.safetensors"]
    np.testing.assert_array_equal(graph.embed.vectors()[1], unbroken)
    graph.embed.train(seed=1, **QUICK)
    assert not np.allclose(graph.embed.vectors()[1], unbroken)


def test_two_ranks_train_one_model_from_a_snapshot_file(graph, tmp_path):
    file, home = tmp_path / "graph.parquet", tmp_path / "elsewhere"
    graph.snapshot().save(file)
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    train = [
        "-m",
        "medkg",
        "--home",
        home,
        "embed",
        "train",
        "--snapshot",
        file,
        "--epochs=16",
        "--dimension=32",
        "--json",
    ]
    port = f"--master-port={neo4j_server.free_port()}"
    done = subprocess.run(
        [sys.executable, *launcher, port, *train, "--device=cpu"], capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["valid_mrr"] > 0.15
    assert Workspace(home, "").embed.evaluate(snapshot=file)["mrr"] > 0.15 and not (home / "graph").exists()


def test_a_damaged_model_is_never_used(graph):
    graph.embed.train(dimension=8, epochs=1)
    content = bytearray(graph.embed.path.read_bytes())
    content[len(content) // 2] ^= 1
    graph.embed.path.write_bytes(content)
    assert "embed train` again" in cli("--home", graph.home.root, "embed", "similar", "s0-0", ok=False).stderr
    graph.embed.path.write_bytes(content[:-10])
    with pytest.raises(InputError, match="embed train` again"):
        graph.embed.similar("s0-0")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "transx"}, "unknown model"),
        ({"model": "pykeen:Nope"}, "PyKEEN has no model"),
        ({"model": "pykeen:DistMultLiteral"}, "from plain triples"),
        ({"model": "pykeen:Fixed"}, "learns no vectors"),
        ({"text_encoder": "timm/resnet18.a1_in1k"}, "cannot load the encoder"),
        ({"modalities": "text"}, "must include structure"),
        ({"epochs": 0}, "epochs must be above 0"),
        ({"epoch": 1}, "unknown option 'epoch'"),
        ({"seed": 1 << 32}, "seed must be"),
        ({"margin": 2.0}, "no option 'margin'"),
        ({"model": "pykeen:RotatE", "dropout": 0.5}, "no option 'dropout'"),
        ({"device": "gpu7"}, "not available"),
    ],
)
def test_bad_options_are_named(untouched, options, message):
    with pytest.raises(InputError, match=message):
        untouched.embed.train(**options)


@pytest.mark.parametrize("image_encoder", ["timm/resnet18.a1_in1k", "facebook/dinov2-small"])
def test_pretrained_features_are_cached_by_content(embedded, write, tmp_path, monkeypatch, image_encoder):
    for name, colour in {"apple/1.png": "red", "apple/2.png": "darkred", "pear/1.png": "green"}.items():
        picture(tmp_path / "photos" / name, colour)
    embedded.load(write("t.csv", "apple,R,pear\npear,R,influenza\n"), tmp_path / "photos")
    options = {"text_encoder": "sentence-transformers/all-MiniLM-L6-v2", "image_encoder": image_encoder, "epochs": 1}
    assert set(embedded.embed.train(**options).features) == {"name", "meaning", "image"}
    apple, influenza, pear = torch.tensor(
        embedded.embed.features(modalities="structure,image", image_encoder=image_encoder)
    )
    assert not influenza.any() and 0 < torch.cosine_similarity(apple, pear, dim=0) < 0.99

    for encoder in (encoders.TextEncoder, encoders.ImageEncoder):
        monkeypatch.setattr(encoder, "__call__", None)
    assert embedded.embed.train(**options).epochs == 1
    assert embedded.embed.train(modalities="structure", epochs=1).features == []


def test_an_encoder_that_cannot_load_says_what_to_do(graph, tmp_path):
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="--text-encoder a local folder"):
        graph.embed.train(text_encoder=str(tmp_path / "empty"))


def test_a_local_encoder_is_recorded_so_that_any_working_folder_finds_it(tmp_path, monkeypatch):
    (tmp_path / "encoder").mkdir()
    monkeypatch.chdir(tmp_path)
    settings = settings_for("transh", text_encoder=Path("encoder"), image_encoder="encoder")
    assert settings.text_encoder == settings.image_encoder == str(tmp_path / "encoder")


def test_a_damaged_cache_of_vectors_is_named(tmp_path):
    def lengths(*texts):
        return cached_vectors(tmp_path, "e", texts, lambda new: np.array([[len(text)] for text in new]), "", silent)

    assert lengths("a", "bb").tolist() == [[1], [2]] and lengths("ccc", "a", "a").tolist() == [[3], [1], [1]]
    [file] = tmp_path.glob("vectors-*")
    file.write_bytes(b"broken" * 100)
    with pytest.raises(MedkgError, match="may be deleted"):
        lengths("a")
