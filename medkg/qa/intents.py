"""What a question asks for, read from its words once the names in it are masked."""

import re
from dataclasses import dataclass

NAME = "\ufffc"
"""Stands in a question for each name, so that a word inside a name (药物性肝炎) is never taken for a request."""


@dataclass(frozen=True)
class Topic:
    """Something that can be asked about a node: edges that leave it, edges that reach it, or its own texts."""

    chinese: str
    english: str
    label: str = "Disease"
    outgoing: tuple[str, ...] = ()
    incoming: tuple[str, ...] = ()
    properties: tuple[str, ...] = ()


SYMPTOMS = Topic("症状", "symptoms", outgoing=("HAS_SYMPTOM",))
DRUGS = Topic("药物", "drugs", outgoing=("TREATED_WITH",))
TREATMENTS = Topic("治疗方法", "treatments", outgoing=("TREATED_BY",))
GOOD_FOODS = Topic("宜吃的食物", "foods to eat", outgoing=("SHOULD_EAT",))
BAD_FOODS = Topic("忌吃的食物", "foods to avoid", outgoing=("SHOULD_AVOID",))
DESCRIPTION = Topic("简介", "description", label="", properties=("description",))
UNSAFE_TREATMENTS = Topic("禁用的药物或治疗", "drugs or treatments to avoid", label="")

DISEASES_OF = {
    "Symptom": Topic("相关疾病", "diseases with this symptom", "Symptom", incoming=("HAS_SYMPTOM",)),
    "Drug": Topic("所治疾病", "diseases that it treats", "Drug", incoming=("TREATED_WITH",)),
    "Check": Topic("可查的疾病", "diseases that it checks for", "Check", incoming=("NEEDS_CHECK",)),
    "Food": Topic("宜忌的疾病", "diseases that it suits or harms", "Food", incoming=("SHOULD_EAT", "SHOULD_AVOID")),
    "Treatment": Topic("所治疾病", "diseases that it treats", "Treatment", incoming=("TREATED_BY",)),
    "Department": Topic("收治的疾病", "diseases that it sees", "Department", incoming=("IN_DEPARTMENT",)),
    "BodyPart": Topic("相关疾病", "diseases that affect it", "BodyPart", incoming=("AFFECTS",)),
}
_HARMED = Topic("忌吃它的疾病", "diseases that it harms", "Food", incoming=("SHOULD_AVOID",))

_CLAUSES = re.compile("[,;。?!]")
_WHAT = "(?:什么|啥|哪些|哪种|何种|哪类)"
_AVOID = re.compile(
    r"(?<!能)不能|(?<!可)(?<!可以)不可|不宜|不要|不该|不应|不得|不许|不适合|不建议|不推荐|[吃喝用].{0,6}不好|不[吃喝用]|别[吃喝用]|少[吃喝用]|勿"
    r"|忌|禁|慎用|避免|戒|有害|坏处|加重|危险|停[用药]|[吃喝用]不[得了]"
    r"|\b(?:avoid\w*|not|never|cannot|\w+n't|bad|harm\w*|unsafe|dangerous|worse\w*|contraindicat\w+|stay away|stop)\b"
)
_DRUG = re.compile(
    rf"(?:{_WHAT}|哪个)[^,]{{0,4}}?(?<!山)药(?!膳)|[用吃服效]药|药[物品]|药有{_WHAT}"
    r"|\b(?:drugs?|medic(?:ine|ation)s?|pills?|tablets?|prescribed?)\b|\bwhat\b.*\btake\b"
)
_FOOD = re.compile(
    rf"[吃喝]点?些?{_WHAT}|{_WHAT}.{{0,6}}[吃喝]|食物|食品|忌口|忌[吃食]|宜[吃食]|\bfoods?\b|\bwhat\b.*\b(?:eat|drink)\b"
)
_DIET = re.compile(r"饮食|宜忌|\bdiet")
_TREAT = re.compile(
    r"怎[么样]样?(?:医?治|办)|如何医?治|咋[治办]|治疗(?!费|周期|时间|要?多[久长少])|疗法|治法"
    r"|\b(?:treat(?:ed|ments?)?|therapy|manage\w*)\b"
)
_REVERSE = re.compile(
    rf"{_WHAT}(?:样的)?(?:疾?病(?![因原])|人)|治疗?{_WHAT}|主治|适应[症证]|[查测]出?{_WHAT}"
    rf"|{_WHAT}(?:用|作用|好处|功效)|[功用][效途]|怎么回事"
    r"|\b(?:wh(?:at|ich) (?:disease|condition|illness)|used (?:for|to)|good for|does \S+ (?:treat|detect|find))"
)
_CAUSE = (
    r"病因|原因|成因|诱因|为什么|为啥|为何|怎么(?:会|得|引起|造成)|什么(?:引起|导致|造成)"
    r"|\bwhy\b|\bcause[sd]?\b(?!\W*$)|\bcauses\b"
)

