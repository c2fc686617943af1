"""Using trained vectors. Each export is read back by its usual reader."""

import csv
import shutil
from urllib.parse import unquote

import numpy as np
import polars as pl
import pytest
import torch
from gensim.models import KeyedVectors
from google.protobuf import text_format
from PIL import Image
from pykeen.evaluation import RankBasedEvaluator
from pykeen.pipeline import pipeline
from python_calamine import CalamineWorkbook
from tensorboard.plugins.projector import ProjectorConfig, projector_plugin

from medkg import InputError, MedkgError
from medkg.embeddings.fitting import scorer_of
from medkg.embeddings.index import TripleIndex
from medkg.embeddings.pykeen_models import PykeenScorer
from medkg.embeddings.pykeen_transh import MultimodalTransH
from medkg.embeddings.ranking import metrics, ranks
from medkg.embeddings.similarity import Pool
from medkg.graph.schema import NodeKey
from tests.support import TYPED, clustered, dump, edges, loaded, missing

CPU = torch.device("cpu")
TABLE = (
    clustered() + "Drug,=1+1,treats_inverse,Disease,d0 of aaa\nDrug,阿司匹林 100%,treats_inverse,Disease,d1 of bbb\n"
)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    workspace = loaded(tmp_path_factory.mktemp("use"), TABLE)
    workspace.embed.train(dimension=32, epochs=16)
    return workspace


@pytest.fixture
def copy(trained, workspace, write):
    """The same graph and model, on each store in turn, and free to change."""
    workspace.load(write("clusters.csv", TABLE))
    shutil.copytree(trained.home.models, workspace.home.models)
    return workspace


def test_parquet_holds_enough_to_rebuild_the_scores(trained, tmp_path):
    nodes, relations = map(pl.read_parquet, trained.embed.export(tmp_path / "v.parquet"))
    assert relations.filter(~pl.col("inverse"))["relation"].to_list() == [
        "HAS_SYMPTOM",
        "NEEDS_CHECK",
        "treats_inverse",
    ]
    s, m, c = (nodes[part].to_numpy() for part in ("structure", "multimodal", "vector"))
    scorer, head = scorer_of(trained.embed.trained(), CPU), 50
    for number, row in enumerate(relations.iter_rows(named=True)):
        w, r = np.array(row["normal"]), np.array(row["translation"])
        tails = np.flatnonzero(nodes["label"].is_in(row["labels"]))
        gaps = [a[head] - b[tails] for a, b in ((s, s), (m, m), (c, c), (s, m), (m, s))]
        rebuilt = -row["scale"] * sum(np.square(gap - np.outer(gap @ w, w) + r).sum(1) for gap in gaps)
        scores = scorer.scores(torch.tensor([head]), number)[0].numpy()
        np.testing.assert_allclose(rebuilt - rebuilt[0], scores - scores[0], atol=1e-3)


def test_npz_word2vec_and_the_projector(trained, tmp_path):
    keys, vectors = trained.embed.vectors()
    with np.load(*trained.embed.export(tmp_path / "v.npz")) as arrays:
        assert list(zip(arrays["label"], arrays["name"], strict=True)) == keys and (arrays["vector"] == vectors).all()
        assert arrays["relation_normal"].shape == (len(arrays["relation"]), 32)

    words = KeyedVectors.load_word2vec_format(*trained.embed.export(tmp_path / "v.txt"))
    assert [tuple(unquote(word).split(":", 1)) for word in words.index_to_key] == keys and (
        words.vectors == vectors
    ).all()

    folder = trained.embed.export(tmp_path / "projector")[0].parent
    [entry] = text_format.Parse((folder / "projector_config.pbtxt").read_text(), ProjectorConfig()).embeddings
    assert (projector_plugin._read_tensor_tsv_file(str(folder / entry.tensor_path)) == vectors).all()
    assert (folder / entry.metadata_path).read_text("utf-8").splitlines()[1:] == list(map("\t".join, keys))


def test_a_name_that_looks_like_a_formula_stays_text(trained, tmp_path):
    with trained.embed.export(tmp_path / "v.csv")[0].open(encoding="utf-8-sig", newline="") as file:
        assert "'=1+1" in [row["name"] for row in csv.DictReader(file)]
    sheet = CalamineWorkbook.from_path(trained.embed.export(tmp_path / "v.xlsx")[0])
    assert "=1+1" in [row[1] for row in sheet.get_sheet_by_index(0, load_merged_cells=False).to_python()]
    with pytest.raises(InputError, match="cannot export"):
        trained.embed.export(tmp_path / "v.docx")


def test_similar_nodes_share_a_group(trained):
    assert {node.name[-3:] for node in trained.embed.similar("D0 OF AAA", top=5)} == {"aaa"}
    assert {node.label for node in trained.embed.similar("d0 of aaa", among="check")} == {"Check"}
    with pytest.raises(InputError, match="no node called"):
        trained.embed.similar("nothing")


