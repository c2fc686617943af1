"""Fact questions: the graph's own statements about the nodes that a question names, each with its sources."""

import re
from collections import Counter
from itertools import combinations

import numpy as np

from medkg.graph.linker import Linker, Mention
from medkg.graph.provenance import as_texts, property_sources
from medkg.graph.snapshot import Ids
from medkg.qa import intents, paraphrases
from medkg.qa.messages import message
from medkg.qa.results import Fact, Suspect, is_reviewed
from medkg.qa.topics import (
    BAD_FOODS,
    CAUSE,
    DESCRIPTION,
    DISEASES_OF,
    DRUGS,
    GOOD_FOODS,
    TREATMENTS,
    UNSAFE_TREATMENTS,
    Topic,
)
from medkg.text.folding import fold, has_chinese

_MAX_DISEASES, _LONGEST_DRUG = 50, 20
_OPPOSITE = {"SHOULD_EAT": "SHOULD_AVOID", "SHOULD_AVOID": "SHOULD_EAT"}
# The names of treatments (药物治疗) and checks are also the words in which people ask for them.
_REQUEST_WORDS = re.compile(
    "(?:药物|一般|常规|饮食)?(?:治疗|检查|护理|不适|症状|并发症|预防|食物|药物?)|treatment|medication"
)
# 乙肝疫苗 and 感冒颗粒 are named after a disease, whose facts are not theirs.
_NAMED_AFTER = re.compile(" ?(?:疫苗|预防针|颗粒|胶囊|冲剂|vaccin|shot)")
# 怎样才能不得痛风 denies the disease, and yet asks about it.
_WISH = re.compile("(?:才能?|可以|想)不会?[得患]上?$")
_DOSAGE_FORM = re.compile(
    r"^注射用|(?:缓释|控释|肠溶|分散|咀嚼|泡腾|干混悬|混悬|软)*(?:片|胶囊|颗粒|注射液|口服液|口服溶液|糖浆|剂|滴眼液|乳膏|软膏|凝胶|栓|滴丸)$"
)
_SALT = re.compile("^(?:盐酸|硫酸|磷酸|醋酸|马来酸|枸橼酸|酒石酸|苯磺酸|甲磺酸|富马酸)")