_PLAIN = [
    (re.compile(pattern), topic)
    for pattern, topic in [
        (r"(?<!并发)症状|表现|症候|征兆|前兆|体征|表征|\b(?:symptoms?|signs?|present\w*)\b", SYMPTOMS),
        (r"并发|合并症|\bcomplicat", Topic("并发症", "complications", outgoing=("HAS_COMPLICATION",))),
        (
            r"检查|化验|确诊|诊断|筛查|怎么查|\b(?:tests?|checks?|exam\w*|diagnos\w+)\b",
            Topic("检查", "checks", outgoing=("NEEDS_CHECK",)),
        ),
        (
            rf"科室|挂.{{0,3}}[科号]|(?:{_WHAT}|哪一?个?)科|\b(?:department|specialist|specialty|which doctor)\b",
            Topic("科室", "departments", outgoing=("IN_DEPARTMENT",)),
        ),
        (r"食谱|菜谱|药膳|食疗|\brecipes?\b", Topic("食谱", "recipes", outgoing=("RECOMMENDS_RECIPE",))),
        (r"部位|器官|\b(?:body parts?|part of the body|organs?)\b", Topic("部位", "body parts", outgoing=("AFFECTS",))),
        (_CAUSE, Topic("病因", "cause", properties=("cause",))),
        (
            rf"预防|防止|防范|避免(?:[得患]上?)?{NAME}|\bprevent|\bavoid (?:getting )?{NAME}",
            Topic("预防", "prevention", properties=("prevention",)),
        ),
        (
            r"(?:多久|多长时间|几天|多少天).{0,3}(?:好|愈|康复|恢复)|[治疗].{0,2}(?:多久|多长时间|周期)|疗程"
            r"|\bhow long\b.*\b(?:last|treat|recover|heal|cure)",
            Topic("疗程", "duration", properties=("duration",)),
        ),
        (
            r"治愈率|(?<!多久)(?<!时间)(?<!天)(?:能|可以)(?:不能)?(?:治好|治愈|根治)|治得好"
            r"|\b(?:cure rate|curable|be cured)\b",
            Topic("治愈率", "cure rate", properties=("cure_rate",)),
        ),
        (
            rf"易感|人群|(?:{_WHAT}(?:样的)?人|谁).{{0,3}}[得患]|好发|\bwho (?:gets?|is)\b|\bat risk\b",
            Topic("易感人群", "who gets it", properties=("susceptible",)),
        ),
        (
            r"传染|传播|\b(?:contagious|spread|transmi\w+)\b",
            Topic("传播方式", "transmission", properties=("transmission",)),
        ),
        (r"费用|多少钱|花费|\bcosts?\b", Topic("费用", "cost", properties=("cost",))),
        (r"护理|\bnursing\b", Topic("护理", "nursing", properties=("nursing",))),
    ]
]
_SIDE_EFFECTS = re.compile(r"副作用|不良反应|\b(?:side.effects?|adverse)\b")
_DESCRIBE = re.compile(
    rf"{NAME}是(?:什么|啥|一种什么)(?:样的)?(?:疾?病|药|检查|意思)?[呢啊呀]?\W*$|(?:什么|啥)[是叫]{NAME}\W*$|介绍|简介|概述"
    rf"|^\W*{NAME}\W*$|\bwhat(?:'s| is| are) (?:an? |the )?{NAME}\W*$|\b(?:tell me about|describe|define)\b"
)


def topics_asked(masked: str) -> list[Topic]:
    """The topics of a folded, masked question, clause by clause, so that a "not" reaches only its own request."""
    if _DESCRIBE.search(masked):
        return [DESCRIPTION]
    if _SIDE_EFFECTS.search(masked):
        return [Topic("不良反应", "side effects", "Drug", outgoing=("HAS_SIDE_EFFECT",))]
    topics = [topic for pattern, topic in _PLAIN if pattern.search(masked)]
    for clause in _CLAUSES.split(masked):
        advice = _advice_asked(clause)
        # After a request for drugs, a bare "and what should not be taken?" is about drugs too.
        topics += [UNSAFE_TREATMENTS] if DRUGS in topics and BAD_FOODS in advice and "食" not in clause else advice
    return list(dict.fromkeys(topics))


def _advice_asked(clause: str) -> list[Topic]:
    avoid = _AVOID.search(clause) is not None
    drugs, treatments = _DRUG.search(clause) and not re.search(r"\bhow long\b", clause), _TREAT.search(clause)
    if drugs or (treatments and not _DIET.search(clause)):
        # The drugs that treat a disease must never be given as the answer to what should be avoided.
        return [UNSAFE_TREATMENTS] if avoid else [DRUGS] if drugs else [TREATMENTS, DRUGS]
    if _DIET.search(clause) and not _FOOD.search(clause):
        return [GOOD_FOODS, BAD_FOODS]
    if _FOOD.search(clause):
        requests = len(re.findall(_WHAT, clause))
        return [GOOD_FOODS, BAD_FOODS] if avoid and requests > 1 else [BAD_FOODS] if avoid else [GOOD_FOODS]
    return []


def diseases_asked(masked: str) -> dict[str, Topic]:
    """If the question asks for diseases, the topic that leads to them from a node of each label."""
    if not _REVERSE.search(masked):
        return {}
    return DISEASES_OF | {"Food": _HARMED} if asks_what_to_avoid(masked) else DISEASES_OF


def asks_what_to_avoid(masked: str) -> bool:
    """Whether the clause that asks for diseases is negative; "咳嗽不停，是什么病" is not."""
    return any(_AVOID.search(clause) and _REVERSE.search(clause) for clause in _CLAUSES.split(masked))
