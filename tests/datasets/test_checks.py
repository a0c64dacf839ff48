import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support.datasets import picture, put, write_format, yolo
from support.media import saved
from typer.testing import CliRunner

from plumeline.cli.main import app
from plumeline.datasets import similarity
from plumeline.datasets.checks import check
from plumeline.datasets.loading import Source, load_dataset
from plumeline.datasets.splitting import split_for_training
from plumeline.lifecycle import evaluate


def split(root, **options):
    split_for_training(dataset := load_dataset(Source(root, **options)))
    return dataset


def scenes(count, frames=1):
    files = {}
    for scene in range(count):
        for frame in range(frames):
            files |= yolo(saved(picture(scene), quality=95 - 5 * frame), "all", f"{scene}-{frame}")
    return files


def run_check(*arguments):
    result = CliRunner().invoke(app, ["data", "check", *map(str, arguments), "--json"])
    return result.exit_code, json.loads(result.stdout)


def test_a_missing_validation_split_is_made_the_same_way_with_near_duplicates_together(tmp_path):
    first = split(put(tmp_path / "a", scenes(10, frames=3)))
    again = split(shutil.copytree(tmp_path / "a", tmp_path / "elsewhere"))
    train, val = (
        {sample.path.name.split("-")[0] for sample in first.splits[name]} for name in ("train", "val")
    )
    assert (len(train), len(val), train & val) == (8, 2, set())
    assert first.record(first.splits["val"]).fingerprint == again.record(again.splits["val"]).fingerprint
    assert "6 images were held out" in first.notes[0]


def test_one_scene_can_still_be_split_but_says_what_that_means(tmp_path):
    dataset = split(put(tmp_path, scenes(1, frames=5)))
    assert len(dataset.splits["val"]) == 1 and "too good" in dataset.notes[0]


def test_the_fingerprint_follows_the_labels(tmp_path):
    before = check(split(write_format(tmp_path, "YOLO boxes"))).fingerprint
    assert check(split(put(tmp_path, {"val/labels/a.txt": "0 0.5 0.5 0.2 0.2"}))).fingerprint != before


@pytest.mark.parametrize(("layout", "expected"), [("{n}.jpg", (9, 3)), ("{part}/{n}.jpg", (6, 6))])
def test_negatives_join_both_splits(tmp_path, layout, expected):
    put(tmp_path / "clear", {layout.format(n=n, part=["train", "val"][n % 2]): 10 + n for n in range(10)})
    dataset = split(write_format(tmp_path / "set", "masks"), negatives=tmp_path / "clear")
    assert (len(dataset.splits["train"]), len(dataset.splits["val"])) == expected
    assert check(dataset, "masks").fatal is None


def test_negatives_with_splits_do_not_stand_in_for_a_missing_validation_split(tmp_path):
    negatives = put(tmp_path / "clear", {"train/a.jpg": 50, "val/b.jpg": 51})
    assert check(split(put(tmp_path / "set", scenes(5)), negatives=negatives)).splits["val"].with_smoke == 1


@pytest.mark.parametrize("asked", ["test", "auto"])
def test_negatives_are_scored_with_a_test_split(tmp_path, asked):
    source = Source(
        put(tmp_path / "set", yolo(1, "train", "a") | yolo(2, "test", "b")),
        put(tmp_path / "clear", {"c.jpg": 3}),
    )
    assert [sample.path.stem for sample in evaluate.TestSet.read("dcnfyolo", source, asked).samples] == [
        "b",
        "c",
    ]


def test_leaks_and_broken_files_are_reported_without_failing(tmp_path):
    resized = saved(Image.fromarray(picture(1)).resize((200, 160)), quality=60)
    files = (
        yolo(1, "val", "copy") | yolo(resized, "val", "resized") | yolo(b"not a picture", "train", "broken")
    )
    status, report = run_check(
        put(write_format(tmp_path / "set", "YOLO boxes"), files), "--sheet", tmp_path / "sheet.png"
    )
    assert status == 0 and report["splits"]["val"]["objects"] == {"small": 0, "medium": 0, "large": 3}
    assert [(leak["val"], leak["identical"]) for leak in report["leaks"]] == [
        ("val/images/copy.jpg", True),
        ("val/images/resized.jpg", False),
    ]
    assert "broken.jpg" in report["problems"][0] and Image.open(tmp_path / "sheet.png").width > 1000


def test_the_check_fails_where_training_could_not_go_on(tmp_path):
    status, report = run_check(put(tmp_path, yolo(1, "train", "a", "0 40 32 40 32") | yolo(2, "val", "b")))
    assert status == 1 and "a.txt:1" in report["fatal"]


def test_boxes_cannot_train_the_segmenter(tmp_path):
    assert "needs masks or polygons" in check(split(write_format(tmp_path, "VOC boxes")), "masks").fatal


@given(st.lists(st.tuples(st.integers(0, 3), st.sets(st.integers(0, 63), max_size=5)), max_size=25))
def test_grouping_finds_every_close_pair_and_keeps_scenes_apart(variants):
    bases = np.random.default_rng(0).integers(0, 2**63, 4).tolist()
    looks = [bases[base] ^ sum(1 << bit for bit in bits) for base, bits in variants]
    rows = list(zip(looks, similarity.groups(looks, 6), variants, strict=True))
    for look, group, (base, _) in rows:
        assert all(other == group for theirs, other, _ in rows if (look ^ theirs).bit_count() <= 6)
        assert all(other != group for _, other, (scene, _) in rows if scene != base)
