import pytest

from medkg import InputError
from medkg.loaders import STARTER_SOURCE
from tests.support import TYPED, loaded

FACTS = """Disease,非淋菌性尿道炎,SHOULD_EAT,Food,冬瓜
Disease,非淋菌性尿道炎,SHOULD_AVOID,Food,辣椒
Disease,糖尿病,TREATED_WITH,Drug,盐酸二甲双胍片
Disease,糖尿病,SHOULD_EAT,Food,南瓜
Disease,糖尿病,SHOULD_AVOID,Food,南瓜
Disease,糖尿病,SHOULD_AVOID,Food,蜂蜜
Disease,肺炎,TREATED_WITH,Drug,阿莫西林胶囊
Disease,鼻窦炎,TREATED_WITH,Drug,阿莫西林克拉维酸钾片
Disease,药物性肝炎,HAS_SYMPTOM,Symptom,黄疸
Disease,药物性肝炎,TREATED_BY,Treatment,药物治疗
"""


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    aliases = "label,name,alias\nDisease,肺炎,炎症\nDisease,鼻窦炎,炎症\n"
    return loaded(tmp_path_factory.mktemp("asking"), TYPED + FACTS, aliases)


@pytest.mark.parametrize(
    ("question", "relations"),
    [
        ("百日咳有哪些症状？", "HAS_SYMPTOM"),
        ("得了百日咳会有什么表现", "HAS_SYMPTOM"),
        ("What are the symptoms of whooping cough?", "HAS_SYMPTOM"),
        ("百日咳有什么并发症", "HAS_COMPLICATION"),
        ("百日咳要做什么检查，挂什么科", "NEEDS_CHECK IN_DEPARTMENT"),
        ("百日咳吃什么药", "TREATED_WITH"),
        ("百日咳吃什么药好得快", "TREATED_WITH"),
        ("which drugs treat whooping cough", "TREATED_WITH"),
        ("百日咳怎么治疗", "TREATED_BY TREATED_WITH"),
        ("百日咳是什么原因引起的", "cause"),
        ("what causes whooping cough?", "cause"),
        ("怎么预防百日咳", "prevention"),
        ("如何避免得百日咳", "prevention"),
        ("什么人容易得百日咳", "susceptible"),
        ("什么是百日咳", "description"),
        ("百日咳", "description"),
        ("百日咳发作起来是什么样子", "HAS_SYMPTOM"),
        ("百日咳是怎么来的", "cause"),
        ("怎样才能不得百日咳", "prevention"),
        ("百日咳会引起哪些病", "HAS_COMPLICATION"),
        ("what can whooping cough lead to", "HAS_COMPLICATION"),
        ("who should I see for whooping cough", "IN_DEPARTMENT"),
        ("百日咳晚上加重怎么办", "TREATED_BY TREATED_WITH"),
        ("吃什么会引起痛风", "SHOULD_AVOID cause"),
        ("痛风要远离哪些食物", "SHOULD_AVOID"),
        ("痛风吃什么好", "SHOULD_EAT"),
        ("痛风不能吃什么", "SHOULD_AVOID"),
        ("痛风有什么忌口", "SHOULD_AVOID"),
        ("痛风哪些东西最好别碰，不要吃什么", "SHOULD_AVOID"),
        ("What foods should I avoid with gout?", "SHOULD_AVOID"),
        ("痛风能吃什么，不能吃什么", "SHOULD_EAT SHOULD_AVOID"),
        ("痛风的饮食要注意什么", "SHOULD_EAT SHOULD_AVOID"),
        ("痛风吃什么", "SHOULD_EAT"),
        ("痛风病人适合吃哪些水果", "SHOULD_EAT"),
        ("What should I eat with gout?", "SHOULD_EAT"),
        ("痛风的人什么东西要限制吃", "SHOULD_AVOID"),
        ("What foods should I limit with gout?", "SHOULD_AVOID"),
        ("痛风吃什么会发作", "SHOULD_EAT SHOULD_AVOID"),
        ("痛风吃什么尿酸高", "SHOULD_EAT SHOULD_AVOID"),
        ("Which foods make gout flare up?", "SHOULD_EAT SHOULD_AVOID"),
        ("吃什么能避免痛风", "SHOULD_EAT SHOULD_AVOID prevention"),
        ("痛风吃什么药能减少发作", "TREATED_WITH"),
        ("痛风吃什么药，喝什么茶", "TREATED_WITH SHOULD_EAT SHOULD_AVOID"),
        ("痛风发作吃什么药", "TREATED_WITH"),
        ("孩子这个百日咳是咋染上的", "cause"),
        ("痛风该给他做点什么菜", "SHOULD_EAT SHOULD_AVOID"),
        ("worst foods for gout", "SHOULD_AVOID"),
    ],
)
def test_what_is_asked_is_what_is_answered(starter, question, relations):
    facts = starter.ask(question).facts
    assert {fact.relation for fact in facts} == set(relations.split())
    assert {fact.head for fact in facts} <= {"百日咳", "痛风"} and {tuple(f.sources) for f in facts} == {
        (STARTER_SOURCE,)
    }


