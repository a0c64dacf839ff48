"""What the front door accepts and refuses, in one process."""

import pytest
from starlette.testclient import TestClient
from support.stand_ins import node_in_a_thread

from plumeline.api.app import create_app
from plumeline.core.settings import load_settings


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with node_in_a_thread(tmp_path_factory.mktemp("store")) as (portal, node, runtime):
        client = TestClient(create_app(load_settings(), node), "http://127.0.0.1")
        client.portal = portal
        yield client, runtime


@pytest.mark.parametrize(
    ("query", "confidence", "tile"),
    [
        ("", None, None),
        ("tile=auto", None, None),
        ("tile=false", None, 0),
        ("tile=true&confidence=0.2", 0.2, 1024),
    ],
)
def test_options_reach_the_runtime_from_a_query_or_a_form(served, query, confidence, tile):
    client, runtime = served
    fields = dict(pair.split("=") for pair in query.split("&") if pair)
    for request in ({"params": fields, "content": b"image"}, {"data": fields, "files": {"data": b"image"}}):
        assert client.post("/predictions/dcnfyolo", **request).headers["x-model-version"] == "1"
        assert (runtime.options[-1].confidence, runtime.options[-1].tile) == (confidence, tile)


@pytest.mark.parametrize(
    ("path", "body", "headers", "status", "words"),
    [
        ("dcnfyolo?confidence=2", b"image", {}, 400, "confidence"),
        ("dcnfyolo?confidance=0.2", b"image", {}, 400, "No such parameter"),
        ("dcnfyolo?tile=3", b"image", {}, 400, "a tile is auto"),
        ("dcnfyolo?ignore=5,5,1,1", b"image", {}, 400, "left < right"),
        ("dcnfyolo?ignore=0,0,.5,.9", b"image", {}, 400, "shares"),
        ("dcnfyolo?ignore=-9,0,-1,50", b"image", {}, 400, "covers nothing"),
        ("dcnfyolo", b"", {}, 400, "empty"),
        ("dcnfyolo", b'{"image": "http://camera.example"}', {}, 400, "never fetched"),
        ("dcnfyolo", b"image", {"Origin": "http://page.example"}, 403, "only programs on this machine"),
        ("yolo", b"image", {}, 404, "There is no model"),
        ("bepanet", b"image", {}, 404, "does not serve"),
        ("dcnfyolo/best", b"image", {}, 404, "no version or alias"),
    ],
)
def test_a_bad_request_is_told_why_and_reaches_no_model(served, path, body, headers, status, words):
    client, runtime = served
    before = len(runtime.options)
    response = client.post(f"/predictions/{path}", content=body, headers=headers)
    assert (response.status_code, len(runtime.options)) == (status, before)
    assert words in response.json()["message"]
