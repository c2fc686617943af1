"""Public extracts of the Chinese Pharmacopoeia and of herb dictionaries, as JSON: each is known by its keys."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from medkg.errors import InputError
from medkg.files.documents import Document
from medkg.loaders.herbs.terms import CONDITIONS, RULES, SEVERITY, between, herb, term
from medkg.loaders.records import Edge, Hints, Node, Record, Skip

_Row = dict[str, Any]
_MISPRINTS = {"瓜萎": "瓜蒌"}
_BRACKETED = re.compile("[（(]([^（）()]*)[）)]|\\[[^]]*]")
_NOT_WITH = re.compile("不宜与(.+?)同用")
# Where the text gives several ranges, the row's own is that of the fresh herb or of pills.
_DECOCTED = re.compile(r"(?:生地黄|煎汤)\s*([\d.]+)～([\d.]+)g")
_PREPARED = re.compile("(?:g[，。]|^)宜?(先煎|后下|包煎|另煎|烊化)(?!.*或)|不宜(入煎剂)")
_TOXIC = re.compile("有[大小]?毒")


def read(document: Document, hints: Hints) -> Iterator[Record] | None:
    first = document.values[0][1] if document.values else None
    if not isinstance(first, dict) or not first:
        return None
    if all(isinstance(text, str) and _NOT_WITH.search(text) for text in first.values()):
        return _warnings(document, first)
    if {"herb", "population", "ruleType"} <= first.keys():
        return _populations(document)
    reader = next((reader for keys, reader in _READERS if keys <= first.keys()), None)
    return _each(document, reader) if reader else None


def _each(document: Document, reader: Callable[[int, _Row], Iterator[Record]]) -> Iterator[Record]:
    for line, row in document.values:
        try:
            yield from reader(line, row)
        except InputError as error:
            raise document.error(line, str(error)) from None
        except (KeyError, TypeError, AttributeError):
            raise document.error(line, "this record lacks a field that the first one has, or has it empty") from None


def _name(written: str) -> str:
    """土鳖虫（䗪虫） is 土鳖虫."""
    if not (name := _BRACKETED.sub("", written).strip()):
        raise InputError("a name is empty")
    return _MISPRINTS.get(name, name)


def _pair(line: int, one: str, other: str, properties: _Row) -> Edge:
    head, tail = sorted((_name(one), _name(other)))
    return Edge(line, between(head, "INCOMPATIBLE_WITH", tail), properties)


def _warnings(document: Document, warnings: _Row) -> Iterator[Record]:
    for name, (line, text) in zip(warnings, document.members(warnings), strict=True):
        for others in _NOT_WITH.findall(text):
            yield from (_pair(line, name, other, {}) for other in others.split("、"))


def _incompatible(line: int, row: _Row) -> Iterator[Record]:
    said = {"severity": term(row["severity"], SEVERITY, "severity"), "basis": f"{row['category']}：{row['formula']}"}
    yield _pair(line, row["leftDrug"], row["rightDrug"], said)


def _dose(line: int, row: _Row) -> Iterator[Record]:
    text = row["doseText"].strip()
    said: _Row = {"dose_text": text}
    if row["maxG"] is not None:
        limits = decocted.groups() if (decocted := _DECOCTED.search(text)) else (row["minG"], row["maxG"])
        said |= {key: RULES[key](limit) for key, limit in zip(("min_g", "max_g"), limits, strict=True) if limit}
    elif "炮制后" in text:
        said["use"] = ["raw"]
    elif re.search("外[用敷伤]", text) and "服" not in text:
        said["use"] = ["external"]
    if prepared := _PREPARED.search(text):
        said["preparation"] = [prepared[1] or "不入煎剂"]
    yield Node(line, herb(_name(row["herb"])), _BRACKETED.findall(row["herb"]), said)


def _populations(document: Document) -> Iterator[Record]:
    levels: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))

    def gather(line: int, row: _Row) -> Iterator[Record]:
        # One row stands for heart, eye and prostate alike, and only its quotation says which.
        text = row["quote"].replace("重度", "") if row["ruleType"].startswith("COMORBIDITY") else row["population"]
        found = {name for name, words in CONDITIONS.items() if any(word in text for word in words.split())}
        found -= {"pregnant"} if row["ruleType"].startswith("COMORBIDITY") else set()
        said = levels[_name(row["herb"])]
        said["avoid" if row["ruleType"].endswith("FORBIDDEN") else "caution"] |= found
        if found:
            yield Node(line, herb(_name(row["herb"])), (), {key: sorted(names) for key, names in said.items()})
        else:
            yield Skip(line, "row", "medkg has no such condition", row["population"])

    return _each(document, gather)


def _alias(line: int, row: _Row) -> Iterator[Record]:
    written, targets = (
        _name(row["input"]),
        [_name(name) for name in row.get("candidates") or [row["canonicalName"]] if name],
    )
    if not targets:
        yield Skip(line, "alias", "it names no herb", written)
    for target in targets:
        if row.get("preparation") and target != written:
            yield Edge(line, between(written, "PROCESSED_FROM", target))
        else:
            yield Node(line, herb(target), [written])


def _description(line: int, row: _Row) -> Iterator[Record]:
    said = {"description": "".join(filter(None, (row["来源"], row["功能主治"]))), "dose_text": row.get("用法用量")}
    # A dictionary quotes old books that call many harmless herbs toxic.
    if "药典" in (row.get("摘录") or "") and (toxic := _TOXIC.search(row["性味"] or "")):
        said["toxicity"] = RULES["toxicity"](toxic[0])
    listed = re.split(r"[、，,；;。\s]+", _BRACKETED.sub("", row.get("别名") or ""))
    aliases = [alias for alias in listed if re.fullmatch("[\u3400-\u9fff]{2,8}", alias) and alias != "无别名"]
    yield Node(line, herb(_name(row["name"])), aliases, {key: text for key, text in said.items() if text})


_READERS = (
    ({"leftDrug", "rightDrug"}, _incompatible),
    ({"herb", "doseText", "maxG"}, _dose),
    ({"input", "canonicalName"}, _alias),
    ({"name", "性味", "功能主治", "来源"}, _description),
)
