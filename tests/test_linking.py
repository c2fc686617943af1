import pytest
from hypothesis import given
from hypothesis import strategies as st

from medkg import InputError, Workspace
from medkg.graph.lexicon import EVERYDAY_SYNONYMS
from medkg.text.folding import fold
from tests.support import TYPED, loaded

NODES = """label,name,aliases
Disease,高血压,
Symptom,高血压,
Disease,糖尿病,diabetes
Disease,冠心病,
Disease,乙肝,乙型肝炎|肝
Disease,肝炎,
Disease,痤疮,滑膜炎|皮肤病
Disease,滑膜炎,痤疮
Disease,湿疹,皮肤病
Disease,不孕症,
Disease,非淋菌性尿道炎,
Disease,白血病,ALL
Symptom,发烧,fever
Symptom,咳嗽,cough
Symptom,头痛,headache
Symptom,血尿,
Symptom,气短,
Check,CT检查,
Food,梨,
Drug,x,
Drug,day,
"""


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    return loaded(tmp_path_factory.mktemp("linking"), NODES)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("否认高血压、糖尿病和冠心病史", "-高血压 -糖尿病 -冠心病"),
        ("否认高血压、某某病及冠心病，有头痛", "-高血压 -冠心病 头痛"),
        ("没有发烧，但是咳嗽", "-发烧 咳嗽"),
        ("不发烧，咳嗽", "-发烧 咳嗽"),
        ("无发热咳嗽", "-发烧 -咳嗽"),
        ("有没有发烧？是不是糖尿病？不排除冠心病", "发烧 糖尿病 冠心病"),
        ("无明显诱因出现头痛", "头痛"),
        ("无痛性血尿", "血尿"),
        ("不孕症和非淋菌性尿道炎", "不孕症 非淋菌性尿道炎"),
        ("no fever, cough or headache", "-发烧 -咳嗽 -头痛"),
        ("I don't have a Fever but a bad COUGH", "-发烧 咳嗽"),
        ("it didnt give me a headache, and I no longer have a fever", "-头痛 -发烧"),
        ("I never had a headache until this pill, and can't stop the cough", "头痛 咳嗽"),
        ("頭痛，ＣＴ检查，乙型肝炎", "头痛 CT检查 乙肝"),
        ("痤疮", "痤疮"),
        ("肝不好", ""),
        ("头疼，拉肚子，发热", "头痛 腹泻 发烧"),
        ("头有点疼，不发热", "头痛 -发烧"),
        ("糖尿并和高血鸭", "糖尿病 高血压"),
        ("低血压，高血糖，糖尿并发症", ""),
        ("my diabtes and a haedache", "糖尿病 头痛"),
        ("a lever, a couch, a headcase", ""),
        ("吃梨，不吃凤梨酥", "梨"),
        ("天气短期内不变", ""),
        ("prediabetes and coughing", ""),
        ("I was ill all day, x", ""),
        ("diagnosed with ALL", "白血病"),
    ],
)
def test_mentions(graph, text, expected):
    assert ["-" * mention.negated + mention.name for mention in graph.link(text)] == expected.split()


def test_a_name_under_two_labels_takes_the_first_standard_label(graph):
    [mention] = graph.link("高血压")
    assert mention.label == "Disease" and [c.label for c in mention.candidates] == ["Disease", "Symptom"]


def test_an_alias_of_several_nodes_is_ambiguous(graph):
    [mention] = graph.link("皮肤病")
    assert mention.name is None and {candidate.name for candidate in mention.candidates} == {"痤疮", "湿疹"}


@given(
    st.lists(
        st.sampled_from(["頭痛", "ＣＴ检查", "FEVER", " ", "😀", "ß", "㎎", "İ", "…", "没有", "\n", "，"]), max_size=12
    )
)
def test_offsets_refer_to_the_text_as_given(graph, parts):
    text = "".join(parts)
    mentions = graph.link(text)
    assert all(text[m.start : m.end] == m.text and fold(m.text) in ("头痛", "ct检查", "fever") for m in mentions)
    assert sum(mention.name == "头痛" for mention in mentions) == parts.count("頭痛")


def test_a_near_miss_is_marked(graph):
    assert [(m.text, m.approximate) for m in graph.link("高血鸭和头痛")] == [("高血鸭", True), ("头痛", False)]


def test_everyday_synonyms_lie_beneath_the_graph(embedded, write):
    assert [m.name for m in embedded.link("头疼，发烧，拉肚子")] == ["头痛", "发烧", "腹泻"]
    assert embedded.stats().nodes == {}
    embedded.load(write("own.csv", "label,name,aliases\nSymptom,发热,\nSymptom,偏头痛,头疼\nSymptom,拉肚子,\n"))
    assert [m.name for m in embedded.link("头疼，发烧，拉肚子")] == ["偏头痛", "发热", "拉肚子"]


def test_an_everyday_synonym_can_be_retracted(embedded, write):
    embedded.load(write("fixes.csv", TYPED + "Symptom,腹泻,ALIAS,,拉肚子\n"), format="retractions")
    assert [m.text for m in embedded.link("拉肚子，拉稀")] == ["拉稀"]
    assert [m.text for m in Workspace(embedded.home.root, "").link("拉肚子，拉稀")] == ["拉稀"]


def test_the_everyday_synonyms_are_a_table_of_nodes_in_which_no_spelling_repeats(embedded):
    rows = EVERYDAY_SYNONYMS.read_text("utf-8").splitlines()[1:]
    spellings = [fold(text) for row in rows for text in row.replace("|", ",").split(",")[1:] if text]
    assert len(set(spellings)) == len(spellings)
    assert embedded.load(str(EVERYDAY_SYNONYMS), dry_run=True).added.nodes == len(rows)


def test_text_past_the_limit_is_refused(graph):
    with pytest.raises(InputError, match="limit"):
        graph.link("痛" * 100_001)
