"""Search, a node's page, neighbours, images and the schema: in Python and over HTTP."""

import io

import pytest
from fastapi.testclient import TestClient
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from medkg import InputError
from medkg.api import create_app
from tests.support import TYPED, loaded

AUTHORISED = {"Authorization": "Bearer t"}
HUB = "".join(f"Disease,病{at:02},IN_DEPARTMENT,Department,内科\n" for at in range(45))
EDGES = f"{TYPED}{HUB}Disease,病44,HAS_SYMPTOM,Symptom,头痛\nDisease,偏头痛,HAS_SYMPTOM,Symptom,头痛\n"
NODES = """label,name,name_en,aliases,description,cause
Disease,偏头痛,Migraine,半边头风|a.b,反复发作,未明
Disease,头痛性癫痫,,,,
Drug,止痛片,,头痛,,
Symptom,发烧,,,,
"""


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explore")
    workspace = loaded(folder, EDGES, NODES)
    (folder / "photos").mkdir()
    Image.new("RGB", (900, 300), "red").save(folder / "photos" / "偏头痛.tiff")
    (folder / "fix.csv").write_text("label,name,cause\nDisease,偏头痛,遗传\n", "utf-8")
    workspace.load(folder / "photos")
    workspace.load(folder / "fix.csv", source="reviewed:clinic")
    return workspace


@pytest.fixture(scope="module")
def client(small):
    return TestClient(create_app(small, "t"), headers=AUTHORISED)


def names(nodes):
    return [node.name for node in nodes]


def test_search_puts_whole_matches_first_and_names_before_aliases(small):
    found = small.explore.search("头痛")
    assert names(found.matches) == ["头痛", "止痛片", "头痛性癫痫", "偏头痛"] and found.total == 4
    assert (found.matches[1].matched, found.matches[3].summary) == ("头痛", "反复发作")
    second = small.explore.search("头痛", label="Disease", offset=1, limit=1)
    assert (names(second.matches), second.total) == (["偏头痛"], 2)
    with pytest.raises(InputError, match="at least 0"):
        small.explore.search("头痛", offset=-1)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" 偏頭痛\u3000", ["偏头痛"]),
        ("ＭＩＧＲ", ["偏头痛"]),
        ("边头", ["偏头痛"]),
        (".", ["偏头痛"]),
        ("发热", ["发烧"]),
        ("咳嗽", []),
        (" ", []),
    ],
)
def test_search_reads_names_as_the_lexicon_does(small, text, expected):
    assert names(small.explore.search(text).matches) == expected


def test_a_node_says_who_gave_each_part(small):
    node = small.explore.node("Disease", "偏头痛")
    assert (node.name_en, node.aliases, node.description.value) == ("Migraine", ["a.b", "半边头风"], "反复发作")
    assert [(p.key, p.value, p.sources, p.reviewed) for p in node.properties] == [
        ("cause", "遗传", ["reviewed:clinic"], True)
    ]
    [group] = node.relations
    assert not node.description.reviewed and not group.neighbours[0].reviewed and "photos" in node.sources
    assert (group.relation, group.direction, names(group.neighbours)) == ("HAS_SYMPTOM", "out", ["头痛"])


def test_a_hub_is_capped_and_its_pages_hold_each_neighbour_once(client):
    hub = {"label": "Department", "name": "内科"}
    [group] = client.get("/v1/node", params=hub).json()["relations"]
    assert (group["total"], len(group["neighbours"]), group["neighbours"][0]["name"]) == (45, 20, "病44")
    asked = hub | {"relation": "IN_DEPARTMENT", "direction": "in"}
    pages = [client.get("/v1/neighbours", params=asked | {"offset": at}).json() for at in (0, 20, 40, 60)]
    assert pages[0] == group
    assert sorted(node["name"] for page in pages for node in page["neighbours"]) == [f"病{at:02}" for at in range(45)]
    assert client.get("/v1/neighbours", params=asked | {"limit": 201}).status_code == 422


def test_images_come_as_small_jpegs_and_only_from_the_workspace(small, client):
    [name] = small.explore.node("Disease", "偏头痛").images
    picture = Image.open(io.BytesIO(client.get(f"/v1/images/{name}", params={"side": 90}).content))
    assert (picture.format, picture.size) == ("JPEG", (90, 30))
    assert client.get(f"/v1/images/{name}", headers={"Authorization": ""}).status_code == 401
    assert client.get(f"/v1/images/{'0' * 64}.jpg").status_code == 404
    with pytest.raises(InputError, match="no such image"):
        small.explore.image("../../photos/偏头痛.tiff")


def test_the_schema_agrees_with_the_store(small, client):
    schema, stats = client.get("/v1/schema").json(), small.stats()
    assert {label["label"]: label["nodes"] for label in schema["labels"]} == stats.nodes
    assert schema["labels"][0]["properties"] == [
        "name", "aliases", "cause", "description", "images", "name_en", "sources",
    ]  # fmt: skip
    assert [tuple(pattern.values()) for pattern in schema["patterns"]] == [
        ("Disease", "IN_DEPARTMENT", "Department", 45),
        ("Disease", "HAS_SYMPTOM", "Symptom", 2),
    ]


def test_what_is_missing_is_named(client):
    assert client.get("/v1/node", params={"label": "Drug", "name": "偏头痛"}).json()["code"] == "not_found"
    refusal = client.get("/v1/similar", params={"label": "Disease", "name": "偏头痛"}).json()
    assert refusal["code"] == "not_trained" and "medkg embed train" in refusal["detail"]
    assert not any(model["trained"] for model in client.get("/v1/models").json().values())


def test_an_empty_graph_and_then_an_edit(embedded):
    explore = embedded.explore
    assert (explore.search("x").total, explore.schema().labels) == (0, [])
    embedded.cypher("CREATE (:Gene {name: 'X1', images: '../a.png', length: 3})", write=True)
    node = explore.node("Gene", *names(explore.search("x").matches))
    assert (node.images, node.sources, node.properties[0].value) == ([], ["manual"], 3)
    assert explore.schema().labels[0].label == "Gene"


@settings(max_examples=25)
@given(st.text(), st.integers())
def test_no_input_is_the_server_s_fault(client, text, number):
    hub = {"label": "Department", "name": "内科"}
    replies = [
        client.post("/v1/search", json={"text": text, "offset": number}),
        client.get("/v1/node", params={"label": text, "name": text}),
        client.get("/v1/neighbours", params=hub | {"relation": text, "offset": number}),
        client.post("/v1/search", content=rb'{"text": "\ud800"}', headers={"Content-Type": "application/json"}),
    ]
    assert {reply.status_code for reply in replies} <= {200, 404, 422}
