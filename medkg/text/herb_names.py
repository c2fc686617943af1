"""How herb names are built, shortened and run together. What counts as a herb is the caller's to say."""

import re
from collections.abc import Callable, Iterator

Known = Callable[[str], bool]
"""Whether folded text is the name of a herb."""

LONGEST = 10
_PROCESS = re.compile("(?:[麸土清米砂盐醋酒蜜姜]?[炒炙制蒸]|[生鲜熟炮煅煨燀𬊤焦烫漂盐醋酒蜜姜净]|水飞)")
_PIECE = re.compile("(?:配方颗粒|颗粒|饮片|[片粉末块段丝炭汁肉屑])$")
_ORIGIN = re.compile("[云淮怀杭潞建台川广真嫩肥陈干好上]")
RAW = ("生", "鲜")
CURED = ("制", "炙", "炮", "熟", "蒸")
"""The processes that make a raw poison fit to take. Frying or salting does not."""


def stems(name: str) -> Iterator[tuple[str, str]]:
    """The name without its processing and its cut, least removed first: 炒白术片 gives (炒, 白术)."""
    process = _PROCESS.match(name)
    for start in (0, process.end()) if process else (0,):
        rest = name[start:]
        # 生熟地 is two herbs, not the raw form of 熟地.
        if start and name[0] in RAW and rest.startswith((*CURED, "炒", "煅", "焦")):
            return
        for stem in dict.fromkeys((rest, _PIECE.sub("", rest))):
            if stem != name and len(stem) > 1:
                yield name[:start], stem


def without_origin(name: str) -> str | None:
    """The name without a place or a grade. This is a guess: 广陈皮 is 陈皮, but 广防己 is not 防己."""
    return name[1:] if len(name) > 2 and _ORIGIN.match(name) else None


def sharing_tail(head: str, full: str, known: Known) -> tuple[str, str] | None:
    """The two herbs of 大、小蓟 or 制川、草乌."""
    process = _PROCESS.match(head)
    shared = process[0] + full if process and process.end() < len(head) else full
    for start in range(1, min(len(full), 3)) if known(full) else ():
        if known(head + full[start:]):
            return head + full[start:], shared if known(shared) else full
    return None


def contracted(run: str, known: Known) -> tuple[str, str] | None:
    """The two herbs of 赤白芍 or 生熟地."""
    pairs = (sharing_tail(run[:cut], run[cut:], known) for cut in range(1, min(len(run) - 1, 4)))
    return next((pair for pair in pairs if pair and len(pair[0]) > 1 and pair[0] != pair[1]), None)


def cuts(run: str, known: Known, shortest: int = 2) -> list[int] | None:
    """Where each name ends, if the run is wholly names. Half a match is no match: 水红花子 holds no 红花."""
    best: dict[int, list[int]] = {0: []}
    for end in range(1, len(run) + 1):
        starts = [at for at in range(max(end - LONGEST, 0), end - shortest + 1) if at in best and known(run[at:end])]
        if starts:
            best[end] = [*min((best[at] for at in reversed(starts)), key=len), end]
    return best.get(len(run))


def halves(run: str, known: Known) -> list[int] | None:
    """Where each of two names ends, if one is known and the rest is long enough to be another, and no part of it."""
    middles = (
        at for at in range(2, len(run) - 1) if known(run[at:]) or (known(run[:at]) and run[-1] not in "皮汁根叶")
    )
    return next(([middle, len(run)] for middle in middles), None)


def first_name(text: str, known: Known) -> int | None:
    """Where the first name of two or more characters begins."""
    for start in range(len(text) - 1):
        if any(known(text[start:end]) for end in range(start + 2, min(start + 5, len(text)) + 1)):
            return start
    return None
