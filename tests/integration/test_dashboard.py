import csv
import io
import json
import re

import pytest
from PIL import Image
from support.browser import open_page
from support.media import flat, interrupted_clip, saved, smoke_clip, smoke_photo
from support.registering import copy_version, corrupt
from support.servers import BIN, Process, clean_environment, eventually

from plumeline.processes.ports import free_ports
from plumeline.registry.history import whoami

PHOTO = smoke_photo()


def predictions_made(stack):
    return [
        line for line in stack.get("/metrics").text.splitlines() if line.startswith("plumeline_images_total")
    ]


def test_a_photo_gets_a_verdict_a_slider_and_downloads(stack):
    name = "=1+1 **x** <img src=x> :smile:.jpg"
    with open_page(stack.dashboard) as visitor:
        visitor.upload(name, PHOTO)
        visitor.sees("Smoke found", name, "dcnfyolo version 1", "bepanet version 1")
        assert Image.open(io.BytesIO(visitor.download("Boxes"))).size == (640, 480)
        assert next(csv.DictReader(visitor.download("CSV").decode().splitlines()))["file"] == f"'{name}"

        before, threshold = (
            predictions_made(stack),
            json.loads(visitor.download("JSON"))["results"][0]["threshold"],
        )
        visitor.page.get_by_role("slider").press("Home")
        eventually(lambda: json.loads(visitor.download("JSON"))["results"][0]["threshold"] > threshold)
        assert predictions_made(stack) == before

        other = visitor.another(stack.dashboard)
        other.sees("made-up example")
        assert name not in other.text()
        assert not [
            url for url in visitor.requested if not url.startswith((stack.dashboard, "data:", "blob:"))
        ]


def test_the_examples_and_a_bad_file(stack):
    with open_page(stack.dashboard, width=390) as visitor:
        for example, verdict in (
            ("Clear day", "No smoke found"),
            ("Plume", "Smoke found"),
            ("Video", "Smoke from 0:0"),
        ):
            visitor.page.get_by_text(example, exact=True).click()
            visitor.sees(verdict)
        visitor.upload("notes.jpg", b"not a picture")
        visitor.sees("This could not be checked", "not a photo or a video")
        assert "No smoke" not in visitor.text()


def test_a_video_plays_with_its_timeline_and_key_frames(stack, tmp_path):
    with open_page(stack.dashboard) as visitor:
        visitor.upload("clip.mp4", smoke_clip(tmp_path / "clip.mp4").read_bytes())
        visitor.sees("Smoke from 0:02.0", "Key frames", "Smoke area")
        visitor.page.locator("video").scroll_into_view_if_needed()  # a browser starts only what is in view
        visitor.page.wait_for_function("document.querySelector('video').currentTime > 0.3")
        assert visitor.page.evaluate("document.querySelector('video').videoWidth") == 320
        assert [
            result["alarms"][0]["onset"] for result in json.loads(visitor.download("JSON"))["results"]
        ] == [2, 2]


def test_what_cannot_be_seen_is_never_called_clear(stack, tmp_path):
    with open_page(stack.dashboard) as visitor:
        visitor.upload("black.jpg", saved(flat(0)))
        visitor.sees("This could not be checked", "too dark")
        visitor.upload("dead.mp4", interrupted_clip(tmp_path / "a.mp4", with_smoke=False).read_bytes())
        visitor.sees("Only part of this video", "Cannot see from 2.0 s to 5.9 s", "Grey marks")
        assert "No smoke" not in visitor.text()


def test_an_image_file_of_several_frames_is_a_clip_with_an_interval(stack):
    clear, smoky = (Image.open(io.BytesIO(smoke_photo((320, 240), smoke))) for smoke in (False, True))
    with open_page(stack.dashboard) as visitor:
        visitor.upload("burst.tif", saved(clear, "TIFF", save_all=True, append_images=[smoky] * 3))
        visitor.sees("Smoke from 0:01.0", "no clock")
        visitor.page.get_by_role("spinbutton").fill("60")
        visitor.page.get_by_role("spinbutton").press("Enter")
        visitor.sees("Smoke from 1:00.0")


