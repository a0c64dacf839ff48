"""The Try it page, and what all pages share."""

import csv
import io
import json
import re

import pytest
from PIL import Image
from playwright.sync_api import expect
from support.browser import PATIENCE, hanging_api, lone_dashboard, open_page
from support.media import flat, interrupted_clip, saved, smoke_clip, smoke_photo
from support.servers import eventually

from plumeline.processes.ports import free_ports

PHOTO = smoke_photo()


def predictions_made(stack):
    return [
        line for line in stack.get("/metrics").text.splitlines() if line.startswith("plumeline_images_total")
    ]


def card(visitor, name):
    return visitor.page.locator("[class*=st-key-card-]").filter(has_text=name)


def player_is_at(visitor, seconds):
    visitor.page.wait_for_function(
        """seconds => {
            const video = document.querySelector('video');
            return video?.readyState > 1 && Math.abs(video.currentTime - seconds) < 0.1;
        }""",
        arg=seconds,
    )


def test_a_photo_gets_a_verdict_a_slider_and_downloads(stack):
    name = "=1+1 **x** <img src=x> :smile:.jpg"
    with open_page(stack.dashboard) as visitor:
        visitor.upload(name, PHOTO)
        visitor.sees("Smoke found", name, "DCNFYOLO version 1", "BEPA-Net version 1", "threshold 50%")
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
        assert "No smoke" not in visitor.text() and "Try again" not in visitor.text()
        assert "64 MB" in visitor.text() and "per file" not in visitor.text()


def test_a_new_upload_is_checking_for_as_long_as_the_api_hangs(stack):
    with open_page(stack.dashboard) as visitor:
        visitor.upload("clear.jpg", smoke_photo(with_smoke=False))
        visitor.sees("No smoke found", "CSV")
        with hanging_api(stack):
            visitor.upload("smoky.jpg", PHOTO)
            expect(card(visitor, "smoky.jpg")).to_contain_text("Checking", timeout=PATIENCE)
            assert "No smoke" not in card(visitor, "smoky.jpg").text_content()
            assert card(visitor, "smoky.jpg").locator("img").count() == 0
            expect(card(visitor, "clear.jpg")).to_contain_text("No smoke found", timeout=PATIENCE)

            visitor.page.get_by_role("slider").press("End")
            expect(card(visitor, "clear.jpg")).to_contain_text("Checking", timeout=PATIENCE)
            downloads = visitor.page.get_by_test_id("stDownloadButton").filter(visible=True)
            expect(downloads).to_have_count(0, timeout=PATIENCE)
        expect(card(visitor, "smoky.jpg")).to_contain_text("Smoke found", timeout=PATIENCE)


def test_uploads_and_the_sensitivity_outlast_other_pages_and_removals(stack):
    with open_page(stack.dashboard) as visitor:
        visitor.upload("first.jpg", PHOTO)
        visitor.sees("Smoke found")
        visitor.page.get_by_role("slider").press("Home")
        visitor.sees("threshold 95%")
        visitor.click("Remove")
        visitor.sees("made-up example")
        visitor.upload("second.jpg", PHOTO)
        visitor.sees("threshold 95%", "second.jpg")
        before = predictions_made(stack)
        visitor.go_to("Registry")
        visitor.sees("History")
        visitor.go_to("Try it")
        visitor.sees("threshold 95%", "second.jpg")
        assert predictions_made(stack) == before


def test_a_video_plays_with_its_timeline_and_key_frames(stack, tmp_path):
    clip = smoke_clip(tmp_path / "clip.mp4").read_bytes()
    with open_page(stack.dashboard) as visitor:
        page = visitor.page
        visitor.upload("clip.mp4", clip)
        visitor.sees("Smoke from 0:02.0", "Key frames", "Smoke area", "the threshold, 50%")
        player_is_at(visitor, 2)
        page.locator(".still").last.click()
        player_is_at(visitor, float(page.locator(".still").last.inner_text().removeprefix("0:")))
        page.get_by_role("button", name="Smoke from").click()
        player_is_at(visitor, 2)
        plot = page.locator("svg .role-frame path.background").first
        plot.click(position={"x": plot.bounding_box()["width"] / 5.9, "y": 30}, force=True)
        player_is_at(visitor, 1)
        page.evaluate("document.querySelector('video').play()")
        page.wait_for_function("document.querySelector('video').currentTime > 1.3")
        assert page.evaluate("document.querySelector('video').videoWidth") == 320
        results = json.loads(visitor.download("JSON"))["results"]
        assert [result["alarms"][0]["onset"] for result in results] == [2, 2]
        assert visitor.downloaded == "clip-mp4-smoke.json"

        visitor.upload("again.mp4", clip)
        expect(page.locator("video")).to_have_count(2, timeout=PATIENCE)
        visitor.sees("Table of verdicts")
        rows = csv.DictReader(visitor.download("Table of verdicts").decode().splitlines())
        alarms = "DCNFYOLO 0:02.0 to 0:05.9; BEPA-Net 0:02.0 to 0:05.9"
        assert [(row["file"], row["verdict"], row["alarms"]) for row in rows] == [
            (name, "Smoke from 0:02.0", alarms) for name in ("again.mp4", "clip.mp4")
        ]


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
        player_is_at(visitor, 1)


def test_the_links_lead_from_each_page_to_each_other_and_keep_the_model(stack):
    shown = {"Try it": "Is there smoke?", "Compare": "Version 1 · champion", "Registry": "History"}
    with open_page(f"{stack.dashboard}/registry") as visitor:
        visitor.page.get_by_text("BEPA-Net (masks)").click()
        visitor.page.wait_for_url("**model=bepanet*")
        for page in ("Compare", "Registry", "Try it", "Compare", "Try it", "Registry"):
            visitor.go_to(page)
            visitor.sees(shown[page])
            if page != "Try it":
                visitor.page.wait_for_url("**model=bepanet*")


@pytest.mark.parametrize("registry", ["stopped", "empty"])
def test_a_stopped_service_and_an_empty_registry_get_a_sentence(tmp_path, registry):
    nowhere = f"http://127.0.0.1:{free_ports(1)[0]}"
    uri = nowhere if registry == "stopped" else f"sqlite:///{tmp_path}/a.db"
    pages = {
        "stopped": {
            "compare": ["MLflow is not answering.", "Try again"],
            "registry": ["MLflow is not answering."],
        },
        "empty": {"compare": ["nothing to compare yet"], "registry": ["DCNFYOLO has no versions yet"]},
    }
    for_a_terminal = re.compile("plumeline |PLUMELINE_|MLFLOW_|http://")
    with (
        lone_dashboard(tmp_path, PLUMELINE_URL=nowhere, MLFLOW_TRACKING_URI=uri) as url,
        open_page(url) as visitor,
    ):
        visitor.upload("a.jpg", PHOTO)
        visitor.sees("could not be checked", "Plumeline is not answering.", "Try again")
        assert not for_a_terminal.search(visitor.text())
        for page, words in pages[registry].items():
            visitor.page.goto(f"{url}/{page}")
            visitor.sees(*words)
            assert not for_a_terminal.search(visitor.text())
