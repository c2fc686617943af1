"""One size on one store: where its files are, and how a row is measured."""

import re
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from statistics import median

from benchmarks.common import medkg, peak_memory, seconds
from benchmarks.timing.results import Results

_SECONDS_TO_REPEAT, _LEAST_REPEATS, REPEATS = 0.3, 5, 20


@dataclass(frozen=True)
class Bench:
    size: str
    uri: str
    """Empty for the embedded store."""
    data: Path
    folder: Path
    results: Results
    only: str

    @property
    def store(self):
        return "neo4j" if self.uri else "embedded"

    @property
    def home(self):
        return self.folder / self.store

    @property
    def inputs(self):
        return self.folder / "inputs"

    @property
    def where(self):
        return "--home", self.home, "--graph", self.uri

    def command(self, section: str, name: str, *arguments, calls=(), runs=1, without=()):
        """A whole process. `calls` are the methods that do its work, which the row then stands for too.

        `without` are the files that an earlier run has left, and that would spare it work.
        """

        def measure():
            for path in without:
                shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
            times, peaks, _ = zip(*(medkg(*self.where, *arguments) for _ in range(runs)), strict=True)
            return median(times), max(peaks)

        words = list(takewhile(lambda word: isinstance(word, str) and word.isalpha(), arguments))
        self.row(section, name, [" ".join(["medkg", *words[:count]]) for count in (1, 2)] + list(calls), measure)

    def warm(self, section: str, name: str, covers: list[str], call: Callable[[int], object], pid: int, *, once=False):
        """The median after a first call that loads what is needed. Each turn has a number, to choose its input by."""

        def measure():
            with peak_memory(pid) as peak:
                times = [seconds(call, 0)]
                until = time.perf_counter() + _SECONDS_TO_REPEAT
                while (
                    not once and len(times) < REPEATS and (len(times) <= _LEAST_REPEATS or time.perf_counter() < until)
                ):
                    times.append(seconds(call, len(times)))
            return median(times[1:] or times), peak()

        self.row(section, name, covers, measure)

    def row(self, section, name, covers, measure):
        if not re.search(self.only, f"{self.size} {name}"):
            return
        try:
            elapsed, megabytes = measure()
            cell = {"seconds": elapsed, "megabytes": megabytes}
        except Exception as error:  # The other rows still have to be measured; the table shows this one as failed.
            cell = {"failed": f"{type(error).__name__}: {error}"[-400:]}
        self.results.put(section, name, covers, self.store, self.size, cell)
