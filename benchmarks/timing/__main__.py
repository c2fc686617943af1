"""Time every command, Python call and route, and print the tables. Fails if one has no row, or grows too fast."""

import sys
from contextlib import nullcontext

from benchmarks.common import common_parser
from benchmarks.timing import graph, models, running
from benchmarks.timing.bench import Bench
from benchmarks.timing.inputs import SIZES, made
from benchmarks.timing.results import Results
from benchmarks.timing.surface import surface
from tests import neo4j_server

_TRAINING = (models.embed, models.qa, models.herbs, models.adr, models.depression)
_USING = (graph.read, running.calls, running.routes, graph.export, graph.vectors, graph.unload, graph.refill)
PARTS = {part.__name__: part for part in (graph.fixed, graph.load, *_TRAINING, *_USING)}


def main():
    parser = common_parser(__doc__, PARTS)
    parser.add_argument("--sizes", nargs="*", choices=SIZES, default=list(SIZES), help="none only prints the tables")
    parser.add_argument("--stores", nargs="+", choices=("embedded", "neo4j"), default=["embedded", "neo4j"])
    parser.add_argument("--only", default="", help="a regular expression to find in `SIZE NAME` of a row")
    chosen = parser.parse_args()
    if unknown := set(chosen.parts) - PARTS.keys():
        parser.error(f"no part is called {min(unknown)}")
    work, parts = chosen.work.absolute() / "timing", [PARTS[name] for name in chosen.parts]
    results = Results(work / "results.json")
    for store in chosen.stores if chosen.sizes else ():
        with neo4j_server.empty_neo4j("4g") if store == "neo4j" else nullcontext("") as uri:
            for size in chosen.sizes:
                made(chosen.data, work / size / "inputs", SIZES[size])
                if uri:
                    neo4j_server.wipe(uri)
                for part in parts:
                    if not (uri and part in _TRAINING):
                        part(Bench(size, uri, chosen.data, work / size, results, chosen.only))
    sys.stdout.reconfigure(encoding="utf-8")
    print(results.markdown())
    sys.exit("\n".join(results.faults(surface())) or None)


if __name__ == "__main__":
    main()