@pytest.mark.parametrize(
    ("question", "tails", "note"),
    [
        ("非淋菌性尿道炎吃什么好", "冬瓜", None),
        ("药物性肝炎有什么症状", "黄疸", None),
        ("糖尿病不能吃什么药", "", "不含"),
        ("糖尿病有哪些禁忌药物", "", "不含"),
        ("什么药会引起糖尿病", "", "不含"),
        ("糖尿病有哪些药是不安全的", "", "不含"),
        ("哪些药会让糖尿病更严重", "", "不含"),
        ("糖尿病用什么药有风险", "", "不含"),
        ("which drugs interact badly with diabetes", "", "no facts"),
        ("which drugs cause diabetes", "", "no facts"),
        ("得了糖尿病哪些药得停掉", "", "不含"),
        ("banned medications for diabetes", "", "no facts"),
        ("糖尿病见了哪些药要绕道走", "", "没有答案"),
        ("糖尿病人主食选哪样", "南瓜 南瓜 蜂蜜", "未能确定"),
        ("糖尿病药什么时间吃", "", "没有答案"),
        ("肺炎疫苗吃什么药", "", "没有答案"),
        ("糖尿并能吃蜂蜜吗", "蜂蜜", "按“糖尿病”理解"),
        ("糖尿病吃什么药，哪些不能吃", "", "不含"),
        ("药物性肝炎吃什么药", "", "未记录"),
        ("糖尿病吃什么药", "盐酸二甲双胍片", "未核对"),
        ("糖尿病吃什么好", "南瓜", "矛盾"),
        ("糖尿病能吃蜂蜜吗", "蜂蜜", None),
        ("哪些病不能吃南瓜", "南瓜", "矛盾"),
        ("什么病不能吃阿莫西林胶囊", "", "不含"),
        ("哪些人不能用阿莫西林", "", "不含"),
        ("糖尿病能吃辣椒吗", "", "不表示安全"),
        ("糖尿病可以吃阿莫西林胶囊这个药吗", "", "不表示安全"),
        ("阿莫西林治什么", "阿莫西林胶囊", "未核对"),
        ("二甲双胍是治什么病的", "盐酸二甲双胍片", "未核对"),
        ("没有糖尿病，肺炎吃什么药", "阿莫西林胶囊", "未核对"),
        ("炎症吃什么药", "", "可能指"),
        ("今天天气怎么样", "", "没有答案"),
        ("糖尿病的英文怎么写", "", "没有答案"),
    ],
)
def test_what_is_not_known_is_said(graph, question, tails, note):
    answer = graph.ask(question)
    assert [fact.tail for fact in answer.facts] == tails.split()
    assert note in "".join(answer.notes) if note else answer.notes == []


def test_several_symptoms_rank_diseases_by_matches(starter):
    assert "未记录" not in "".join(starter.ask("发烧、咳嗽是什么病").notes)
    answer = starter.ask("发烧、咳嗽、肌肉酸痛可能是什么病")
    matched = [fact.tail for fact in answer.facts if fact.head == answer.facts[0].head]
    assert sorted(matched) == sorted(["发烧", "咳嗽", "肌肉酸痛"]) and "不是诊断" in answer.notes[0]
    counts = [len(disease.matched) for disease in answer.diseases]
    assert answer.diseases[0].matched == matched and counts == sorted(counts, reverse=True) and counts[-1] == 1


def test_a_symptom_that_the_graph_lacks_is_not_silently_left_out(graph):
    answer = graph.ask("黄疸、便血是什么病")
    assert [disease.name for disease in answer.diseases] == ["药物性肝炎"] and "未收录“便血”" in answer.notes[-1]


def test_a_fact_is_unreviewed_unless_its_source_is_vouched_for(embedded, write):
    embedded.load(write("not-reviewed.csv", TYPED + "Disease,痛风,SHOULD_AVOID,Food,啤酒"))
    embedded.load(write("own.csv", TYPED + "Disease,痛风,SHOULD_AVOID,Food,贝类"), source="reviewed:pharmacy")
    assert {fact.tail: fact.reviewed for fact in embedded.ask("痛风不能吃什么").facts} == {"啤酒": False, "贝类": True}


@pytest.mark.parametrize(
    ("question", "urgent"),
    [
        ("胸痛喘不上气", True),
        ("不想活了", True),
        ("I can’t breathe", True),
        ("我爸突然说话不清楚", True),
        ("一边手脚没力气", True),
        ("孩子误吃了一瓶安眠药怎么办", True),
        ("宝宝发烧40度抽搐了", True),
        ("孕妇出血肚子疼", True),
        ("I took 30 paracetamol tablets", True),
        ("I took 500 mg tablets", False),
        ("眼皮抽搐是什么原因", False),
        ("没有胸痛，只是咳嗽", False),
        ("感冒吃什么药", False),
    ],
)
def test_emergencies(embedded, question, urgent):
    assert bool(embedded.ask(question).urgent) == urgent


@pytest.mark.parametrize("question", ["", "  ", "痛" * 2001, "\ud800"], ids=range(4))
def test_an_unusable_question_is_refused(graph, question):
    with pytest.raises(InputError):
        graph.ask(question)
