"""The Compare page."""

import csv

import pytest
from playwright.sync_api import expect
from support.browser import PATIENCE, lone_dashboard, open_page
from support.media import smoke_clip, smoke_photo
from support.registering import at_threshold, copy_version, corrupt

MODEL = "dcnfyolo"


@pytest.fixture(scope="module")
def deaf(stack, tmp_path_factory):
    """A version that finds nothing."""
    return copy_version(stack.registry, MODEL, tmp_path_factory.mktemp("deaf"), at_threshold(0.9999))


@pytest.fixture(scope="module")
def broken(stack, tmp_path_factory):
    return copy_version(stack.registry, MODEL, tmp_path_factory.mktemp("broken"), corrupt)


def fits(visitor, selector):
    return visitor.page.locator(selector).first.evaluate("it => it.scrollWidth <= it.clientWidth")


def test_an_upload_outlasts_other_views_other_versions_and_a_training(stack, deaf, tmp_path):
    with open_page(f"{stack.dashboard}/compare") as visitor:
        visitor.sees("Version 1 · champion", "Version 2 · challenger")
        visitor.upload("clip.mp4", smoke_clip(tmp_path / "clip.mp4").read_bytes())
        visitor.sees("Version 1 and Version 2 alarmed together", "In none of the 36 frames", "ms a frame")

        trained = copy_version(stack.registry, MODEL, tmp_path / "trained")
        stack.registry.set_alias(MODEL, "challenger", trained)
        visitor.page.get_by_text("Recorded evaluations").click()
        visitor.sees("Version 2 fixes", "95% interval", "image_size")
        visitor.misses("Version 2 · challenger")
        visitor.page.go_back()
        visitor.sees("Version 1 and Version 2 alarmed together")

        visitor.choose("Versions", f"Version {deaf}")
        visitor.page.keyboard.press("Escape")
        visitor.sees(f"Version {deaf} never alarmed", f"Version {deaf} · no smoke", "level lines")
        assert "alarmed first" not in visitor.text()
        visitor.page.go_back()
        visitor.sees("In none of the 36 frames")
        visitor.go_to("Try it")
        visitor.sees("Smoke from 0:02.0")
        visitor.go_to("Compare")
        visitor.sees("Version 1 and Version 2 alarmed together")


def test_a_link_shows_what_it_named_or_says_that_it_is_gone(stack, synthetic):
    with open_page(f"{stack.dashboard}/compare?model=bepanet&bepanet=4,6") as visitor:
        visitor.sees("does not have: BEPA-Net version 4 and BEPA-Net version 6")
        assert "Version 1" not in visitor.text()
        visitor.page.goto(f"{stack.dashboard}/compare?model=nothing")
        visitor.sees("no such model")

        name = stack.registry.versions("bepanet")[0].spec.validated_on.name
        visitor.page.goto(f"{stack.dashboard}/compare?model=bepanet&on=recorded")
        visitor.sees(f"Dataset {name} (", "mIoU per image", "is a starter", "the gravest first")
        copied = visitor.page.url
        stack.run("compare", "bepanet", 1, 2, "--data", synthetic)
        visitor.another(copied).sees(f"Dataset {name} (")
        visitor.page.reload()
        visitor.choose("Dataset", "synthetic")
        visitor.sees("Dataset synthetic (")


def test_one_broken_version_does_not_hide_the_others(stack, broken):
    with open_page(f"{stack.dashboard}/compare?versions=1,{broken},2") as visitor:
        visitor.upload("photo.jpg", smoke_photo())
        visitor.sees(f"version {broken} could not check it", "Version 2 · smoke", "Where they disagree")
        visitor.page.get_by_text("Recorded evaluations").click()
        visitor.sees(f"Version {broken} is left out", "AP50", "Version 2 fixes")


def test_every_mistake_can_be_browsed_after_signing_in(stack, synthetic, deaf, tmp_path):
    stack.run("data", "pin", MODEL, synthetic, "--name", "towers", "--split", "all")
    twin = copy_version(stack.registry, MODEL, tmp_path / "twin")
    services = {"PLUMELINE_URL": stack.url, "MLFLOW_TRACKING_URI": stack.mlflow}
    with (
        lone_dashboard(tmp_path, PLUMELINE_ADMIN_SECRET="secret", **services) as url,
        open_page(f"{url}/compare?on=recorded&versions=1,{deaf},2,{twin}", width=1366) as visitor,
    ):
        visitor.choose("Dataset", "towers")
        visitor.sees("There are no results for", "Sign in to evaluate versions")
        visitor.sign_in("night shift", "secret")
        visitor.click("Evaluate now")
        visitor.misses("There are no results for")
        visitor.sees(f"Version {deaf} fixes", "Labels are blue", "1 to 8 of 29")
        assert fits(visitor, ".table.figures")
        pictures = visitor.page.locator("[data-testid=stImage] img")
        expect(pictures).to_have_count(8 * 5, timeout=PATIENCE)

        stranger = visitor.another(visitor.page.url, viewport={"width": 390, "height": 800})
        stranger.sees("29 images got a wrong verdict", "Sign in to see the pictures")
        assert ".jpg" not in stranger.text() and stranger.page.get_by_test_id("stImage").count() == 0
        assert fits(stranger, ".table.figures") and fits(stranger, "[data-testid=stMain]")

        visitor.page.get_by_role("button", name="Page 4").click()
        visitor.sees("25 to 29 of 29")
        expect(pictures).to_have_count(5 * 5, timeout=PATIENCE)
        visitor.choose("Folder", "val/images")
        visitor.sees("1 to ")
        rows = list(csv.DictReader(visitor.download("List").decode().splitlines()))
        assert 0 < len(rows) < 29 and all(row["image"].startswith("val/images/") for row in rows)
        assert {row[f"Version {deaf} result"] for row in rows} <= {"Missed smoke", "No verdict"}
        visitor.choose("Kind", "False alarm")
        visitor.sees("No mistake is of this kind")
