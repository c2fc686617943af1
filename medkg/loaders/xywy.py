"""The xywy.com layout: files of numbered disease records, and its two extras, check descriptions and aliases."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from medkg.files.documents import Document
from medkg.graph.schema import NodeKey
from medkg.loaders.records import Hints, Node, Record, Skip
from medkg.loaders.scraped import JsonRecord, disease_records, fault

_TEXTS = {
    "description": "gaishu_info.desc",
    "cause": "cause_info",
    "prevention": "prevent_info",
    "susceptible": "gaishu_info.susceptible_people",
    "transmission": "gaishu_info.transmission_way",
    "prevalence": "gaishu_info.disease_ratio",
    "duration": "gaishu_info.treat_cycle",
    "cure_rate": "gaishu_info.cure_prob",
    "cost": "gaishu_info.treat_cost",
    "insurance": "gaishu_info.medical_insurance",
    "presentation": "symptom_data.symptom_detail",
    "nursing": "nursing_info",
    "diet_good": "food_info.good_diet_text",
    "diet_avoid": "food_info.avoid_diet_text",
}
_LINKS = {
    "HAS_SYMPTOM": "symptom_data.symptoms",
    "HAS_COMPLICATION": "gaishu_info.has_complication",
    "IN_DEPARTMENT": "gaishu_info.belongs_to_department",
    "NEEDS_CHECK": "inspect_info",
    "TREATED_WITH": "gaishu_info.common_drug",
    "TREATED_BY": "gaishu_info.treat_way",
    "SHOULD_EAT": "food_info.good_food",
    "SHOULD_AVOID": "food_info.avoid_food",
    "RECOMMENDS_RECIPE": "food_info.recommand_recipes",
}


def read_diseases(document: Document, hints: Hints) -> Iterator[Record] | None:
    """`{"0": {"gaishu_info": {"name": …}, …}, "1": …}`"""
    whole = _only_object(document)
    fits = any(isinstance(member, dict) and "gaishu_info" in member for member in islice(whole.values(), 20))
    return _diseases(document, whole) if fits else None


def read_checks(document: Document, hints: Hints) -> Iterator[Record] | None:
    """`{"http://…": [name, description], …}`"""
    whole = _only_object(document)
    fits = any(key.startswith("http") and isinstance(member, list) for key, member in islice(whole.items(), 20))
    return _checks(document, whole) if fits else None


def read_aliases(document: Document, hints: Hints) -> Iterator[Record] | None:
    """`[{alias: disease, …, disease: disease}, …]`"""
    first = [value for _, value in document.values[:20]]
    fits = (
        first and all(isinstance(group, dict) for group in first) and 2 * sum(map(_is_alias_group, first)) > len(first)
    )
    return _aliases(document) if fits or (first and hints.format) else None


def _only_object(document: Document) -> dict[str, Any]:
    match document.values:
        case [(_, dict(whole))]:
            return whole
    return {}


def _is_alias_group(group: dict[str, Any]) -> bool:
    return bool(group) and all(isinstance(name, str) and group.get(name) == name for name in group.values())


def _diseases(document: Document, whole: dict[str, Any]) -> Iterator[Record]:
    for line, value in document.members(whole):
        record = JsonRecord(document, line, value)
        texts = {key: record.text(path) for key, path in _TEXTS.items()}
        links = [(relation, record.names(path)) for relation, path in _LINKS.items()]
        yield from disease_records(line, record.name("gaishu_info.name"), texts, links)


def _checks(document: Document, whole: dict[str, Any]) -> Iterator[Record]:
    for line, value in document.members(whole):
        match value:
            case [str(name), str(description)]:
                if reason := fault(name.strip()):
                    yield Skip(line, "row", reason, name)
                else:
                    properties = {"description": text} if (text := description.strip()) else None
                    yield Node(line, NodeKey("Check", name.strip()), properties=properties)
            case _:
                raise document.error(line, "expected [name, description]")


def _aliases(document: Document) -> Iterator[Record]:
    for line, group in document.values:
        if not isinstance(group, dict) or not all(isinstance(name, str) for name in group.values()):
            raise document.error(line, "expected an object that maps aliases to a disease")
        for name in dict.fromkeys(group.values()):
            aliases = [alias.strip() for alias, target in group.items() if target == name != alias]
            yield from disease_records(line, name.strip(), {}, [], aliases)
