"""SIDER, brands, lay terms and the HPO in the graph, and the drugs and effects that posts then show."""

import gzip

import numpy as np
import pytest

from medkg import InputError, Workspace
from medkg.learning.vector_files import read_word_vectors
from medkg.loaders import STARTER_PACK
from medkg.tasks.adr.reading import read_posts
from medkg.tasks.social.concepts import concepts_of
from tests.support import edges, node

SIDER = {
    "drug_names.tsv": "CID100000001\tSertraline\nCID100000002\tx\n",
    "drug_atc.tsv": "CID100000001\tN06AB06\n",
    "meddra_all_se.tsv": "CID100000001\tCID000000001\tC0000001\tLLT\tC0000001\tWeight gain\n"
    "CID100000001\tCID000000001\tC0000001\tPT\tC0000002\tWeight increased\n"
    "CID100000002\tCID000000002\tC0000003\tPT\tC0000003\tRash\n",
    "meddra_all_indications.tsv": "CID100000001\tC0000004\tNLP_indication\tDepression\tPT\tC0000004\tDepression\n"
    "CID100000001\tC0000005\tNLP_precondition\tMania\tPT\tC0000005\tMania\n",
}


def read(workspace, text):
    return concepts_of(workspace.linker()).read(text)


def statuses(workspace, text):
    return [(pair.drug, pair.effect, pair.status) for pair in read(workspace, text).pairs]


@pytest.fixture(scope="module")
def lexicons(data, tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("lexicons"), "")
    report = workspace.load(STARTER_PACK, data / "lexicons")
    assert report.sources["lexicons"] == ["brands", "hpo", "lay-terms", "sider"]
    return workspace


def test_sider_keeps_preferred_terms_and_true_indications(embedded, write):
    files = [write(f"sider/{name}", content) for name, content in SIDER.items()]
    embedded.load(files[0].parent)
    assert set(edges(embedded)) == {
        ("sertraline", "HAS_SIDE_EFFECT", "weight increased"),
        ("depression", "TREATED_WITH", "sertraline"),
    }
    assert node(embedded, "sertraline")["atc"] == ["N06AB06"] and embedded.stats().nodes["Drug"] == 1

    embedded.load(write("lay.tsv", "notes\n\nc0000001\tputting on pounds\tCHV\nc0000001\tpiling it on\tCHV\n"))
    embedded.load(write("brands.csv", 'generic,brand\nSertraline Oral,"Zoloft|Commit"\n'))
    assert node(embedded, "sertraline")["aliases"] == ["zoloft"]
    assert statuses(embedded, "Zoloft: piling it on, and a rash") == [
        ("sertraline", "weight increased", "listed"),
        ("sertraline", "rash", "not listed"),
    ]
    with pytest.raises(InputError, match=r"drug_names\.tsv must be in the same folder"):
        embedded.load(write("alone/se.tsv", SIDER["meddra_all_se.tsv"]))


def test_a_list_of_common_effects_never_says_not_listed(starter):
    assert statuses(starter, "zoloft gave me nausea and tinnitus") == [
        ("sertraline", "nausea", "listed"),
        ("sertraline", "tinnitus", "no label data"),
    ]


def test_a_negated_effect_makes_no_pair(lexicons):
    post = read(lexicons, "no headache on zoloft so far")
    assert [(drug.name, drug.start, drug.end) for drug in post.drugs] == [("sertraline", 15, 21)]
    assert [(effect.name, effect.negated) for effect in post.effects] == [("headache", True)] and not post.pairs


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Prozac gives me diarrhea", ("fluoxetine", "diarrhoea", "listed")),
        ("seroquil and weight gain", ("quetiapine", "weight increased", "listed")),
        ("zoloft and anthrax", ("sertraline", "anthrax", "not listed")),
        ("humira and anthrax", ("adalimumab", "anthrax", "no label data")),
        ("tysabri and a headache", ("natalizumab", "headache", "no label data")),
        ("albuterol gives me a tremor", ("salbutamol", "tremor", "listed")),
    ],
)
def test_pairs_on_the_real_lexicons(lexicons, text, expected):
    assert statuses(lexicons, text) == [expected]


def test_ordinary_words_are_no_drugs_or_effects(lexicons):
    post = read(
        lexicons, "I was out all day, x, ate salmon with gold, will commit to peeing and busking in severe rain"
    )
    assert not post.drugs and not post.effects
    assert not read(lexicons, "I was ill all day with a sore tendon").drugs


def test_the_hpo_joins_english_to_chinese(lexicons):
    assert [mention.name for mention in lexicons.link("multicystic kidney dysplasia")] == ["多囊性肾发育不良"]
    assert [mention.name for mention in lexicons.link("发热")] == ["发烧"]


def test_most_real_tweets_name_a_drug(lexicons, data):
    rows = list(read_posts([data / "adr" / "smm4h2017" / "dev.tsv"], None, None, labels=True))
    assert len(rows) == 4895 and np.mean([bool(read(lexicons, row.text).drugs) for row in rows]) > 0.93


VECTORS = {"the": [1, 0.5, -2], "pain": [0, 3, 1e-3]}
GLOVE = "".join(f"{word} {' '.join(map(str, row))}\n" for word, row in VECTORS.items()).encode()
BINARY = b"2 3\n" + b"".join(f"{w} ".encode() + np.array(row, "<f4").tobytes() + b"\n" for w, row in VECTORS.items())


@pytest.mark.parametrize(
    "content",
    [GLOVE, b"2 3\n" + GLOVE.replace(b"\n", b" \r\n"), GLOVE + b". . . 1 2 3\n", BINARY, gzip.compress(BINARY)],
    ids=["glove", "word2vec", "spaces in a word", "binary", "gzip"],
)
def test_word_vector_files(write, content):
    words, vectors = read_word_vectors(write("vectors", content), {"pain"})
    assert words == list(VECTORS) and np.allclose(vectors, list(VECTORS.values()))


@pytest.mark.parametrize("content", [b"", b"text,label\nhello there,1\n", GLOVE + b"cut 1\n", BINARY[:-6]])
def test_a_damaged_vector_file_is_refused(write, content):
    with pytest.raises(InputError, match="not a GloVe or word2vec file"):
        read_word_vectors(write("vectors", content), {"pain"})