class Inquiry:
    """What the graph says to one question."""

    def __init__(self, linker: Linker, question: str, mentions: list[Mention]) -> None:
        self.linker, self.graph, self.chinese = linker, linker.snapshot, has_chinese(question)
        self.facts: dict[tuple[str, str, str], Fact] = {}
        self.suspects: list[Suspect] = []
        self.notes: list[str] = []
        self.english: dict[str, str] = {}
        self.asks_what_to_avoid = False
        self._conflicts: dict[str, None] = {}
        mentions = [mention for mention in mentions if not _REQUEST_WORDS.fullmatch(fold(mention.text))]
        mentions = [mention for mention in mentions if not _NAMED_AFTER.match(question, mention.end)]
        meant = [mention for mention in mentions if not mention.negated or _WISH.search(question, 0, mention.start)]
        for mention in reversed(mentions):
            question = question[: mention.start] + intents.NAME + question[mention.end :]
        self.masked = fold(question)
        subjects = [nodes for mention in meant if (nodes := self._nodes(mention))]
        subjects = [nodes for at, nodes in enumerate(subjects) if nodes not in subjects[:at]]
        self.recognised = self._pursue(subjects, mentions) or self.asks_what_to_avoid
        """Whether the wording rules knew the question."""
        self.understood = self.recognised or (len(subjects) == len(mentions) == 1 and self._guess(subjects[0]))
        self.failure = "no_topic" if subjects else "no_subject" if self.graph.keys else "empty_graph"
        """The message for when nothing else answers the question."""
        if self.asks_what_to_avoid:
            self._note("no_such_facts")
        for mention in meant if self.understood else ():
            if mention.name and not linker.nodes(mention):
                self._note("not_in_graph", text=mention.text)
        if self._conflicts:
            self._note("conflict", pairs=", ".join(self._conflicts))
        if any(fact.relation == "TREATED_WITH" for fact in self.facts.values()):
            self._note("unchecked_drugs")

    def _pursue(self, subjects: list[dict[str, int]], mentions: list[Mention]) -> bool:
        masked = self.masked
        topics, reverse = intents.topics_asked(masked), intents.diseases_asked(masked)
        if UNSAFE_TREATMENTS in topics:
            self.asks_what_to_avoid = True
            topics = [t for t in topics if t not in (UNSAFE_TREATMENTS, DRUGS, TREATMENTS)]
            if not topics:
                return False
        # Who must not take a drug is never answered with the diseases that it treats.
        if reverse and intents.asks_what_to_avoid(masked) and not any("Food" in nodes for nodes in subjects):
            self.asks_what_to_avoid = True
            return False
        if reverse and not mentions:
            subjects = [{"Drug": node} for node in self._products(masked)]
        # 头痛 and 腹泻 are also diseases, but whoever asks the cause of both wants what they have in common.
        shared = {CAUSE, DESCRIPTION} if reverse else {CAUSE}
        if len(subjects) > 1 and all("Symptom" in nodes for nodes in subjects) and set(topics) <= shared:
            return self._diseases_of(subjects, DISEASES_OF)
        answered = not reverse and self._pairs(subjects, topics, masked)
        if not answered:
            answered = any([self._topic(nodes, topic) for nodes in subjects for topic in topics])  # noqa: C419
        if reverse and (not answered or topics == [DESCRIPTION]):
            answered |= self._diseases_of(subjects, reverse)
        elif not answered and subjects and all("Symptom" in nodes for nodes in subjects):
            answered = (len(subjects) > 1 or CAUSE in topics) and self._diseases_of(subjects, DISEASES_OF)
        return answered

    def _guess(self, nodes: dict[str, int]) -> bool:
        topics = paraphrases.guess(self.masked, nodes)
        self.asks_what_to_avoid = UNSAFE_TREATMENTS in topics
        if topics and not self.asks_what_to_avoid:
            self._note("guessed", topics=", ".join(map(self._title, topics)))
            for topic in topics:
                self._diseases_of([nodes], {topic.label: topic}) if topic.incoming else self._topic(nodes, topic)
        return bool(topics)

    def _nodes(self, mention: Mention) -> dict[str, int]:
        """The node of each label that a mention may stand for. An ambiguous alias stands for none."""
        if mention.name is None:
            self._note(
                "ambiguous", text=mention.text, names=", ".join(dict.fromkeys(c.name for c in mention.candidates))
            )
            return {}
        if not (nodes := self.linker.nodes(mention)):
            return {}
        if mention.approximate:
            self._note("near_miss", text=mention.text, name=self._name(nodes[0]))
        elif fold(mention.text) not in (fold(mention.name), fold(self.graph.nodes["name_en"][nodes[0]])):
            self._note("alias", text=mention.text, name=self._name(nodes[0]))
        labels = [self.graph.keys[node].label for node in nodes]
        return {label: nodes[labels.index(label)] for label in labels}

    def _products(self, masked: str) -> list[int]:
        """Drugs that are the named substance in some dosage form: 阿莫西林胶囊 for 阿莫西林, but no combination."""
        subject = re.sub(r"^(?:请问一?下?|我想知道)\W*", "", masked)
        # Every beginning of the question after which it asks what the thing does.
        named = {
            subject[: verb.start()]
            for verb in re.finditer("[是能可主治有的管]|适?用[于来]", subject[:_LONGEST_DRUG])
            if verb.start() > 1
        }
        return [
            node
            for node, (label, name) in enumerate(self.graph.keys if named else ())
            if label == "Drug" and named & {substance := _DOSAGE_FORM.sub("", fold(name)), _SALT.sub("", substance)}
        ]

    def _pairs(self, subjects: list[dict[str, int]], topics: list[Topic], masked: str) -> bool:
        """A question that names a food or drug beside something else asks about those two, not for a list."""
        advice = {DRUGS, TREATMENTS, GOOD_FOODS, BAD_FOODS}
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
                text, sources = "\n".join(as_texts(stored[key])), property_sources(stored, key)
                self._add(Fact(self.graph.keys[node].name, key, text, sources, is_reviewed(sources)), node)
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
            own = np.vstack([edges[edges[:, 0] == head] for edges in groups])
            self._add_edges(own)
            if symptoms := [key.name for tail in own[:, 2] if (key := self.graph.keys[tail]).label == "Symptom"]:
                self.suspects.append(Suspect(self.graph.keys[head].name, symptoms))
        if len(matches) > _MAX_DISEASES:
            self._note("shortened", total=len(matches), shown=_MAX_DISEASES)
        return bool(groups)

    def _add_edges(self, edges: Ids) -> int:
        for edge in edges.tolist():
            fact, head, tail = Fact.of_edge(self.graph, edge), edge[0], edge[2]
            self._add(fact, head, tail)
            if fact.relation in _OPPOSITE and tail in self.graph.outgoing(head, _OPPOSITE[fact.relation])[:, 2]:
                self._conflicts[f"{self._name(head)} – {self._name(tail)}"] = None
        return len(edges)

    def _add(self, fact: Fact, *nodes: int) -> None:
        self.facts.setdefault((fact.head, fact.relation, fact.tail), fact)
        for node in nodes:
            if english := self.graph.nodes["name_en"][node]:
                self.english[self.graph.keys[node].name] = english

    def _name(self, node: int) -> str:
        return (not self.chinese and self.graph.nodes["name_en"][node]) or self.graph.keys[node].name

    def _none_recorded(self, node: int, topic: Topic) -> None:
        self._note("none_recorded", name=self._name(node), topic=self._title(topic))

    def _title(self, topic: Topic) -> str:
        return topic.chinese if self.chinese else topic.english

    def _note(self, key: str, **values: object) -> None:
        self.notes.append(message(key, self.chinese, **values))
