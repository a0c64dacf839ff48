"""Honest mistakes that would put a worse model in production, through the command line and the dashboard."""

import shutil

import pytest
from safetensors.numpy import load_file, save_file
from support.browser import open_page
from support.footage import write_footage
from support.graphs import saved_detector
from support.photographs import write_photographs
from support.registering import at_threshold, copy_version, register

from plumeline.datasets.synthetic import write_dataset
from plumeline.lifecycle.importing import read_detector
from plumeline.lifecycle.starters import register_starters
from plumeline.registry.runs import Run
from plumeline.schema.spec import RESULTS, WEIGHTS, Spec

MODEL = "dcnfyolo"


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data") / "ridge"
    write_photographs(folder, range(4), True, "train")
    write_photographs(folder, range(100, 140), True)
    return write_photographs(folder, range(200, 241), False)


def refusal(stack, version, *arguments):
    return stack.run("promote", MODEL, version, *arguments, status=1).stdout


def other_network(folder, name=None):
    """What passes for a network of its own, with no results yet."""
    save_file(load_file(folder / WEIGHTS), folder / WEIGHTS, {"name": name or str(folder)})
    (folder / RESULTS).unlink()
    Spec.read(folder).model_copy(update={"validated_on": None}).seal(folder)


@pytest.mark.parametrize("model", ["dcnfyolo", "bepanet"])
def test_the_quickstarts_promotion_passes_on_real_evidence(stack, model):
    promoted = stack.json("promote", model, "challenger")
    assert promoted["passed"] and promoted["live"] and not promoted["comparison"]["dataset"].get("generated")
    assert stack.json("rollback", model)["version"] == 1


def test_negatives_that_show_smoke_are_named_and_do_not_blind_a_version(stack, photos, tmp_path):
    data = shutil.copytree(photos, tmp_path / "careless")
    write_photographs(data, range(300, 304), True, labelled=False)
    printed = stack.run("train", MODEL, "--data", data, "--from", 1, "--epochs", 0, "-P", "int8=false").stdout
    assert "score like smoke" in printed and printed.count("images/frame30") >= 3
    assert stack.registry.versions(MODEL)[0].spec.preferred.metrics["image_recall"] > 0.8


def test_a_blind_threshold_is_refused_on_the_champions_results_even_with_no_data_in_common(stack, tmp_path):
    def change(folder):
        Spec.read(folder).model_copy(update={"validated_on": None}).seal(folder)
        at_threshold(0.9999)(folder)

    assert "Refused: Smoke images found goes" in refusal(
        stack, copy_version(stack.registry, MODEL, tmp_path, change)
    )


def test_registering_a_refused_version_again_loses_no_evidence(stack, photos, tmp_path):
    def dull(folder):
        other_network(folder, "dull")
        at_threshold(0.9999)(folder)

    first, again = (copy_version(stack.registry, MODEL, tmp_path / name, dull) for name in "ab")
    stack.run("compare", MODEL, 1, first, "--data", photos)
    assert "to 0.000 on ridge" in refusal(stack, again)
    assert "needs --reason" in stack.run("promote", MODEL, again, "--margin", 1, status=2).stderr


def test_generated_pictures_cannot_vouch(stack, tmp_path):
    list(write_dataset(data := tmp_path / "made-up", 130, 160, seed=1))
    version = copy_version(stack.registry, MODEL, tmp_path / "version", other_network)
    for arguments in (["--data", data, "--split", "all"], []):
        report = refusal(stack, version, *arguments)
        assert "are generated, so they cannot vouch" in report and "nothing vouches" in report


def test_every_promotion_must_pass_each_pinned_set(stack, photos, tmp_path):
    def forgetful(folder):
        other_network(folder)
        at_threshold(0.9999)(folder)

    data = shutil.copytree(photos, tmp_path / "towers")
    write_photographs(data, range(500, 502), True)
    assert "Version 1 on the pinned set towers: AP50" in stack.run("data", "pin", MODEL, data).stdout
    assert "already pinned as towers" in stack.run("data", "pin", MODEL, data, "--name", "b", status=2).stderr
    shutil.rmtree(data)

    trained = stack.run("train", MODEL, "--data", photos, "--from", 1, "--epochs", 0, "-P", "int8=false")
    [newest] = stack.json("models", MODEL)["models"][0]["versions"][:1]
    assert f"Version {newest['number']} on the pinned set towers" in trained.stdout
    listed = stack.run("models", MODEL).stdout
    assert "AP50 on towers" in listed and "Pinned for the gate: towers (83 images)" in listed

    worse = copy_version(stack.registry, MODEL, tmp_path / "worse", forgetful)
    with open_page(f"{stack.dashboard}/registry?candidate={worse}") as visitor:
        visitor.click("Promote")
        visitor.sees("The gate refuses", f"version {worse} would replace version 1", "to 0.000 on towers")
    assert "to 0.000 on towers" in refusal(stack, worse)

    same = copy_version(stack.registry, MODEL, tmp_path / "same", other_network)
    report = stack.run("promote", MODEL, same).stdout
    assert (
        "Compared on the pinned set towers" in report and "Unchecked: version 1 was also measured" in report
    )
    stack.run("rollback", MODEL)
    stack.run("data", "unpin", MODEL, "towers")
    assert "It has none" in stack.run("data", "unpin", MODEL, "towers", status=2).stderr
    assert not list((stack.home / "artifacts").rglob("samples.zip"))


