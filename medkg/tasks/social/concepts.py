"""The graph's drugs and effects under their English names, with what it says of each pair.

Sources name one thing differently: 腹泻, diarrhea, diarrhoea. Their nodes stay apart in the graph, and meet here.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import orjson

from medkg.graph.lexicon import everyday_synonyms
from medkg.graph.linker import Linker, Mention
from medkg.graph.provenance import as_texts
from medkg.graph.schema import NodeKey
from medkg.tasks.social.posts import Pair, Post, Status, Term
from medkg.text.folding import fold, has_chinese

DRUG, EFFECT = "drug", "effect"
_KINDS = {"Drug": DRUG, "Symptom": EFFECT, "Disease": EFFECT}
_STEM, _GOOD_SHARE = 6, 0.15
_PARTIAL = "common_side_effects_only"


@dataclass(frozen=True)
class _Node:
    kind: str
    english: str
    """Its own name, where it has no English one."""
    translated: bool
    aliases: list[str]
    properties: dict[str, object]


class Concepts:
    def __init__(self, linker: Linker) -> None:
        self._linker, self._snapshot = linker, linker.snapshot
        rows = self._snapshot.nodes.select("label", "name", "name_en", "aliases", "properties").iter_rows()
        self._nodes = {
            node: _Node(_KINDS[label], fold(english or name), has_chinese(name), aliases, orjson.loads(properties))
            for node, (label, name, english, aliases, properties) in enumerate(rows)
            if label in _KINDS and (english or label == "Drug" or not has_chinese(name))
        }
        self._everyday = {
            name: fold(row["name_en"])
            for row in everyday_synonyms()
            for name in (row["name"], *row["aliases"].split("|"))
            if row["name_en"]
        }
        side_effects, treated = self._edges("HAS_SIDE_EFFECT"), self._edges("TREATED_WITH")
        self._synonyms = self._join({node for edge in (*side_effects, *treated) for node in edge})
        self._names = {node: self._preferred(about.kind, about.english) for node, about in self._nodes.items()}
        self._side_effects = self._grouped(side_effects)
        self._indications = self._grouped((drug, disease) for disease, drug in treated)
        # A list of only the common effects can say that one is listed, but not that one is missing.
        drugs = {drug for drug, _ in side_effects}
        self._with_labels = {self._name(d) for d in drugs if _PARTIAL not in self._snapshot.properties(d)}

    def read(self, text: str) -> Post:
        terms = [found for mention in self._linker.link(text) if (found := self._term(mention))]
        drugs, effects = ([term for kind, term in terms if kind == wanted] for wanted in (DRUG, EFFECT))
        distinct = {effect.title: effect for effect in effects if not effect.negated}.values()
        pairs = [self._pair(drug, effect) for drug in {d.title: d for d in drugs}.values() for effect in distinct]
        return Post(text, drugs, effects, pairs)

    @cached_property
    def knows_drugs(self) -> bool:
        return any(about.kind == DRUG and not has_chinese(about.english) for about in self._nodes.values())

    def drugs_in_class(self, atc: str) -> set[str]:
        """The drugs that have an ATC code with this beginning."""
        return {self._name(node) for node, joined in self._codes if f"|{atc}" in f"|{joined.upper()}"}

    def treated_by(self, drugs: Iterable[str]) -> set[str]:
        """What a good share of these drugs are given for, and the symptoms of that."""
        uses = [self._indications[drug] for drug in drugs if drug in self._indications]
        counts = Counter(condition for conditions in uses for condition in conditions)
        conditions = {condition for condition, count in counts.items() if count >= _GOOD_SHARE * len(uses)}
        return conditions.union(*(self._symptoms.get(condition, ()) for condition in conditions))

    @cached_property
    def _codes(self) -> list[tuple[int, str]]:
        codes = ((node, as_texts(about.properties.get("atc"))) for node, about in self._nodes.items())
        return [(node, "|".join(listed)) for node, listed in codes if listed]

    @cached_property
    def _symptoms(self) -> dict[str, set[str]]:
        return self._grouped(self._edges("HAS_SYMPTOM"))

    def _term(self, mention: Mention) -> tuple[str, Term] | None:
        keys = [NodeKey(found.label, found.name) for found in mention.candidates if found.label in _KINDS]
        if not keys:
            return None
        kind = _KINDS[keys[0].label]
        names = sorted({self._name_of_key(key) for key in keys if _KINDS[key.label] == kind}, key=_shortest)
        # A brand of nicotine is also listed under "nicotine replacement therapy".
        if all(f" {names[0]} " in f" {name} " for name in names):
            names = names[:1]
        # Or under both "alendronate" and "alendronic acid", of which the labels use one.
        labelled = [name for name in names if name in self._with_labels]
        if len(labelled) == 1 and len({name[:_STEM] for name in names}) == 1:
            names = labelled
        name = names[0] if len(names) == 1 else None
        return kind, Term(mention.text, mention.start, mention.end, name, mention.negated, mention.approximate, names)

    def _pair(self, drug: Term, effect: Term) -> Pair:
        def has(table: dict[str, set[str]], name: str) -> bool:
            return not table.get(name, set()).isdisjoint(effect.candidates)

        # Where a brand may be several drugs, only what holds for them all is said.
        listed = [has(self._side_effects, name) for name in drug.candidates if name in self._side_effects]
        status: Status = "no label data"
        if listed and all(listed):
            status = "listed"
        elif not any(listed) and not self._snapshot.unfinished and self._with_labels.issuperset(drug.candidates):
            status = "not listed"
        return Pair(drug.title, effect.title, status, any(has(self._indications, name) for name in drug.candidates))

    def _join(self, with_facts: set[int]) -> dict[tuple[str, str], str]:
        """For each English name, that of the node which holds its facts, where a UMLS id or a translation tells."""
        holders = [about for node, about in self._nodes.items() if node in with_facts and not about.translated]
        joined = {(about.kind, about.english): about.english for about in holders}
        by_id = {umls: about.english for about in holders for umls in as_texts(about.properties.get("umls"))}
        for about in self._nodes.values():
            for name in filter(None, map(by_id.get, as_texts(about.properties.get("lay_umls")))):
                joined.setdefault((about.kind, about.english), name)
        effects = ((about, joined.get((EFFECT, about.english))) for about in self._nodes.values())
        wordings = [(fold(a), name) for about, name in effects if name and about.kind == EFFECT for a in about.aliases]
        by_wording = {(EFFECT, wording): name for wording, name in reversed(wordings)} | joined
        # Tables of brands are too often wrong to join drugs by, so only a translated drug's own aliases count.
        for about in self._nodes.values():
            if about.translated or "lay_umls" in about.properties:
                votes = Counter(filter(None, (by_wording.get((about.kind, fold(a))) for a in about.aliases)))
                if name := by_wording.get((about.kind, about.english)) or max(votes, key=votes.__getitem__, default=""):
                    for spelling in (about.english, *(about.aliases if about.kind == DRUG else ())):
                        joined.setdefault((about.kind, fold(spelling)), name)
        return joined

    def _preferred(self, kind: str, english: str) -> str:
        return self._synonyms.get((kind, english), english)

    def _name(self, node: int) -> str:
        name = self._snapshot.keys[node].name
        return self._names.get(node) or self._preferred(EFFECT, self._everyday.get(name, name))

    def _name_of_key(self, key: NodeKey) -> str:
        """A node with no English name, or no node at all, was reached through the everyday synonyms or an alias."""
        if (node := self._snapshot.ids.get(key)) in self._nodes:
            return self._name(node)
        return self._preferred(_KINDS[key.label], self._everyday.get(key.name, key.name))

    def _edges(self, relation: str) -> list[tuple[int, int]]:
        if relation not in self._snapshot.relations:
            return []
        edges = self._snapshot.edges[self._snapshot.edges[:, 1] == self._snapshot.relations.index(relation)]
        return list(zip(edges[:, 0].tolist(), edges[:, 2].tolist(), strict=True))

    def _grouped(self, edges: Iterable[tuple[int, int]]) -> dict[str, set[str]]:
        groups: dict[str, set[str]] = defaultdict(set)
        for head, tail in edges:
            groups[self._name(head)].add(self._name(tail))
        return dict(groups)


@lru_cache(1)
def concepts_of(linker: Linker) -> Concepts:
    """A workspace makes a new linker when its graph changes, so this is never stale."""
    return Concepts(linker)


def _shortest(name: str) -> tuple[int, str]:
    return len(name), name
