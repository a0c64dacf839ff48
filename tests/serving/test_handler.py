"""The handler's batches, which TorchServe forms only on a GPU."""

import json
import os

import pytest
from support.media import flat, saved, smoke_photo
from support.versions import make_version
from ts.context import Context, RequestProcessor

from plumeline.core.errors import CannotSee
from plumeline.inference.predictor import Predictor
from plumeline.registry.pyfunc import SmokeModel
from plumeline.serving.runtime import Workers
from plumeline.serving.torchserve.crew import Crew
from plumeline.serving.torchserve.handler import Handler, own_device
from plumeline.serving.torchserve.notes import FOLDER_VARIABLE
from plumeline.serving.wire import GPUS_VARIABLE


def handled(folder, task, bodies):
    handler = type("Chosen", (Handler,), {"task": task})()
    context = Context("m", str(folder), {"model": {"modelVersion": "7"}}, 8, None, "0")
    context.request_processor = [
        RequestProcessor({"X-Plumeline-Options": '{"confidence": 0.25}'}) for _ in bodies
    ]
    handler.initialize(context)
    replies = handler.handle([{"body": bytearray(body)} for body in bodies], context)
    return [(context.get_response_status(slot)[0], json.loads(reply)) for slot, reply in enumerate(replies)]


@pytest.fixture(scope="module")
def version(tmp_path_factory):
    make_version(folder := tmp_path_factory.mktemp("version"), "bepanet")
    return folder


def test_a_bad_request_does_not_fail_its_neighbours(version):
    results = handled(
        version, "masks", [smoke_photo((200, 100)), b"text", smoke_photo()[:900], smoke_photo((100, 300))]
    )
    assert [status for status, _ in results] == [200, 415, 400, 200]
    assert [(r["image"]["width"], r["model"]["version"], r["threshold"]) for _, r in results[::3]] == [
        (200, 7, 0.25),
        (100, 7, 0.25),
    ]


def test_the_pyfunc_refuses_a_blind_picture_that_the_predictor_only_marks(version, monkeypatch):
    predictor, black = Predictor.load(version), saved(flat(0))
    monkeypatch.setattr(Predictor, "threshold", 2)  # or an untrained network finds smoke everywhere
    assert predictor.predict(black, 0.001).blind == "too_dark"
    with pytest.raises(CannotSee, match="too dark"):
        SmokeModel(predictor).predict([black])
    assert SmokeModel(predictor).predict(smoke_photo())[0]["smoke"] is False


def test_a_worker_that_does_not_load_leaves_the_reason_and_is_not_ready(version, tmp_path, monkeypatch):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    with pytest.raises(SystemExit):
        handled(version, "boxes", [smoke_photo()])
    assert Crew(tmp_path).of("m") == Workers(0, "It does not load: it predicts masks, not boxes.")
    handled(version, "masks", [smoke_photo()])
    assert Crew(tmp_path).of("m") == Workers(1)


def test_a_worker_sees_only_its_own_card_under_the_name_that_the_scheduler_gave(monkeypatch):
    monkeypatch.setenv(GPUS_VARIABLE, "GPU-aa,GPU-cc")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    assert (own_device(None), own_device(1), os.environ["CUDA_VISIBLE_DEVICES"]) == (None, "cuda:0", "GPU-cc")
