"""Fact questions: the graph's own statements about the nodes that a question names, each with its sources."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from medkg.errors import InputError
from medkg.graph.linker import Linker, Mention, check_text
from medkg.graph.provenance import as_texts, property_sources
from medkg.graph.snapshot import Ids
from medkg.qa import intents
from medkg.qa.emergency import shows_emergency
from medkg.qa.intents import Topic
from medkg.qa.messages import message
from medkg.text.folding import fold, has_chinese

MAX_QUESTION_CHARACTERS = 2000
_MAX_DISEASES = 50
_OPPOSITE = {"SHOULD_EAT": "SHOULD_AVOID", "SHOULD_AVOID": "SHOULD_EAT"}
# The names of treatments (药物治疗) and checks are also the words in which people ask for them.
_REQUEST_WORDS = re.compile(
    "(?:药物|一般|常规|饮食)?(?:治疗|检查|护理|症状|并发症|预防|食物|药物?)|treatment|medication"
)
_DOSAGE_FORM = re.compile(
    r"^注射用|(?:缓释|控释|肠溶|分散|咀嚼|泡腾|干混悬|混悬|软)*(?:片|胶囊|颗粒|注射液|口服液|口服溶液|糖浆|剂|滴眼液|乳膏|软膏|凝胶|栓|滴丸)$"
)
_SALT = re.compile("^(?:盐酸|硫酸|磷酸|醋酸|马来酸|枸橼酸|酒石酸|苯磺酸|甲磺酸|富马酸)")


@dataclass(frozen=True)
class Fact:
    head: str
    relation: str
    """A relation type, or the name of a property whose text is the `tail`."""
    tail: str
    sources: list[str]


@dataclass(frozen=True)
class Answer:
    urgent: str | None
    """Advice to get help at once. When present, show it before all else."""
    mentions: list[Mention]
    facts: list[Fact]
    answers: list[dict[str, object]]
    """Ranked answers from an answer bank. There is no bank yet, so this is empty."""
    notes: list[str]
    """What is missing, in conflict or unchecked. Show these with the facts."""
    english: dict[str, str]
    """The English names of the nodes in `facts`, where the graph has them."""
    disclaimer: str


def answer(linker: Linker, question: str) -> Answer:
    if not question.strip():
        raise InputError("the question is empty")
    check_text(question, MAX_QUESTION_CHARACTERS)
    mentions, chinese = linker.link(question), has_chinese(question)
    inquiry = _Inquiry(linker, chinese)
    inquiry.pursue(question, [mention for mention in mentions if not _REQUEST_WORDS.fullmatch(fold(mention.text))])
    return Answer(
        urgent=message("urgent", chinese) if shows_emergency(fold(question)) else None,
        mentions=mentions,
        facts=list(inquiry.facts.values()),
        answers=[],
        notes=list(dict.fromkeys(inquiry.notes)),
        english=inquiry.english,
        disclaimer=message("disclaimer", chinese),
    )


@dataclass
class _Inquiry:
    linker: Linker
    chinese: bool
    facts: dict[tuple[str, str, str], Fact] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    english: dict[str, str] = field(default_factory=dict)
    conflicts: dict[str, None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.graph = self.linker.snapshot

    def pursue(self, question: str, mentions: list[Mention]) -> None:
        masked = question
        for mention in reversed(mentions):
            masked = masked[: mention.start] + intents.NAME + masked[mention.end :]
        masked = fold(masked)
        topics = intents.topics_asked(masked)
        subjects = [nodes for mention in mentions if not mention.negated and (nodes := self._nodes(mention))]
        if intents.UNSAFE_TREATMENTS in topics:
            self._note("no_such_facts")
            topics = [t for t in topics if t not in (intents.UNSAFE_TREATMENTS, intents.DRUGS, intents.TREATMENTS)]
            if not topics:
                return
        reverse = intents.diseases_asked(masked)
        # Who must not take a drug is never answered with the diseases that it treats.
        if reverse and intents.asks_what_to_avoid(masked) and not any("Food" in nodes for nodes in subjects):
            self._note("no_such_facts")
            return
        if reverse and not mentions:
            subjects = [{"Drug": node} for node in self._products(masked)]

        answered = not reverse and self._pairs(subjects, topics, masked)
        if not answered:
            answered = any([self._topic(nodes, topic) for nodes in subjects for topic in topics])  # noqa: C419
        if reverse and (not answered or topics == [intents.DESCRIPTION]):
            answered |= self._diseases_of(subjects, reverse)
        elif not answered and len(subjects) > 1 and all("Symptom" in nodes for nodes in subjects):
            answered = self._diseases_of(subjects, intents.DISEASES_OF)
        if not answered and not self.notes:
            self._note("no_topic" if subjects else "no_subject" if self.graph.keys else "empty_graph")
        elif not answered and subjects:
            self._note("no_topic")
        if self.conflicts:
            self._note("conflict", pairs=", ".join(self.conflicts))
        if any(fact.relation == "TREATED_WITH" for fact in self.facts.values()):
            self._note("unchecked_drugs")

    def _nodes(self, mention: Mention) -> dict[str, int]:
        """The node of each label that a mention may stand for. An ambiguous alias stands for none."""
        if mention.name is None:
            self._note(
                "ambiguous", text=mention.text, names=", ".join(dict.fromkeys(c.name for c in mention.candidates))
            )
            return {}
        if not (nodes := [(self.graph.keys[node].label, node) for node in self.linker.nodes(mention)]):
            return {}
        if fold(mention.text) not in (fold(mention.name), fold(self.graph.nodes["name_en"][nodes[0][1]])):
            self._note("alias", text=mention.text, name=self._name(nodes[0][1]))
        return {label: next(node for other, node in nodes if other == label) for label, _ in nodes}

    def _products(self, masked: str) -> list[int]:
        """Drugs that are the named substance in some dosage form: 阿莫西林胶囊 for 阿莫西林, but no combination."""
        subject = re.sub(r"^(?:请问|我想知道)\W*", "", masked)
        products = []
        for node, (label, name) in enumerate(self.graph.keys):
            if label == "Drug":
                substance = _DOSAGE_FORM.sub("", fold(name))
                for spelling in {substance, _SALT.sub("", substance)}:
                    if len(spelling) > 1 and re.match(f"{re.escape(spelling)}(?:[是能可主治有的]|用[于来])", subject):
                        products.append(node)
        return products

    def _pairs(self, subjects: list[dict[str, int]], topics: list[Topic], masked: str) -> bool:
        """A question that names a food or drug beside something else asks about those two, not for a list."""
        advice = {intents.DRUGS, intents.TREATMENTS, intents.GOOD_FOODS, intents.BAD_FOODS}
        if topics and not (
            advice.issuperset(topics) and re.search(r"[吗么嘛]\W*$|能不能|可不可以|^(?:can|is|does)\b", masked)
        ):
            return False
        pairs = [pair for pair in combinations(subjects, 2) if any({"Food", "Drug"} & nodes.keys() for nodes in pair)]
        for first, second in pairs:
            ends = {*first.values(), *second.values()}
            joining = [
                edges[[tail in ends and tail != head for tail in edges[:, 2].tolist()]]
                for head in sorted(ends)
                for relation in self.graph.relations
                if len(edges := self.graph.outgoing(head, relation))
            ]
            if not sum(map(self._add_edges, joining)):
                self._note("unrelated", first=self._name(min(first.values())), second=self._name(min(second.values())))
        return bool(pairs)

    def _topic(self, nodes: dict[str, int], topic: Topic) -> bool:
        node = nodes.get(topic.label) if topic.label else next(iter(nodes.values()))
        if node is None:
            return False
        found = sum(self._add_edges(self.graph.outgoing(node, relation)) for relation in topic.outgoing)
        stored = self.graph.properties(node)
        for key in topic.properties:
            if key in stored:
                self._add(Fact(self._noted(node), key, "\n".join(as_texts(stored[key])), property_sources(stored, key)))
                found += 1
        if not found:
            self._none_recorded(node, topic)
        return True

    def _diseases_of(self, subjects: list[dict[str, int]], topics: dict[str, Topic]) -> bool:
        """Diseases that lead to the subjects: those that match most first, then the best recorded."""
        groups: list[Ids] = []
        for nodes in subjects:
            if label := next((label for label in topics if label in nodes), None):
                groups.append(np.vstack([self.graph.incoming(nodes[label], name) for name in topics[label].incoming]))
                if not len(groups[-1]):
                    self._none_recorded(nodes[label], topics[label])
                elif label == "Symptom":
                    self._note("not_a_diagnosis")
        matches = Counter(head for edges in groups for head in set(edges[:, 0].tolist()))
        degrees = self.graph.degrees
        for head in sorted(matches, key=lambda head: (-matches[head], -degrees[head], head))[:_MAX_DISEASES]:
            for edges in groups:
                self._add_edges(edges[edges[:, 0] == head])
        if len(matches) > _MAX_DISEASES:
            self._note("shortened", total=len(matches), shown=_MAX_DISEASES)
        return bool(groups)

    def _add_edges(self, edges: Ids) -> int:
        for head, relation, tail, sources in edges.tolist():
            name = self.graph.relations[relation]
            self._add(Fact(self._noted(head), name, self._noted(tail), self.graph.source_lists[sources]))
            if name in _OPPOSITE and tail in self.graph.outgoing(head, _OPPOSITE[name])[:, 2]:
                self.conflicts[f"{self._name(head)} – {self._name(tail)}"] = None
        return len(edges)

    def _add(self, fact: Fact) -> None:
        self.facts.setdefault((fact.head, fact.relation, fact.tail), fact)

    def _noted(self, node: int) -> str:
        """A node's name; its English name goes on record."""
        name = self.graph.keys[node].name
        if english := self.graph.nodes["name_en"][node]:
            self.english[name] = english
        return name

    def _name(self, node: int) -> str:
        return (not self.chinese and self.graph.nodes["name_en"][node]) or self.graph.keys[node].name

    def _none_recorded(self, node: int, topic: Topic) -> None:
        self._note("none_recorded", name=self._name(node), topic=topic.chinese if self.chinese else topic.english)

    def _note(self, key: str, **values: object) -> None:
        self.notes.append(message(key, self.chinese, **values))