def test_newer_starters_are_registered_once_and_move_no_alias(stack):
    registry, before = stack.registry, stack.registry.state("bepanet").aliases
    for version in registry.versions("bepanet"):
        registry.client.set_model_version_tag("bepanet", version.number, "plumeline.starter", "0-older")
    registry.client.delete_registered_model_tag("bepanet", "plumeline.starters")
    assert register_starters(registry) == ["bepanet"]
    assert [version.number for version in registry.versions("bepanet")] == [4, 3, 2, 1]
    registry.client.delete_model_version("bepanet", "4")
    assert register_starters(registry) == [] and registry.state("bepanet").aliases == before


@pytest.fixture(scope="module")
def yolo(stack, tmp_path_factory):
    """Imported detectors of red boxes. Version 1 is the champion, 2 is deaf, and 3 is as good as 1."""
    for score in (0.85, 0.001, 0.9):
        file = saved_detector(tmp_path_factory.mktemp("graph") / "best.onnx", candidates=[(0, [0, score])])
        read_detector(file, None).write("yolo", folder := tmp_path_factory.mktemp("version"))
        register(stack.registry, "yolo", folder)
    stack.registry.set_alias("yolo", "champion", 1)
    return "yolo"


def test_footage_is_replayed_pinned_judged_and_shown(stack, yolo, tmp_path):
    footage = write_footage(
        tmp_path / "towers", {"<b>fire,ridge,60,300": "...nn######", "clear.mp4,tower,60,": "......"}
    )
    keen, deaf, other = stack.json("replay", yolo, "champion", 2, "bepanet/1", "--footage", footage)[
        "versions"
    ]
    assert [one["overall"]["found"] for one in (keen, deaf)] == [1, 0] and other["model"] == "bepanet"
    fire, clear = keen["recordings"]
    assert fire["alarms"][0]["onset"] == 300 and (clear["path"], clear["alarms"]) == ("clear.mp4", [])
    run = Run(stack.registry, keen["run_id"])
    assert run.curve("found") == {0: 1} and run.read("replay/trade_off.png").startswith(b"\x89PNG")

    assert (
        "on the pinned footage towers: Fires found 1 of 1" in stack.run("data", "pin", yolo, footage).stdout
    )
    shutil.rmtree(footage)
    with open_page(f"{stack.dashboard}/compare?model=yolo&on=footage&versions=1,2,3") as visitor:
        visitor.sees(
            "There is no replay of towers", "<b>fire: 2 of 11 frames were not seen", "0 of 1", "missed"
        )
        visitor.click("Replay now")
        visitor.misses("There is no replay")
        visitor.sees("The interval is wide", "Minutes from the first smoke", "False alarms a camera-day")

    refusal = stack.run("promote", yolo, 2, status=1).stdout
    assert "Refused: The champion finds 1 fire in the pinned footage towers" in refusal
    assert "of which the candidate misses 1:" in refusal
    [archive] = (stack.home / "artifacts").rglob("samples.zip")
    archive.write_bytes(b"damaged")
    assert "towers is damaged in MLflow" in stack.run("promote", yolo, 3, status=2).stderr
    stack.run("data", "unpin", yolo, "towers")


def test_smoke_free_photos_alone_can_be_evaluated(stack, yolo, tmp_path):
    photos = write_photographs(tmp_path / "clear", range(20), False) / "val/images"
    assert "no labels that can be read" in stack.run("evaluate", yolo, 1, "--data", photos, status=2).stderr
    metrics = stack.json("evaluate", yolo, 1, "--negatives", photos)["metrics"]
    assert metrics["false_alarm_rate"] is not None and metrics["ap50"] is metrics["image_recall"] is None
