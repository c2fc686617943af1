import numpy as np
import pytest

from medkg.graph import paths as paths_module
from medkg.graph.paths import PathFinder
from tests.support import TYPED, loaded

MATCH = """
MATCH p = (a:Thing)-[*0..{hops}]-(b:Thing) WHERE a.name IN $sources AND b.name IN $targets
  AND all(n IN nodes(p) WHERE single(m IN nodes(p) WHERE m = n))
RETURN [n IN nodes(p) | n.name] AS nodes, [r IN relationships(p) | [startNode(r).name, type(r)]] AS edges
"""


def table(edges):
    return TYPED + "".join(f"Thing,{head},{relation},Thing,{tail}\n" for head, relation, tail in edges)


def named(graph, paths, owner):
    return [
        (
            [graph.keys[node].name for node in paths.nodes[row] if node >= 0],
            [
                [graph.keys[h].name, graph.relations[r]]
                for h, r, *_ in graph.edges[paths.edges[row][paths.edges[row] >= 0]]
            ],
        )
        for row in np.flatnonzero(paths.owners == owner)
    ]


@pytest.mark.parametrize("uri", ["neo4j"], indirect=True)
def test_uncapped_paths_are_those_of_a_cypher_match(workspace, write, monkeypatch):
    """On a random graph with hubs, parallel edges and loops, cut into many batches."""
    monkeypatch.setattr(paths_module, "_STEPS_AT_ONCE", 64)
    generator = np.random.default_rng(0)
    edges = [(f"n{h}", f"R{r}", f"n{t}") for h, r, t in generator.zipf(1.3, (160, 3)) % [40, 3, 40]]
    workspace.load(write("random.csv", table(edges)))
    graph = workspace.snapshot()
    sources, targets = (
        [generator.choice(len(graph.keys), n % 4, False).tolist() for n in range(k, k + 16)] for k in (0, 1)
    )
    for hops in range(4):
        paths = PathFinder(graph).find(sources, targets, hops)
        for owner, sets in enumerate(zip(sources, targets, strict=True)):
            names = {
                key: [graph.keys[node].name for node in nodes]
                for key, nodes in zip(("sources", "targets"), sets, strict=True)
            }
            rows = workspace.cypher(MATCH.format(hops=hops), names)
            assert sorted(named(graph, paths, owner)) == sorted((row["nodes"], row["edges"]) for row in rows)
        assert set(paths.lengths.tolist()) == set(range(hops + 1))


def test_the_cap_keeps_specific_paths_before_those_through_hubs(tmp_path):
    hubs = [(end, "IN", f"hub{hub}") for hub in range(5) for end in ("a", "b", *map(str, range(30)))]
    graph = loaded(tmp_path, table([*hubs, ("a", "HAS", "rare"), ("b", "HAS", "rare")])).snapshot()
    a, b = (graph.ids["Thing", name] for name in "ab")
    paths = PathFinder(graph).find([[a], [], [a, b]], [[b], [a], [b]], cap=2)
    found = [["-".join(nodes) for nodes, _ in named(graph, paths, owner)] for owner in range(3)]
    assert found == [["a-rare-b", "a-hub0-b"], [], ["b", "a-rare-b"]]


def test_a_graph_with_no_edges_has_only_shared_nodes(tmp_path):
    graph = loaded(tmp_path, "label,name\nThing,a\nThing,b\n").snapshot()
    assert named(graph, PathFinder(graph).find([[0, 1]], [[1]]), 0) == [(["b"], [])]
    assert len(PathFinder(graph).find([], [])) == 0
