"""What can be asked about a node, and where the graph holds it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Topic:
    """Something that can be asked about a node: edges that leave it, edges that reach it, or its own texts."""

    chinese: str
    english: str
    label: str = "Disease"
    outgoing: tuple[str, ...] = ()
    incoming: tuple[str, ...] = ()
    properties: tuple[str, ...] = ()


TOPICS = {
    "symptoms": Topic("症状", "symptoms", outgoing=("HAS_SYMPTOM",)),
    "complications": Topic("并发症", "complications", outgoing=("HAS_COMPLICATION",)),
    "checks": Topic("检查", "checks", outgoing=("NEEDS_CHECK",)),
    "department": Topic("科室", "departments", outgoing=("IN_DEPARTMENT",)),
    "recipes": Topic("食谱", "recipes", outgoing=("RECOMMENDS_RECIPE",)),
    "body_parts": Topic("部位", "body parts", outgoing=("AFFECTS",)),
    "drugs": Topic("药物", "drugs", outgoing=("TREATED_WITH",)),
    "treatments": Topic("治疗方法", "treatments", outgoing=("TREATED_BY",)),
    "eat": Topic("宜吃的食物", "foods to eat", outgoing=("SHOULD_EAT",)),
    "avoid": Topic("忌吃的食物", "foods to avoid", outgoing=("SHOULD_AVOID",)),
    "cause": Topic("病因", "cause", properties=("cause",)),
    "prevention": Topic("预防", "prevention", properties=("prevention",)),
    "duration": Topic("疗程", "duration", properties=("duration",)),
    "cure_rate": Topic("治愈率", "cure rate", properties=("cure_rate",)),
    "susceptible": Topic("易感人群", "who gets it", properties=("susceptible",)),
    "transmission": Topic("传播方式", "transmission", properties=("transmission",)),
    "cost": Topic("费用", "cost", properties=("cost",)),
    "nursing": Topic("护理", "nursing", properties=("nursing",)),
    "description": Topic("简介", "description", label="", properties=("description",)),
    "side_effects": Topic("不良反应", "side effects", "Drug", outgoing=("HAS_SIDE_EFFECT",)),
}
DRUGS, TREATMENTS, GOOD_FOODS, BAD_FOODS = (TOPICS[name] for name in ("drugs", "treatments", "eat", "avoid"))
CAUSE, DESCRIPTION = TOPICS["cause"], TOPICS["description"]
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
SUITED = Topic("宜吃它的疾病", "diseases that it suits", "Food", incoming=("SHOULD_EAT",))
HARMED = Topic("忌吃它的疾病", "diseases that it harms", "Food", incoming=("SHOULD_AVOID",))
