"""The core rules with the graph's laid over them, in memory: which herbs a name means, and what holds for each."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import NamedTuple

from medkg.errors import InputError
from medkg.graph.provenance import Properties, by_source
from medkg.graph.snapshot import Snapshot
from medkg.loaders.herbs.core import HerbNames, core
from medkg.loaders.herbs.terms import HERB, RULES, SEVERITY, listed, term
from medkg.tasks.herbs.herb import CORE, Claim, Herb, combined
from medkg.tasks.herbs.spelling import Spelling
from medkg.text.folding import fold
from medkg.text.herb_names import stems, without_origin

_RANGE = ("min_g", "max_g")
_INHERITED = ("max_g", "use", "avoid", "caution")
_HAS_RULE = re.compile(f'"(?:{"|".join(RULES)})":').search
_PINYIN = re.compile('"pinyin":"([a-z ]+)"')
_NAMES_REMEMBERED = 50_000

StoredPair = tuple[str, str, Properties]


class Pair(NamedTuple):
    severity: str
    basis: str
    source: str
    override: str


class Reading(NamedTuple):
    herbs: tuple[Herb, ...] = ()
    """None for an unknown name, several for an ambiguous one."""
    guess: str = ""
    """Why the reading is not certain, if it is not."""


class Rulebook:
    def __init__(self, snapshot: Snapshot | None = None, pairs: Iterable[StoredPair] = ()) -> None:
        """`pairs` are the graph's incompatible pairs with their properties, which a snapshot does not hold."""
        self.snapshot, self._core = snapshot, core()
        self.spelling = Spelling(self._core.spellings)
        self._nodes: dict[str, list[int]] = defaultdict(list)
        """The graph's nodes that speak of each herb. A node under a core alias speaks of the core's herb."""
        self._parents: dict[str, str] = {}
        self._named: list[int] = []
        self._entries = self._index(snapshot) if snapshot else []
        self._pairs: dict[str, dict[str, list[Pair]]] = defaultdict(lambda: defaultdict(list))
        for (one, other), said in self._core.pairs.items():
            self._add_pair([one], [other], Claim(CORE, said))
        for one, other, stored in pairs:
            for source, given in by_source(stored).items():
                self._add_pair(self._ends(one), self._ends(other), Claim(source, given.properties))
        self.herb = lru_cache(None)(self._herb)
        self.read = lru_cache(_NAMES_REMEMBERED)(self._read)
        self.knows = lru_cache(_NAMES_REMEMBERED)(self._knows)

    def parts(self, herb: Herb) -> list[Herb]:
        """The herbs of an abbreviation such as 焦三仙, or else the herb itself."""
        return [self.herb(name) for name in listed(self._core.herbs.get(herb.name, {}).get("stands_for"))] or [herb]

    def partners(self, herb: Herb) -> set[str]:
        return {other for name in herb.lineage for other in self._pairs.get(name, ())}

    def pair(self, one: Herb, other: Herb) -> Pair | None:
        """The rule against two herbs together: an override if there is one, and else the most severe."""
        rules = [rule for a in one.lineage for b in other.lineage for rule in self._pairs.get(a, {}).get(b, ())]
        order = list(SEVERITY).index
        return max(rules, key=lambda r: (bool(r.override), order(r.severity), r.source == CORE), default=None)

    @cached_property
    def _names(self) -> HerbNames:
        """Made only once a name is not the core's, since the public tables take most of a second to index."""
        return HerbNames(self._entries)

    def _index(self, snapshot: Snapshot) -> list[tuple[str, str, list[str]]]:
        ruled = [at for at, name in enumerate(snapshot.relations) if name in ("INCOMPATIBLE_WITH", "PROCESSED_FROM")]
        linked = {int(node) for at in ruled for node in snapshot.edges[snapshot.edges[:, 1] == at][:, [0, 2]].flat}
        herbs = snapshot.nodes.with_row_index("node").filter(label=HERB)
        entries = []
        for node, _, name, english, aliases, description, _, stored in herbs.iter_rows():
            # A bare name, as loaded prescriptions leave behind, may be anybody's typing slip.
            if node in linked or description or '"_provenance":' in stored or aliases or _HAS_RULE(stored):
                self._named.append(node)
                # Without rules of its own a name must not hide that it is also an alias of a herb that has some.
                aliases += [form for sound in _PINYIN.findall(stored) for form in (sound, sound.replace(" ", ""))]
                entries.append((name, english, aliases) if _HAS_RULE(stored) else ("", english, [name, *aliases]))
            for target in self._targets(name):
                self._nodes[target].append(node)
            if node in linked and fold(name) not in self._core.spellings:
                for parent in snapshot.outgoing(node, "PROCESSED_FROM")[:1, 2]:
                    self._parents[name] = self._targets(snapshot.keys[parent].name)[0]
        return entries

    def _targets(self, name: str) -> Sequence[str]:
        return self._core.spellings.get(fold(name), (name,))

    def _ends(self, name: str) -> Sequence[str]:
        return self._core.spellings.get(fold(name)) or [name, *self._loaded(fold(name))]

    def _add_pair(self, ones: Sequence[str], others: Sequence[str], claim: Claim) -> None:
        severity, override = "high", str(claim.said.get("override", ""))
        with suppress(InputError):
            severity = term(claim.said.get("severity"), SEVERITY, "severity")
        rule = Pair(severity, str(claim.said.get("basis", "")), claim.source, override)
        for one in ones:
            for other in others:
                self._pairs[one][other].append(rule)
                self._pairs[other][one].append(rule)

    def _knows(self, folded: str) -> bool:
        """Whether a name is certain enough to cut running text by. A loaded name of one character is not."""
        if folded.isascii():
            return bool(self._read(folded).herbs)
        if (known := self._core.knows(folded)) or len(folded) < 2:
            return known
        return any(stem in self._names.spellings for _, stem in [("", folded), *stems(folded)])

    def _read(self, folded: str, process: str = "") -> Reading:
        """The core is asked first, so that no loaded alias turns one of its names into another herb."""
        if names := self._core.resolve(folded, process):
            form = folded if folded not in self._core.spellings and folded in self._nodes else ""
            return Reading(tuple(self.herb(name, form) for name in names))
        if folded.isascii() and (names := self.spelling.by_pinyin(folded)):
            return Reading(tuple(map(self.herb, names)))
        for prefix, stem in [("", folded), *stems(folded)]:
            if found := self._loaded(stem):
                names = self._core.processed(found, prefix or process, stem) if prefix or process else tuple(found)
                return Reading(tuple(map(self.herb, names)), self._unconfirmed(stem, found))
            if (shorter := without_origin(stem)) and (names := self._core.resolve(shorter, prefix or process)):
                return Reading(tuple(map(self.herb, names)), f"by leaving out {stem[0]}")
        return Reading()

    def _loaded(self, folded: str) -> list[str]:
        if not self.snapshot:
            return []
        nodes = [self._named[row] for row in self._names.rows(folded)]
        names = (self.snapshot.keys[node].name for node in nodes)
        # 炒白术 in the graph is the core's 白术, whose rules its aliases must not escape.
        return list(dict.fromkeys(target for name in names for target in self._core.resolve(fold(name)) or (name,)))

    def _unconfirmed(self, folded: str, names: list[str]) -> str:
        """Public aliases are too often wrong to be relied on. A source vouches for its own by an override."""
        if folded in map(fold, names) or not self.snapshot:
            return ""
        said = [by_source(self.snapshot.properties(node)) for name in names for node in self._nodes.get(name, ())]
        givers = [
            (source, given) for claims in said for source, given in claims.items() if folded in map(fold, given.aliases)
        ]
        if any(given.properties.get("override") for _, given in givers):
            return ""
        return f"on the word of {', '.join(sorted({source for source, _ in givers})) or 'a loaded table'}"

    def _claims(self, name: str) -> list[Claim]:
        nodes = (self.snapshot.properties(node) for node in self._nodes.get(name, ())) if self.snapshot else ()
        return [Claim(source, given.properties) for stored in nodes for source, given in by_source(stored).items()]

    def _herb(self, name: str, form: str = "") -> Herb:
        """`form` names a node that adds rules for one processed form of the herb."""
        lineage, known = [name], self._core.herbs
        while (
            parent := self._core.parents.get(lineage[-1]) or self._parents.get(lineage[-1])
        ) and parent not in lineage:
            lineage.append(parent)
        claims = [*([Claim(CORE, known[name])] if name in known else []), *self._claims(name), *self._claims(form)]
        family = next((each for each in lineage if known.get(each, {}).get("distinct")), lineage[-1])
        if name not in known:
            # Nothing says what the processing did, so it counts as no safer than its origin, and has no range from it.
            for each in lineage[1:]:
                given = [*([Claim(CORE, known[each])] if each in known else []), *self._claims(each)]
                claims += [Claim(source, {k: v for k, v in said.items() if k not in _RANGE}) for source, said in given]
                if each in known:
                    break
        elif family != name and "toxicity" not in known[family]:
            # What a hospital says of 甘草 holds for 炙甘草.
            for source, said in self._claims(family):
                claims += [] if said.get("override") else [Claim(source, {k: said[k] for k in _INHERITED if k in said})]
        return combined(name, (*lineage, *filter(None, [form])), family, claims, in_core=name in known)