@pytest.mark.parametrize("spread", [0, 0.01, 1, 100])
def test_the_rounded_search_finds_what_an_exact_one_does(spread):
    generator = np.random.default_rng(0)
    vectors = (generator.normal(size=37) + spread * generator.normal(size=(500, 37))).astype(np.float32)
    vectors[7] = 0
    units, pool = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12), Pool(vectors)
    for row, count in enumerate((1, 2, 5, 10, 50, 499, 500, 3, 900)):
        rows, cosines = zip(*pool.nearest(vectors[row], count), strict=True)
        exact = units @ units[row]
        assert list(cosines) == pytest.approx(np.sort(exact)[::-1][:count], abs=1e-6)
        assert exact[list(rows)] == pytest.approx(cosines, abs=1e-6) and len(set(rows)) == len(rows)


def test_predictions_are_new_links_of_the_right_type(trained):
    links, known = trained.embed.predict("s0-0", top=200), edges(trained)
    assert {(link.head_label, link.relation, link.tail, link.predicted) for link in links} == {
        ("Disease", "HAS_SYMPTOM", "s0-0", True)
    }
    assert not any((link.head, link.relation, link.tail) in known for link in links) and links[0].head.endswith("aaa")


@pytest.mark.parametrize("model", ["transh", "paper"])
def test_a_later_node_gets_a_vector_and_old_nodes_keep_theirs(embedded, write, model):
    embedded.load(write("clusters.csv", TABLE))
    embedded.embed.train(model, dimension=32, epochs=16)
    before = dict(zip(*embedded.embed.vectors(), strict=True))
    embedded.load(write("n.csv", "label,name\nDisease,lone of eee\n"))
    assert embedded.embed.similar("lone of eee", top=1)[0].name.endswith("eee")
    linked = "".join(
        f"Disease,newcomer,HAS_SYMPTOM,Symptom,s2-{n}\nDisease,newcomer,NEEDS_CHECK,Check,c2-{n}\n" for n in range(5)
    )
    embedded.load(write("new.csv", TYPED + linked + "Gene,g,NEW,Gene,h\n"))
    after = dict(zip(*embedded.embed.vectors(), strict=True))
    assert (
        all((after[key] == vector).all() for key, vector in before.items())
        and np.isfinite(after[NodeKey("Gene", "g")]).all()
    )
    assert embedded.embed.similar("newcomer", top=1)[0].name.endswith("ccc")
    assert embedded.embed.predict("newcomer", "HAS_SYMPTOM", top=1)[0].tail in ("s2-5", "s2-6")


def test_vectors_on_the_graph(copy):
    keys, vectors = copy.embed.vectors()
    assert copy.embed.to_graph() == len(keys) == copy.embed.to_graph()
    [row] = copy.cypher("MATCH (n:Symptom {name: 's0-0'}) RETURN n.embedding AS v")
    assert row["v"] == pytest.approx(vectors[keys.index(("Symptom", "s0-0"))].tolist())
    if copy.uri:
        nearest = "CALL db.index.vector.queryNodes('embedding_Symptom', 3, $v) YIELD node RETURN node.name AS name"
        assert copy.cypher(nearest, row)[0] == {"name": "s0-0"}
    copy.unload("clusters")
    assert len(dump(copy)[0]) == 1


def test_the_plot_has_a_glyph_for_every_name(trained, tmp_path, recwarn):
    try:
        trained.embed.plot(tmp_path / "map.png")
    except MedkgError as error:
        missing(str(error))
    assert Image.open(tmp_path / "map.png").width > 1000
    assert not [warning for warning in recwarn if "Glyph" in str(warning.message)]


def test_our_model_in_pykeens_pipeline_and_our_ranks_against_its_evaluator(trained):
    dataset = trained.embed.dataset()
    result = pipeline(
        dataset=dataset,
        model=MultimodalTransH,
        model_kwargs={"embedding_dim": 16, "features": trained.embed.features()},
        optimizer_kwargs={"lr": 0.03},
        negative_sampler_kwargs={"num_negs_per_pos": 8},
        training_kwargs={"num_epochs": 15},
        evaluator=RankBasedEvaluator,
        random_seed=0,
        device="cpu",
        use_tqdm=False,
    )
    parts = [part.mapped_triples.numpy() for part in (dataset.testing, dataset.training, dataset.validation)]
    shape = dataset.num_entities, dataset.num_relations, CPU
    ours = metrics(
        ranks(PykeenScorer(result.model), TripleIndex(parts[0], *shape), TripleIndex(np.vstack(parts), *shape))
    )
    assert ours["mrr"] > 0.15
    for name in ("mrr", "hits@1", "hits@10", "mean_rank"):
        assert ours[name] == pytest.approx(result.get_metric(f"both.realistic.{name}"), abs=1e-4)


def test_hetero_data(trained):
    data = trained.embed.hetero_data(vectors=True)
    found = {
        (data[head].name[a], relation, data[tail].name[b])
        for (head, relation, tail), pairs in data.edge_index_dict.items()
        for a, b in pairs.T.tolist()
    }
    assert data.validate() and found == set(edges(trained)) and data["Drug"].x.shape == (2, 32)
