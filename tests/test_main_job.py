"""The main job on real data, on both stores."""

import json
from dataclasses import asdict

import polars as pl

from medkg import Workspace
from tests.support import dump

QUESTIONS = ["百日咳有哪些症状？", "痔疮吃什么药", "乙型肝炎的病因", "阿莫西林治什么", "头痛和恶心是什么病"]


def listed_names(folder):
    """How many names the records' lists hold, counted without medkg."""
    total = 0
    for file in folder.iterdir():
        for record in json.loads(file.read_bytes()).values():
            lists = [*record["gaishu_info"].values(), *record["food_info"].values(), record["inspect_info"]]
            total += sum(
                len(names) for names in [*lists, record["symptom_data"]["symptoms"]] if isinstance(names, list)
            )
    return total


def test_xywy_gives_the_same_graph_and_facts_on_both_stores(data, neo4j_uri, tmp_path):
    extras, seen = (data / "kg" / "xywy_extra", data / "images"), []
    for name, uri in (("neo4j", neo4j_uri), ("embedded", "")):
        with Workspace(tmp_path / name, uri) as workspace:
            report = workspace.load(data / "kg" / "xywy")
            left_out = sum(skipped.count for skipped in report.skipped if skipped.what == "edge")
            assert report.added.edges + left_out == listed_names(data / "kg" / "xywy")
            assert sum(workspace.stats().edges.values()) == report.added.edges > 274_000
            before = dump(workspace)

            assert workspace.load(*extras).added.images > 300
            assert [mention.name for mention in workspace.link("痤疮，乙型肝炎")] == ["痤疮", "乙肝"]
            answers = [asdict(workspace.ask(question)) for question in QUESTIONS]
            assert all(answer["facts"] for answer in answers)
            seen.append((hash(str(before)), workspace.stats(), answers))
            if not uri:
                assert workspace.embed.train(epochs=3, modalities="structure,text").valid_mrr > 0.1
                table = pl.read_parquet(workspace.embed.export(tmp_path / "vectors.parquet")[0])
                assert table["vector"].to_numpy().shape == (sum(workspace.stats().nodes.values()), 150)

            for source in extras:
                workspace.unload(source.name)
            assert dump(workspace) == before
    assert seen[0] == seen[1]
