"""The API does what its OpenAPI document says, whatever it is sent."""

import itertools
import json

import pytest
import schemathesis
from fastapi.testclient import TestClient
from hypothesis import Phase, given, settings
from schemathesis import checks

from medkg.api import create_app
from tests import frozen

HEADERS = {"Authorization": "Bearer t"}
JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    """With a model of every kind, so that requests get past "not trained"."""
    return create_app(frozen.unpacked(1, tmp_path_factory.mktemp("openapi")), "t")


@pytest.fixture(scope="module")
def client(app):
    with TestClient(app, headers=HEADERS) as opened:
        yield opened


def test_no_request_gives_a_5xx_or_an_undocumented_reply(app, client):
    wanted = [checks.not_a_server_error, checks.status_code_conformance, checks.response_schema_conformance]
    schema, tried = schemathesis.openapi.from_asgi("/openapi.json", app), set()
    for operation in (result.ok() for result in schema.get_all_operations()):

        @given(operation.as_strategy())
        @settings(max_examples=15, phases=[Phase.generate])
        def fuzz(case):
            case.call_and_validate(headers=HEADERS, checks=wanted)
            tried.add(case.path)

        fuzz()
    assert tried == app.openapi()["paths"].keys()


def examples(app):
    """Each POST route, with its body's fields and the example that they give."""
    document = app.openapi()
    for path, methods in document["paths"].items():
        if "post" in methods:
            name = methods["post"]["requestBody"]["content"]["application/json"]["schema"]["$ref"].split("/")[-1]
            fields = document["components"]["schemas"][name]["properties"]
            yield path, fields, {key: field["examples"][0] for key, field in fields.items() if "examples" in field}


def test_every_route_is_described_and_every_example_works(app, client):
    operations = [operation for methods in app.openapi()["paths"].values() for operation in methods.values()]
    assert all(operation["description"] and "HTTPValidationError" not in str(operation) for operation in operations)
    assert {
        path: reply.text for path, _, body in examples(app) if (reply := client.post(path, json=body)).is_error
    } == {}


def test_values_that_only_pythons_json_admits_give_no_5xx(app, client):
    odd = ["\ud800", ["\ud800"], [{"text": "\ud800", "name": "\ud800"}], float("nan"), float("inf"), 10**400, "\0"]
    for path, fields, body in examples(app):
        for key, value in itertools.product(fields, odd):
            content = json.dumps(body | {key: value})
            assert client.post(path, content=content, headers=JSON).status_code < 500, (path, key, value)


def test_a_batch_is_its_items_in_order_and_names_a_bad_one(client):
    texts = ["痛风不能吃什么", "否认高血压"]
    for path, key in (("/v1/ask", "question"), ("/v1/link", "text")):
        singly = [client.post(path, json={key: text}).json() for text in texts]
        assert client.post(f"{path}-batch", json={f"{key}s": texts}).json() == singly
    assert client.post("/v1/ask-batch", json={"questions": ["痛风", ""]}).json()["detail"].startswith("item 2: ")


@pytest.mark.parametrize(
    ("method", "path", "content", "status", "code"),
    [
        ("GET", "/v1/nothing", None, 404, "not_found"),
        ("GET", "/v1/ask", None, 405, "wrong_method"),
        ("POST", "/v1/ask", b"\xff\xfe{", 422, "invalid_input"),
        ("POST", "/v1/ask", b"[" * 100_000, 422, "invalid_input"),
        ("POST", "/v1/ask", b" " * (2 << 20), 413, "too_large"),
        ("POST", "/v1/embed/similar", rb'{"name": "\ud800"}', 422, "invalid_input"),
        ("POST", "/v1/herbs/review", rb'{"text": "\ud800", "daily_grams": NaN}', 422, "invalid_input"),
    ],
    ids=range(7),
)
def test_errors_have_one_shape(client, method, path, content, status, code):
    reply = client.request(method, path, content=content, headers=JSON)
    assert (reply.status_code, reply.json()["code"], set(reply.json())) == (status, code, {"code", "detail"})


def test_metrics_count_routes_and_hold_nothing_that_was_sent(client):
    client.post("/v1/link", json={"text": "private"})
    client.get("/v1/private")
    text = client.get("/metrics").text
    assert 'medkg_requests_total{route="/v1/link",status="200"}' in text and "private" not in text
    assert client.get("/metrics", headers={"Authorization": ""}).status_code == 401
