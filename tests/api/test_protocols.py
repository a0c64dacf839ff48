"""DeepStack's protocol, the Open Inference Protocol and CORS, in one process."""

import base64
import json
import struct

import pytest
from starlette.testclient import TestClient
from support.media import smoke_photo
from support.stand_ins import node_in_a_thread

from plumeline.api import deepstack
from plumeline.api.app import create_app
from plumeline.core.errors import InvalidRequest
from plumeline.core.settings import load_settings
from plumeline.schema.prediction import Prediction, Reply
from plumeline.serving.runtime import Answer
from plumeline.serving.wire import Outcome

THRESHOLD = 0.2
CONFIDENCES = [0.9, *[0.3] * 3, THRESHOLD, *[0.1] * 25]
BLIND = {b"dark": [0.1], b"dark with smoke": [0.9, 0.1]}
KEY = {"Authorization": "Bearer sesame"}
PAGE = "https://cams.example"
IMAGE = {"image": b"image"}
INFER = "/v2/models/dcnfyolo/infer"


async def predict(key, image, options):
    """A version whose threshold lies under Frigate's 0.4. It cannot see a picture that is in BLIND."""
    found = [Prediction.from_xyxy((10.25, 20, 30.75, 40), score) for score in BLIND.get(image, CONFIDENCES)]
    reply = Reply(
        model={"name": key.model, "version": key.version}, image={"width": 64, "height": 48}, smoke=True,
        score=0.9, threshold=THRESHOLD, time=0, predictions=found,
        blind="too_dark" if image in BLIND else None,
    ).at(THRESHOLD if options.confidence is None else options.confidence)  # fmt: skip
    return Answer(reply.to_json().encode(), Outcome(smoke=reply.smoke, cannot_see=reply.cannot_see))


@pytest.fixture(scope="module")
def client_with(tmp_path_factory):
    with node_in_a_thread(tmp_path_factory.mktemp("store")) as (portal, node, runtime):
        runtime.predict = predict
        node.serves("dcnfyolo").live.facts.threshold = THRESHOLD

        def client_with(**settings):
            client = TestClient(create_app(load_settings(**settings), node), "http://127.0.0.1")
            client.portal = portal
            return client

        yield client_with


@pytest.fixture(scope="module")
def client(client_with):
    return client_with()


@pytest.fixture(scope="module")
def keyed(client_with):
    return client_with(api_key="sesame", allowed_origins=f"{PAGE.upper()}:443/viewer")


class TestDeepStack:
    @pytest.mark.parametrize("path", ["detection", "custom/dcnfyolo"])
    def test_smoke_at_a_low_threshold_gets_past_frigates_cut(self, client, path):
        reply = client.post(f"/v1/vision/{path}", files=IMAGE, data={"api_key": "", "camera": "x"}).json()
        confidences = [found.pop("confidence") for found in reply["predictions"]]
        assert reply["success"] and len(confidences) == 5
        assert confidences == sorted(confidences, reverse=True) and confidences[-1] == 0.5
        assert reply["predictions"][0] == {
            "label": "smoke",
            "x_min": 10,
            "y_min": 20,
            "x_max": 31,
            "y_max": 40,
        }

    @pytest.mark.parametrize(("least", "count"), [("0.9", 1), ("0.6", 4), ("0.5", 5), ("", 5), ("0.1", 20)])
    def test_min_confidence_is_on_the_replys_scale_and_rows_end_at_twenty(self, client, least, count):
        reply = client.post("/v1/vision/detection", files=IMAGE, data={"min_confidence": least}).json()
        assert len(reply["predictions"]) == count

    @pytest.mark.parametrize(
        ("path", "image", "fields", "status"),
        [
            ("detection", b"dark", {}, 422),
            ("detection", b"dark", {"min_confidence": "0.1"}, 422),
            ("detection", b"", {}, 400),
            ("detection", b"image", {"min_confidence": "45"}, 400),
            ("detection", b"image", {"min_confidence": "nan"}, 400),
            ("custom/cars", b"image", {}, 404),
            ("face", b"image", {}, 404),
        ],
    )
    def test_a_failure_is_never_an_empty_list(self, client, path, image, fields, status):
        response = client.post(f"/v1/vision/{path}", files={"image": image}, data=fields)
        assert (response.status_code, response.json()["success"]) == (status, False)
        assert response.json()["error"] and "predictions" not in response.json()

    def test_smoke_in_a_blind_picture_is_reported(self, client):
        files, fields = {"image": b"dark with smoke"}, {"min_confidence": "0.1"}
        assert len(client.post("/v1/vision/detection", files=files, data=fields).json()["predictions"]) == 2

    def test_zones_go_in_the_url(self, client):
        assert client.post("/v1/vision/detection?ignore=0,0,64,48", files=IMAGE).json()["predictions"] == []

    @pytest.mark.parametrize("route", deepstack.router.routes, ids=lambda route: route.path)
    def test_every_route_wants_the_key_in_its_form_or_its_header(self, keyed, route):
        [method], files = route.methods, None if "list" in route.path else IMAGE

        def status(model="dcnfyolo", **options):
            return keyed.request(method, route.path.format(model=model), files=files, **options).status_code

        assert status() == status(data={"api_key": ""}) == status("cars", data={"api_key": "sésame"}) == 401
        assert status(data={"api_key": "sesame"}) == status(headers=KEY) == 200

    def test_the_key_may_follow_the_image(self, keyed):
        parts = [("image", ("a.jpg", b"image")), ("api_key", (None, "sesame"))]
        assert keyed.post("/v1/vision/detection", files=parts).json()["success"]

    def test_models_are_listed(self, client):
        assert client.post("/v1/vision/custom/list").json() == {"success": True, "models": ["dcnfyolo"]}


