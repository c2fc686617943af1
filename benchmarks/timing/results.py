"""The measurements, kept in a JSON file, and their tables in Markdown."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.timing.inputs import SIZES

SECTIONS = GRAPH, MODELS, CALLS, ROUTES = "Graph commands", "Model commands", "Python calls", "Routes"
MOST_GROWTH = 12
_STORES = {"embedded": "embedded", "neo4j": "Neo4j"}


@dataclass(frozen=True)
class Results:
    path: Path

    def rows(self) -> dict[str, dict]:
        return json.loads(self.path.read_text("utf-8")) if self.path.exists() else {}

    def put(self, section, name, covers, store, size, cell):
        rows = self.rows()
        row = rows.setdefault(name, {"cells": {}})
        row |= {"section": section, "covers": covers}
        row["cells"].setdefault(store, {})[size] = cell
        self.path.write_text(json.dumps(rows, ensure_ascii=False, indent=1), "utf-8")
        print(store, size, name, cell.get("failed") or _cell(cell), sep=" | ", file=sys.stderr, flush=True)

    def markdown(self) -> str:
        rows = self.rows()
        sections = ((title, {name: row for name, row in rows.items() if row["section"] == title}) for title in SECTIONS)
        return "\n\n".join(f"### {title}\n\n{_table(members)}" for title, members in sections if members)

    def faults(self, surface: list[str]) -> list[str]:
        """What keeps the table from being whole and good. `surface` is every command, call and route."""
        rows = self.rows()
        covered = {name for row in rows.values() for name in row["covers"]}
        faults = [f"No row times `{name}`." for name in surface if name not in covered]
        for name, row in rows.items():
            for store, cells in row["cells"].items():
                faults += [f"{name}, {store}, {size}: {c['failed']}" for size, c in cells.items() if "failed" in c]
                if (growth := _growth(cells)) > MOST_GROWTH:
                    faults.append(f"{name}, {store}: grows {growth:.1f}x")
        return faults


def _table(rows):
    stores = [store for store in _STORES if any(store in row["cells"] for row in rows.values())]
    first, *others = SIZES
    header = ["", *(title for store in stores for title in (f"{_STORES[store]}: {first}", *others, "growth"))]
    lines = [header, ["---"] * len(header)]
    for name, row in rows.items():
        lines.append([name])
        for store in stores:
            cells = row["cells"].get(store, {})
            lines[-1] += [_cell(cells[size]) if size in cells else "" for size in SIZES]
            lines[-1].append(f"{growth:.1f}x" if (growth := _growth(cells)) else "")
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _growth(cells):
    real, large = (cells.get(size, {}).get("seconds") for size in ("real", "10x"))
    return large / real if real and large else 0


def _cell(cell):
    if "failed" in cell:
        return "failed"
    value, unit = (cell["seconds"], "s") if cell["seconds"] >= 0.995 else (cell["seconds"] * 1000, "ms")
    shown = f"{value:.0f}" if value >= 9.95 else f"{value:.1f}" if value >= 0.05 else "<0.1"
    return f"{shown} {unit} ({cell['megabytes']:,})"
