"""An image is not smoke-free while something that was not read may say otherwise."""

import io
import json
import zipfile

import numpy as np
import pytest
from support.datasets import MASK, RECTANGLE, YOLO_BOX, coco, cvat, labelme, put, studio, voc, yolo
from support.media import saved

from plumeline.datasets.checks import check
from plumeline.datasets.loading import Source, load_dataset
from plumeline.datasets.splitting import split_for_training


def load(root, files, smoke_class=None):
    return load_dataset(Source(put(root, files), smoke_class=smoke_class))


def used(dataset):
    return {sample.path.stem: sample.has_smoke for sample in dataset.samples}


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize(("split", "kept"), [("train", {}), ("val", {"b": False})])
@pytest.mark.parametrize("length", [5, -20])
def test_a_broken_export_puts_the_clear_images_of_its_split_in_doubt(tmp_path, split, kept, length):
    files = coco(1, "train", "a") | coco(2, "train", "b")
    whole = json.dumps(files["annotations/b_train2017.json"])
    files["annotations/b_train2017.json"]["annotations"] = []
    dataset = load(tmp_path, files | {f"annotations/more_{split}.json": whole[:length]})
    assert used(dataset) == {"a": True} | kept


@pytest.mark.parametrize(
    ("name", "content", "kept"),
    [
        ("more.zip", zipped({"b.txt": f"0 {YOLO_BOX}"}), "c"),
        ("more.zip", zipped({"export.json": "{}"}), ""),
        ("more.7z", b"7z", ""),
        ("copy.zip", zipped({"labels/a.txt": f"0 {YOLO_BOX}"}), "bc"),
    ],
    ids=["a label", "an export", "cannot be listed", "already unpacked"],
)
def test_an_archive_may_hold_the_missing_labels(tmp_path, name, content, kept):
    files = yolo(1, "train", "a") | {"train/images/b.jpg": 2, "train/images/c.jpg": 3}
    dataset = load(tmp_path, files | {f"train/labels/{name}": content})
    assert used(dataset) == {"a": True} | dict.fromkeys(kept, False)


@pytest.mark.parametrize(("white", "faint"), [(255, MASK), (255, 1 - MASK), (1, 0 * MASK)])
def test_a_jpeg_that_may_hold_class_numbers_is_no_empty_mask(tmp_path, white, faint):
    files = {"images/a.jpg": 1, "masks/a.png": saved(MASK * np.uint8(white), "PNG")}
    dataset = load(tmp_path, files | {"images/b.jpg": 2, "masks/b.jpg": saved(faint)})
    assert used(dataset) == {"a": True} and "save the masks as PNG" in dataset.problems[0].message


def in_cvat(seed, split, name, text):
    attribute = f'<attribute name="type">{text}</attribute>'
    return cvat(seed, split, name, f'<box label="thing" xtl="2" ytl="1" xbr="9" ybr="8">{attribute}</box>')


def in_coco(seed, split, name, text):
    files = coco(seed, split, name)
    content = files[f"annotations/{name}_{split}2017.json"]
    content["categories"][0]["name"] = "thing"
    content["annotations"][0]["attributes"] = {text: True, "smoke_behind": False}
    return files


def in_voc(seed, split, name, text):
    files = voc(seed, split, name)
    attributes = f"<attributes><attribute><name>type</name><value>{text}</value></attribute></attributes>"
    key = f"{split}/Annotations/{name}.xml"
    return files | {key: files[key].replace("<name>smoke</name>", f"<name>thing</name>{attributes}")}


def in_labelme(seed, split, name, text):
    return labelme(seed, split, name, label="thing", flags={text: True})


def in_taxonomy(seed, split, name, text):
    return studio(seed, split, name, {"taxonomy": [["Seen", text]]})


def in_region(seed, split, name, text):
    return studio(seed, split, name, RECTANGLE | {"rectanglelabels": ["thing"], "choices": [text]})


@pytest.mark.parametrize(
    ("plain", "described"),
    [
        (cvat, in_cvat),
        (coco, in_coco),
        (voc, in_voc),
        (labelme, in_labelme),
        (studio, in_taxonomy),
        (studio, in_region),
    ],
)
def test_smoke_that_only_an_attribute_names_is_a_problem(tmp_path, plain, described):
    files = plain(1, "train", "a") | described(2, "val", "b", "smoke") | described(3, "test", "c", "cloud")
    dataset = load(tmp_path, files)
    assert used(dataset) == {"a": True, "c": False} and "smoke" in dataset.problems[0].message


def test_the_remarks_on_one_image_of_class_1_say_nothing_untrue(tmp_path):
    files = yolo(1, "x", "a", f"1 {YOLO_BOX}") | {"classes.txt": "smoke"}
    split_for_training(dataset := load(tmp_path, files, "1"))
    remarks = " ".join(check(dataset).remarks())
    assert "as smoke: 1." in remarks and "Too few" in remarks
    assert "Ignored" not in remarks and "were held out" not in remarks
