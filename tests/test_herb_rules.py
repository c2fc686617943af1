"""Review by rules: in an empty workspace, under a hospital's own rules, and under the public tables."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.herbs import TABLES, public_pairs
from medkg import InputError, Workspace
from medkg.errors import NotTrainedError
from medkg.loaders.herbs.core import CORE_RULES, core


@pytest.fixture(scope="module")
def herbs(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("empty"), "").herbs


@pytest.fixture(scope="module")
def public(tmp_path_factory, data):
    workspace = Workspace(tmp_path_factory.mktemp("public"), "")
    workspace.load(*(data / "herbs" / table for table in TABLES))
    return workspace


@pytest.fixture(params=["core", "public"])
def either(request):
    return request.getfixturevalue("herbs") if request.param == "core" else request.getfixturevalue("public").herbs


def found(review):
    return {f"{finding.kind} {finding.severity}" for finding in review.findings}


def kinds(review):
    return {finding.kind for finding in review.findings}


@pytest.mark.parametrize(
    ("text", "names", "expected"),
    [
        ("炙甘草6g 醋甘遂1g", "炙甘草 甘遂", "incompatible high, toxic medium, preparation medium"),
        ("附片10g 法半夏9g", "附子 法半夏", "incompatible high, toxic medium, preparation high"),
        ("白附子3g 半夏9g", "白附子 半夏", "toxic medium"),
        ("雷公藤10g", "雷公藤", "toxic high, dose high, preparation high"),
        ("关木通6g 广防己9g", "关木通 广防己", "banned high"),
        ("沙参9g 藜芦1g", "None 藜芦", "incompatible high, ambiguous low, toxic high, dose high, preparation medium"),
        ("芍药9g 藜芦1g", "None 藜芦", "incompatible high, ambiguous low, toxic high, dose high, preparation medium"),
        ("生附子15g先煎", "生附子", "dose high, toxic high"),
        ("附子15g（生用，先煎）", "生附子", "dose high, toxic high"),
        ("生附片15g", "生附子", "dose high, toxic high"),
        ("炒川乌3g", "川乌", "dose high, toxic high"),
        ("炙川乌3g（先煎1小时）", "制川乌", "toxic medium"),
        ("制首乌10g", "制何首乌", ""),
        ("生首乌10g", "何首乌", "dose low"),
        ("附子10g", "附子", "toxic medium, preparation high"),
        ("附子10g（不先煎）", "附子", "toxic medium, preparation high"),
        ("附子10g（先煎10分钟）", "附子", "toxic medium, preparation high"),
        ("附子10g（先煎60分钟）", "附子", "toxic medium"),
        ("附子10g（先煎10min）", "附子", "toxic medium, preparation high"),
        ("附子10g先煎10-15分钟", "附子", "toxic medium, preparation high"),
        ("附子10g（先煎一刻钟）", "附子", "toxic medium, preparation high"),
        ("附子10g（先煎半小时）", "附子", "toxic medium"),
        ("附子10g（先煎一个半小时）", "附子", "toxic medium"),
        ("附子15g先煎 7剂 每日1剂，分2次服", "附子", "toxic medium"),
        ("附子15g先煎 14剂 每日两剂", "附子", "toxic medium, dose high"),
        ("附子15g先煎，日1-2剂", "附子", "toxic medium, dose high"),
        ("朱砂0.3g", "朱砂", "toxic medium, preparation high"),
        ("朱砂0.3g冲服", "朱砂", "toxic medium"),
        ("人参叶6g 五灵脂6g包煎", "人参叶 五灵脂", "incompatible medium"),
        ("生、熟地各15g", "生地黄 熟地黄", ""),
        ("炉甘石9g", "炉甘石", "dose high"),
        ("炉甘石9g 煎水外洗", "炉甘石", ""),
        ("附子60g先煎，药渣外敷", "附子 None", "toxic medium, dose high, unknown medium"),
        ("元参10g 玄参10g", "玄参 玄参", "duplicate medium, dose low"),
        ("附片10g先煎 黑顺片15g先煎", "附子 附子", "duplicate medium, dose high, toxic medium"),
        ("生白术6g 炒白术6g", "白术 白术", "duplicate low"),
        ("茯苓40g 黄连16g 陈皮101g", "茯苓 黄连 陈皮", "dose low, dose medium, dose high"),
        ("防已9g dangshen 9g huáng qí 9g", "防己 党参 黄芪", ""),
        ("chuanxiong jiegeng baizhu huangbo zhiqiao houpo", "川芎 桔梗 白术 黄柏 枳壳 厚朴", ""),
        ("gancao yuanhua", "甘草 芫花", "incompatible high, toxic medium"),
        ("焦三仙各10g", "山楂 麦芽 神曲", ""),
        ("失笑散9g包煎 红参6g另煎", "蒲黄 五灵脂 红参", "incompatible medium"),
        ("甘草6g 子虚草9g", "甘草 None", "unknown medium"),
        ("甘草6g（酌加海藻）", "甘草", "unknown high"),
    ],
)
def test_findings(either, text, names, expected):
    review = either.review(text)
    assert " ".join(str(herb.name) for herb in review.herbs) == names
    assert found(review) == set(filter(None, expected.split(", ")))


def test_findings_come_worst_first_with_both_names(herbs):
    review = herbs.review("茯苓20g 醋甘遂1g 炙草6g")
    assert [finding.severity for finding in review.findings] == ["high", "medium", "medium", "low"]
    first = review.findings[0]
    assert (first.herbs, first.written) == (["甘遂", "炙甘草"], ["醋甘遂", "炙草"]) and "十八反" in first.basis


def test_the_verdict_says_what_was_not_checked(herbs):
    verdict = herbs.review("子虚草9g 粳米9g 桂枝三两 大枣3枚 甘草 云当归9g").verdict
    for gap in (
        "unknown herb 子虚草",
        "粳米, for which",
        "桂枝, since",
        "大枣, since",
        "甘草, since",
        "whether 云当归 is 当归",
    ):
        assert gap in verdict
    plain = herbs.review("甘草6g", patient="none", allergy="none")
    assert plain.not_checked == [
        "how the herbs fit together, since no model is trained",
        "agreement with the diagnosis",
    ]
    assert not re.search("clear|safe|no findings", plain.verdict, re.IGNORECASE)


def test_a_slip_is_offered_its_correction(herbs):
    for slip, meant in (("木桶", "木通"), ("五昧子", "五味子"), ("dangshan", "党参")):
        review = herbs.review(f"{slip} 6g")
        assert review.herbs[0].name is None and meant in review.findings[0].suggestions


def test_the_patient(herbs):
    text = "莪术6g 红花6g 制首乌6g 茯苓9g 炙甘草6g"
    review = herbs.review(text, patient="孕妇,liver", allergy=["甘草过敏", "青霉素"])
    assert [(f.kind, f.severity, *f.herbs) for f in review.findings] == [
        ("allergy", "high", "炙甘草"),
        ("patient", "high", "莪术"),
        ("patient", "medium", "红花"),
        ("patient", "medium", "制何首乌"),
    ]
    assert "青霉素" in review.verdict and "child" in herbs.review(text, patient="child").verdict
    with pytest.raises(InputError, match="pregnant"):
        herbs.review(text, patient="pregnat")


def test_a_batch_of_pills_is_no_daily_dose(herbs):
    text = "熟地240g 山药120g 朱砂40g"
    assert "dose" in kinds(herbs.review(text))
    for review in (herbs.review(text, form="pill"), herbs.review(text + "，共研细末，炼蜜为丸，每服1丸")):
        assert kinds(review) == {"toxic"} and "batch of pill" in review.verdict
    [excess] = [f for f in herbs.review(text, form="丸剂", daily_grams=10).findings if f.kind == "dose"]
    assert excess.herbs == ["朱砂"] and excess.basis.startswith("1 g a day")
    assert excess in herbs.review(text + "，水泛为丸，每次5克，一日两次").findings


@given(st.lists(st.sampled_from(sorted(core().spellings)), min_size=2, max_size=12, unique=True), st.randoms())
@settings(max_examples=60)
def test_the_order_of_herbs_changes_no_finding(herbs, names, random):
    def findings(order):
        review = herbs.review([f"{name}12g" for name in order], patient="pregnant")
        return sorted((finding.kind, finding.severity, sorted(finding.herbs)) for finding in review.findings)

    assert findings(names) == findings(random.sample(names, len(names)))


def test_a_hospital_adds_rules_and_weakens_only_by_override(workspace, write):
    def review(text, **more):
        return workspace.herbs.review(text, **more)

    rules = "药名,别名,最大剂量,禁用\n附子,,60,\n茯苓,,9克,\n甘草,雷公藤,,肾病\n院内草,本院草,5,\n"
    pairs = "head,relation,tail,severity,basis\n黄芪,INCOMPATIBLE_WITH,院内草,medium,本院规定\n"
    pairs += "甘草,INCOMPATIBLE_WITH,海藻,none,\n"
    workspace.load(write("rules.csv", rules, "gb18030"), write("pairs.csv", pairs))
    workspace.load(write("later.csv", "herb,max_g\n茯苓,30\n"))
    assert "dose high" in found(review("附子30g先煎")) and "incompatible high" in found(review("甘草6g 海藻9g"))
    assert "[rules]" in review("云苓12g").findings[0].basis and review("雷公藤3g").herbs[0].name == "雷公藤"
    assert found(review("炙甘草6g", patient="kidney")) == {"patient high"}
    assert found(review("炙黄芪9g 本院草6g")) == {"incompatible medium", "dose low"}

    overrides = "herb,max_g,caution,override\n附子,60,none,药事会决议\n"
    allowed = "head,relation,tail,severity,override\n海藻,INCOMPATIBLE_WITH,甘草,none,海藻玉壶汤\n"
    workspace.load(write("a.csv", overrides), write("b.csv", allowed), source="committee")
    weakened = review("附子30g先煎 炙甘草6g 海藻9g", patient="heart")
    assert found(weakened) == {"toxic medium"} and len(weakened.overrides) == 2
    assert "dose high" in found(review("生附子30g"))
    workspace.unload("committee")
    assert {"dose high", "incompatible high"} <= found(review("附子30g先煎 炙甘草6g 海藻9g"))
    assert workspace.stats().nodes["Herb"] == 6


def test_a_name_on_which_sources_disagree_is_checked_as_each(embedded, write):
    embedded.load(write("a.csv", "herb,aliases\n茯苓,某药\n"))
    assert "on the word of a" in embedded.herbs.review("某药9g").verdict
    embedded.load(write("b.csv", "herb,aliases\n海藻,某药\n"))
    review = embedded.herbs.review("某药9g 甘草6g")
    assert (review.herbs[0].name, kinds(review)) == (None, {"ambiguous", "incompatible"})
    embedded.cypher("MATCH (n:Herb {name: '茯苓'}) SET n.max_g = 'a lot'", write=True)
    assert "a rule for 茯苓 from manual" in embedded.herbs.review("茯苓9g").verdict


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("附子,lots,", "line 2: a dose"),
        ("附子,,孕期间", "line 2: a condition"),
        ("附子,5,\n附子,9,", "line 3: 附子 has another"),
    ],
)
def test_a_malformed_rule_is_refused(embedded, write, row, cause):
    with pytest.raises(InputError, match=cause):
        embedded.load(write("rules.csv", f"herb,max_g,avoid\n{row}\n"))


def test_the_core_loads_as_an_ordinary_source_and_changes_nothing(embedded, herbs):
    assert embedded.load(CORE_RULES).added.nodes == len(core().herbs) > 600
    texts = [f"{name}20g 半夏9g 甘草6g" for name in core().herbs]
    reviews = (each.review_all(texts, patient="pregnant") for each in (embedded.herbs, herbs))
    assert [found(one) for one, other in zip(*reviews, strict=True) if found(one) != found(other)] == []


def test_every_public_pair_is_found(either, data):
    pairs = public_pairs(data)
    pairs += [(one, other) for one in ("制附片", "淡附片", "天雄") for other in ("栝楼", "半夏曲", "白芨")]
    reviews = either.review_all(" ".join(pair) for pair in pairs)
    assert len(pairs) > 160
    assert [pair for pair, review in zip(pairs, reviews, strict=True) if "incompatible" not in kinds(review)] == []


def test_the_core_is_no_laxer_than_the_public_tables(herbs, public):
    def rules(book, name):
        herb = book.herb(name)
        return (
            herb.rules.get("max_g"),
            herb.toxicity,
            {*herb.listed("avoid")},
            {*herb.listed("avoid"), *herb.listed("caution")},
        )

    alone, beneath = herbs.rulebook(), public.herbs.rulebook()
    assert [name for name in core().herbs if rules(alone, name) != rules(beneath, name)] == []
    assert all([h.name for h in beneath.read(text).herbs] == list(names) for text, names in core().spellings.items())


def test_the_core_has_every_toxic_herb_of_the_public_table(herbs, data):
    lines = (data / "herbs" / "pharmacopoeia" / "toxicity.jsonl").read_text("utf-8").splitlines()
    names = [json.loads(line)["herb"] for line in lines]
    assert [
        name for name, review in zip(names, herbs.review_all(names), strict=True) if "toxic" not in kinds(review)
    ] == []


def test_the_public_tables_give_properties(public):
    [row] = public.cypher("MATCH (n:Herb {name: '附子'}) RETURN n")
    said = row["n"]
    assert (said["pinyin"], said["max_g"], said["toxicity"], said["caution"]) == ("fu zi", 15, "toxic", ["pregnant"])
    assert said["nature"] == ["hot"] and "kidney" in said["meridian"] and "pungent" in said["flavour"]
    assert public.cypher("MATCH (:Herb {name: '制南星'})-[:PROCESSED_FROM]->(n) RETURN n.name AS n") == [
        {"n": "天南星"}
    ]
    assert found(public.herbs.review("虫白蜡3g 山香圆叶100g")) == {"dose medium"}


def test_modern_names_resolve(herbs, data):
    read = [
        h for path in (data / "herbs" / "modern").iterdir() for review in herbs.review_file(path) for h in review.herbs
    ]
    unknown = [herb.written for herb in read if not herb.name and not herb.candidates]
    assert len(unknown) / len(read) < 0.01 and len(set(unknown)) / len({herb.written for herb in read}) < 0.07


def test_the_manual_s_examples(embedded, write):
    manual = (Path(__file__).parents[1] / "docs" / "herbs.md").read_text("utf-8")
    tables = re.findall("```csv\n(.*?)```", manual, re.DOTALL)
    embedded.load(*(write(f"{at}.csv", table) for at, table in enumerate(tables)))
    review = embedded.herbs.review("制附片30g先煎 甘草6g 海藻9g 麻黄9g")
    assert len(review.overrides) == 2 and found(review) == {"toxic medium", "dose low", "incompatible low"}


def test_a_chart_needs_a_model(herbs, tmp_path):
    with pytest.raises(NotTrainedError, match="medkg herbs train"):
        herbs.chart(herbs.review("甘草6g 茯苓9g 白术9g"), tmp_path / "fit.png")
