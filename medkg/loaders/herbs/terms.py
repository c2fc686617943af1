"""The properties that make a herb's rules, and the words in which people give them."""

from collections.abc import Callable, Mapping
from typing import Any

from medkg.errors import InputError
from medkg.graph.provenance import as_texts
from medkg.graph.schema import EdgeKey, NodeKey
from medkg.loaders.records import split_aliases
from medkg.text.folding import fold
from medkg.text.numbers import read_number

HERB = "Herb"
NONE = "none"
_NOTHING = (NONE, "no", "无", "否", "否认", "没有")
Terms = Mapping[str, str]
"""Each term, with its other spellings between spaces."""

TOXICITY = {NONE: "无 无毒", "slight": "小毒 有小毒 微毒", "toxic": "有毒 毒", "severe": "大毒 有大毒 剧毒"}
SEVERITY = {NONE: "无", "low": "低", "medium": "中", "high": "高"}
USES = {"external": "外用", "raw": "生品 炮制后用", "restricted": "限用", "banned": "禁用 停用"}
PREPARATIONS = {
    "先煎": "久煎 先煮 先下",
    "后下": "后入",
    "包煎": "布包 绵裹",
    "另煎": "另炖 单煎",
    "烊化": "烊冲 兑服",
    "冲服": "吞服 兑入 冲入",
    "入丸散": "",
    "不入煎剂": "不宜入煎剂",
}
CONDITIONS = {
    "pregnant": "pregnancy 孕妇 孕期 妊娠 妊娠期 怀孕",
    "lactating": "lactation breastfeeding nursing 哺乳 哺乳期",
    "child": "children pediatric infant 儿童 小儿 婴幼儿",
    "liver": "hepatic 肝功能不全 肝病",
    "kidney": "renal 肾功能不全 肾病",
    "bleeding": "出血 出血倾向 月经期 抗凝",
    "heart": "cardiac 心脏病 心动过速 心律失常",
    "hypertension": "高血压",
    "glaucoma": "青光眼",
    "prostate": "前列腺肥大 前列腺增生",
    "frail": "体虚 虚弱 胃弱",
    "athlete": "运动员",
}


def herb(name: str) -> NodeKey:
    return NodeKey(HERB, name)


def between(head: str, relation: str, tail: str) -> EdgeKey:
    return EdgeKey(HERB, head, relation, HERB, tail)


def term(written: object, terms: Terms, what: str) -> str:
    folded = fold(str(written)).strip()
    for name, spellings in terms.items():
        if folded == name or folded in spellings.split():
            return name
    raise InputError(f"{what} must be one of {', '.join(terms)}, and is {written!r}")


def listed(value: object) -> list[str]:
    """The entries of a list, or of a text that holds one. "none" is the empty list."""
    entries = [entry for text in as_texts(value) for entry in split_aliases(text)]
    return [entry for entry in entries if fold(entry) not in _NOTHING]


def _grams(written: object) -> float:
    grams = read_number(fold(str(written)).rstrip("g克"))
    if grams is None or grams <= 0:
        raise InputError(f"a dose must be a number of grams above 0, such as 1.5, and is {written!r}")
    return grams


def _several(terms: Terms, what: str) -> Callable[[object], list[str]]:
    return lambda value: [term(entry, terms, what) for entry in listed(value)]


RULES: dict[str, Callable[[Any], Any]] = {
    "min_g": _grams,
    "max_g": _grams,
    "toxicity": lambda value: term(value, TOXICITY, "toxicity"),
    "use": _several(USES, "use"),
    "preparation": _several(PREPARATIONS, "preparation"),
    "avoid": _several(CONDITIONS, "a condition"),
    "caution": _several(CONDITIONS, "a condition"),
}
"""Each rule property, with what turns a written value into the stored one, or raises `InputError`."""
