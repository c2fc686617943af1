"""`medical.json`: one disease a line, as most Chinese medical graph projects have it."""

from collections.abc import Iterator

from medkg.files.documents import Document
from medkg.graph.schema import EdgeKey
from medkg.loaders.records import Edge, Hints, Record, Skip
from medkg.loaders.scraped import JsonRecord, disease_records, fault

_TEXTS = {
    "description": "desc",
    "cause": "cause",
    "prevention": "prevent",
    "susceptible": "easy_get",
    "transmission": "get_way",
    "prevalence": "get_prob",
    "duration": "cure_lasttime",
    "cure_rate": "cured_prob",
    "cost": "cost_money",
    "insurance": "yibao_status",
}
LINKS = {
    "symptom": "HAS_SYMPTOM",
    "acompany": "HAS_COMPLICATION",
    "cure_department": "IN_DEPARTMENT",
    "check": "NEEDS_CHECK",
    "common_drug": "TREATED_WITH",
    "recommand_drug": "TREATED_WITH",
    "cure_way": "TREATED_BY",
    "do_eat": "SHOULD_EAT",
    "not_eat": "SHOULD_AVOID",
    "recommand_eat": "RECOMMENDS_RECIPE",
    "part": "AFFECTS",
}
KEYS = {*LINKS, *_TEXTS.values()}
_OWN_KEYS = KEYS - {"desc", "cause", "part"}


def read(document: Document, hints: Hints) -> Iterator[Record] | None:
    keys = {key for _, value in document.values[:20] if isinstance(value, dict) for key in value}
    # The 39net table also has `symptom`.
    return records(document) if "name" in keys and keys & _OWN_KEYS and "checklist" not in keys else None


def records(document: Document) -> Iterator[Record]:
    for line, value in document.values:
        record = JsonRecord(document, line, value)
        texts = {key: record.text(path) for key, path in _TEXTS.items()}
        links = [(relation, record.names(path)) for path, relation in LINKS.items()]
        yield from disease_records(line, record.name("name"), texts, links, record.names("aliases"))
        yield from (product_record(line, product) for product in record.names("drug_detail"))


def product_record(line: int, product: str) -> Edge | Skip:
    maker, drug = _split_product(product)
    if fault(maker) or fault(drug):
        return Skip(line, "edge", "a product that names no maker and drug", product)
    return Edge(line, EdgeKey("Producer", maker, "PRODUCES", "Drug", drug))


def _split_product(product: str) -> tuple[str, str]:
    """`惠普森穿心莲内酯片(穿心莲内酯片)` is a maker or brand, perhaps the drug, then the drug in brackets."""
    depth = 0
    for at in reversed(range(len(product)) if product.endswith(")") else ()):
        depth += {")": 1, "(": -1}.get(product[at], 0)
        if depth == 0:
            drug = product[at + 1 : -1].strip()
            return product[:at].removesuffix(drug).strip(), drug
    return "", ""