def request_for(image=b"image", **changes):
    data = [base64.b64encode(image).decode()]
    return {"inputs": [{"name": "image", "datatype": "BYTES", "shape": [1], "data": data} | changes]}


class TestOpenInference:
    def test_json_gets_json(self, client):
        asked = request_for() | {"id": "7", "parameters": {"confidence": 0.5}}
        reply = client.post("/v2/models/dcnfyolo/versions/2/infer", json=asked).json()
        assert (reply["model_name"], reply["model_version"], reply["id"]) == ("dcnfyolo", "2", "7")
        boxes, scores, whole = reply["outputs"]
        assert boxes == {"name": "boxes", "datatype": "FP32", "shape": [1, 4], "data": [10.25, 20, 30.75, 40]}
        assert scores["data"] == [pytest.approx(0.9)] and json.loads(whole["data"][0])["smoke"]

    @pytest.mark.parametrize(
        ("asked", "status", "words"),
        [
            (request_for(b"dark"), 422, "Nothing can be seen"),
            (request_for(name="pixels"), 400, "Send one input"),
            (request_for(shape=[2], data=["", ""]), 400, "Send one input"),
            (request_for(datatype="UINT8", data=[0] * 5000), 400, "Send one input"),
            (request_for(data=["http://camera.example/a.jpg"]), 400, "base64"),
            (request_for(data=None), 400, "missing"),
            (request_for() | {"outputs": [{"name": "labels"}]}, 400, "'boxes', 'scores' or 'reply'"),
            (request_for() | {"parameters": {"confidance": 0.1}}, 400, "No such parameter"),
            (request_for() | {"parameters": {"format": "mask"}}, 400, "only /predictions"),
            ([], 400, "Send one input"),
        ],
    )
    def test_a_bad_request_is_told_why(self, client, asked, status, words):
        response = client.post(INFER, json=asked)
        assert response.status_code == status and words in response.json()["error"]

    @pytest.mark.parametrize(
        ("size", "prefix", "length", "status"),
        [(9, 5, None, 200), (8, 5, None, 400), (9, 4, None, 400), (9, 5, "-1", 400), (9, 5, "9999", 400)],
    )
    def test_binary_sizes_must_agree(self, client, size, prefix, length, status):
        header = json.dumps(request_for(data=None, parameters={"binary_data_size": size})).encode()
        headers = {"Inference-Header-Content-Length": length or str(len(header))}
        body = header + struct.pack("<I", prefix) + b"image"
        assert client.post(INFER, content=body, headers=headers).status_code == status

    def test_only_health_is_open(self, keyed):
        assert keyed.get("/v2/health/live").json() == {"live": True}
        assert keyed.get("/v2/health/ready").json() == {"ready": True}
        for path in ("/v2", "/v2/models/dcnfyolo", "/v2/models/dcnfyolo/ready"):
            assert (keyed.get(path).status_code, keyed.get(path, headers=KEY).status_code) == (401, 200)
        assert "API key" in keyed.post(INFER, json=request_for()).json()["error"]


def test_each_protocol_is_counted(client_with):
    client = client_with()
    client.post(INFER, json=request_for())
    client.post("/v1/vision/detection", files=IMAGE)
    text = client.get("/metrics").text
    for route in ("deepstack", "open_inference"):
        assert f'requests_total{{model="dcnfyolo",route="{route}",status="200",version="1"}} 1.0' in text
    assert 'smoke_images_total{model="dcnfyolo",version="1"} 2.0' in text


class TestBrowsers:
    @pytest.mark.parametrize(
        ("origin", "allowed"), [(PAGE, True), (f"{PAGE}.other.example", False), ("null", False)]
    )
    def test_a_preflight_passes_only_for_a_named_page(self, keyed, origin, allowed):
        asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
        response = keyed.options("/predictions/dcnfyolo", headers={"Origin": origin} | asking)
        assert response.is_success == allowed
        assert response.headers.get("access-control-allow-origin") == (origin if allowed else None)

    def test_a_named_page_still_needs_the_key_and_can_read_the_refusal(self, keyed):
        response = keyed.post("/predictions/dcnfyolo", content=b"image", headers={"Origin": PAGE})
        assert (response.status_code, response.headers["access-control-allow-origin"]) == (401, PAGE)

    def test_without_a_key_only_a_named_page_may_call(self, client, client_with):
        named = client_with(allowed_origins=PAGE)
        assert named.get("/models", headers={"Origin": PAGE}).status_code == 200
        assert named.get("/models", headers={"Origin": "https://other.example"}).status_code == 403
        assert named.get("/models", headers={"Origin": PAGE, "Host": "cams.example"}).status_code == 403
        assert client.get("/models", headers={"Origin": PAGE}).status_code == 403

    @pytest.mark.parametrize("origin", ["*", "cams.example", "https://*.example", "null"])
    def test_an_origin_is_named_in_full(self, origin):
        with pytest.raises(InvalidRequest, match="in full"):
            load_settings(allowed_origins=origin)

    @pytest.mark.parametrize("form", ["overlay", "mask"])
    @pytest.mark.parametrize(("confidence", "verdict"), [(0.5, "true"), (0.95, "false")])
    def test_a_picture_carries_its_verdict(self, client, form, confidence, verdict):
        query = {"format": form, "confidence": confidence}
        headers = client.post("/predictions/dcnfyolo", params=query, content=smoke_photo((64, 48))).headers
        assert (headers["x-smoke"], headers["x-smoke-score"]) == (verdict, "0.9")
