"""The timing benchmark's verdict. Its measurements are too slow for a test."""

from benchmarks.timing.results import ROUTES, Results
from benchmarks.timing.surface import surface


def test_a_missing_failed_or_fast_growing_row_is_a_fault(tmp_path):
    results, names = Results(tmp_path / "results.json"), surface()
    assert {"medkg load", "medkg herbs review", "ws.ask", "ws.embed.similar", "POST /v1/ask"} <= set(names)
    for size, seconds in (("real", 0.5), ("10x", 5.0)):
        results.put(ROUTES, "all", names, "neo4j", size, {"seconds": seconds, "megabytes": 1200})
    assert results.faults(names) == []
    assert "| all |  | 500 ms (1,200) | 5.0 s (1,200) | 10.0x |" in results.markdown()
    results.put(ROUTES, "all", names[1:], "neo4j", "10x", {"seconds": 6.5, "megabytes": 1})
    results.put(ROUTES, "other", [], "embedded", "small", {"failed": "why"})
    faults = [f"No row times `{names[0]}`.", "all, neo4j: grows 13.0x", "other, embedded, small: why"]
    assert results.faults(names) == faults
