"""One herb's rules, and how loaded ones join the core's: the stricter holds, unless a source overrides."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from medkg.errors import InputError
from medkg.graph.provenance import Properties
from medkg.loaders.herbs.terms import NONE, RULES, TOXICITY

CORE = "core rules"
SLIGHT, TOXIC, SEVERE = 1, 2, 3
_LISTS = ("use", "preparation", "avoid", "caution")


class Claim(NamedTuple):
    source: str
    said: Properties


@dataclass(frozen=True, eq=False)
class Herb:
    name: str
    lineage: tuple[str, ...]
    """Its own names and those of the herbs that it is made from, whose incompatibilities it shares."""
    family: str
    """The same for forms of one herb that serve one purpose, whose doses therefore add up."""
    rules: Mapping[str, Any] = field(default_factory=dict)
    sources: Mapping[str, str] = field(default_factory=dict)
    """Who gave each rule, under its key, or under `key:entry` for an entry of a list."""
    notes: tuple[str, ...] = ()
    overrides: tuple[str, ...] = ()
    faults: tuple[str, ...] = ()
    """Rules that could not be read, which only Cypher or a general table can have stored."""
    in_core: bool = False

    @property
    def toxicity(self) -> int:
        return list(TOXICITY).index(self.rules.get("toxicity", NONE))

    def listed(self, key: str) -> list[str]:
        return self.rules.get(key, [])  # type: ignore[no-any-return]


def combined(name: str, lineage: tuple[str, ...], family: str, claims: Iterable[Claim], *, in_core: bool) -> Herb:
    rules: dict[str, Any] = {}
    sources: dict[str, str] = {}
    notes, overrides, faults = [], [], []
    for source, said in sorted(claims, key=lambda claim: bool(claim.said.get("override"))):
        notes += [str(said["note"])] if said.get("note") else []
        if (reason := said.get("override")) and (changed := [key for key in RULES if key in said]):
            overrides.append(f"{', '.join(changed)} of {name}, by {source}: {reason}")
        for key in (key for key in RULES if key in said):
            try:
                value = RULES[key](said[key])
            except InputError as error:
                faults.append(f"a rule for {name} from {source}, since {error}")
                continue
            if key in _LISTS:
                kept = [] if reason else rules.get(key, [])
                sources |= {f"{key}:{entry}": source for entry in value if entry not in kept}
                rules[key] = list(dict.fromkeys([*kept, *value]))
            elif reason or key not in rules or _stricter(key, value, rules[key]):
                rules[key], sources[key] = value, source
    return Herb(name, lineage, family, rules, sources, tuple(dict.fromkeys(notes)), (*overrides,), (*faults,), in_core)


def _stricter(key: str, new: Any, old: Any) -> bool:
    if key == "toxicity":
        return list(TOXICITY).index(new) > list(TOXICITY).index(old)
    return key == "max_g" and bool(new < old)