def test_two_versions_compare_on_a_video_and_on_their_records(stack, tmp_path):
    with open_page(f"{stack.dashboard}/compare") as visitor:
        visitor.sees("Version 1 · champion", "Version 2 · challenger")
        visitor.upload("clip.mp4", smoke_clip(tmp_path / "clip.mp4").read_bytes())
        visitor.sees("alarmed", "Where they differ most", "ms a frame")
        visitor.page.get_by_text("BEPA-Net (masks)").click()
        visitor.page.get_by_text("Recorded evaluations").click()
        visitor.sees("mIoU per image", "95% interval", "Version 2 fixes", "image_size")
        visitor.another(visitor.page.url).sees("mIoU per image", "Version 2 breaks")


def test_the_links_lead_from_each_page_to_each_other(stack):
    shown = {"Try it": "Is there smoke?", "Compare": "Version 1 · champion", "Registry": "History"}
    with open_page(stack.dashboard) as visitor:
        for page in ("Compare", "Registry", "Compare", "Try it", "Registry", "Try it"):
            visitor.page.get_by_role("link", name=page).click()
            visitor.sees(shown[page])
            if page != "Try it":
                for title, model in (("BEPA-Net (masks)", "bepanet"), ("DCNFYOLO (boxes)", "dcnfyolo")):
                    visitor.page.get_by_text(title).click()
                    visitor.page.wait_for_url(f"**model={model}*")


def test_recorded_datasets_are_chosen_by_name(stack, synthetic):
    stack.run("compare", "bepanet", 1, 2, "--data", synthetic)
    with open_page(f"{stack.dashboard}/compare?model=bepanet&on=recorded") as visitor:
        visitor.sees("Dataset synthetic (")
        name = stack.registry.versions("bepanet")[0].spec.validated_on.name
        visitor.page.get_by_text(re.compile(f"^{name} \\w{{6}}$")).click()
        visitor.sees(f"Dataset {name} (")
        visitor.page.get_by_text("DCNFYOLO (boxes)").click()
        visitor.sees("AP50")


def test_promote_and_roll_back(stack, tmp_path):
    version = copy_version(
        stack.registry, "dcnfyolo", tmp_path / "good", description="<script>alert(1)</script>"
    )
    with open_page(f"{stack.dashboard}/registry") as visitor:
        visitor.sees("Ready", "non-commercial", "<script>alert(1)</script>")
        visitor.click("Promote")
        visitor.sees("The gate agrees", "AP50 goes from")
        assert stack.status()["live"] == 1
        visitor.click(f"Promote version {version}")
        visitor.sees(f"Version {version} is live")
        assert stack.status()["live"] == version

        visitor.click("Roll back")
        visitor.click("Roll back to version 1")
        visitor.sees("Version 1 is live")
        assert [(move["kind"], move["by"]) for move in stack.history()[-2:]] == [
            ("promote", whoami()),
            ("rollback", whoami()),
        ]

        stack.registry.set_alias(
            "dcnfyolo", "champion", copy_version(stack.registry, "dcnfyolo", tmp_path / "bad", corrupt)
        )
        eventually(lambda: stack.status()["failure"])
        visitor.page.reload()
        visitor.sees("The champion is not live", "corrupt")
    stack.registry.set_alias("dcnfyolo", "champion", 1)


@pytest.mark.parametrize("registry", ["stopped", "empty"])
def test_a_stopped_service_and_an_empty_registry_get_a_sentence(tmp_path, registry):
    port, closed = free_ports(2)
    nowhere = f"http://127.0.0.1:{closed}"
    uri, words = (
        (nowhere, "MLflow is not answering")
        if registry == "stopped"
        else (f"sqlite:///{tmp_path}/a.db", "Make one with plumeline train")
    )
    environment = clean_environment(PLUMELINE_HOME=tmp_path, PLUMELINE_URL=nowhere, MLFLOW_TRACKING_URI=uri)
    dashboard = Process(
        [BIN / "plumeline", "dashboard", "--port", port], environment, tmp_path / "log", cwd=tmp_path
    )
    try:
        dashboard.wait_for(str(port))
        with open_page(f"http://127.0.0.1:{port}") as visitor:
            visitor.upload("a.jpg", PHOTO)
            visitor.sees("could not be checked", "Start it with plumeline up")
            for page in ("compare", "registry"):
                visitor.page.goto(f"http://127.0.0.1:{port}/{page}")
                visitor.sees(words)
    finally:
        dashboard.stop()
