"""What goes in equals what is used plus what is listed."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.datasets import (
    BOX,
    MASK,
    RECTANGLE,
    YOLO_BOX,
    coco,
    labelme,
    masks,
    put,
    studio_task,
    voc,
    yolo,
)
from support.media import saved

from plumeline.core.errors import InvalidDataset
from plumeline.datasets.checks import check
from plumeline.datasets.loading import Source, load_dataset

ROW = f"0 {YOLO_BOX}"
VOC = voc(1, "x", "a")["x/Annotations/a.xml"]
LABELME = labelme(1, "x", "a")["x/a.json"] | {"imagePath": ""}
MASK_FILE = saved(MASK * 255, "PNG")
BLANK_FILE = saved(MASK * 0, "PNG")


def load(root, task=None):
    return load_dataset(Source(root), task)


def labels_in(dataset):
    return {sample.name: sample.boxes.round().tolist() for sample in dataset.samples}


def each_in_a_file(folder, suffix, **contents):
    return lambda labels: {f"{folder}/{name}{suffix}": contents[kind] for name, kind in labels.items()}


def in_coco(labels):
    boxes = {"smoke": [20, 16, 40, 32], "broken": [20, 16]}
    content = {
        "images": [{"id": name, "file_name": f"{name}.jpg"} for name in labels],
        "categories": [{"id": 1, "name": "smoke"}],
        "annotations": [
            {"id": name, "image_id": name, "category_id": 1, "bbox": boxes[kind]}
            for name, kind in labels.items()
            if kind in boxes
        ],
    }
    return {"labels.json": content}


def in_cvat(labels):
    drawn = {
        "smoke": '<box label="smoke" xtl="20" ytl="16" xbr="60" ybr="48"/>',
        "broken": "<box/>",
        "clear": "",
    }
    images = (f'<image id="{name}" name="{name}.jpg">{drawn[kind]}</image>' for name, kind in labels.items())
    return {"annotations.xml": f"<annotations>{''.join(images)}</annotations>"}


def in_label_studio(labels):
    values = {"smoke": [RECTANGLE], "broken": [RECTANGLE | {"x": None}], "clear": []}
    tasks = [
        studio_task(name, *values[kind]) | {"id": name, "data": {"image": f"s3://bucket/{name}.jpg"}}
        for name, kind in labels.items()
    ]
    return {"project.json": tasks}


WRITERS = {
    "YOLO": each_in_a_file("labels", ".txt", smoke=ROW, clear="", broken="0 40 32"),
    "Pascal VOC": each_in_a_file("Annotations", ".xml", smoke=VOC, clear="<annotation/>", broken=VOC[:60]),
    "LabelMe": each_in_a_file(
        "images", ".json", smoke=LABELME, clear={"shapes": []}, broken={"shapes": [{}]}
    ),
    "masks": each_in_a_file("masks", ".png", smoke=MASK_FILE, clear=BLANK_FILE, broken=MASK_FILE[:50]),
    "COCO": in_coco,
    "CVAT": in_cvat,
    "Label Studio": in_label_studio,
}
FATES = ["smoke", "clear", "broken", "no label", "no image", "broken image", "renamed", "renamed wholly"]
NAMES = [f"{camera}/{stem}" for camera in ("cam1", "cam2") for stem in ("0001", "0002", "my pic")]


@pytest.mark.parametrize("form", WRITERS)
@settings(max_examples=40)
@given(fates=st.dictionaries(st.sampled_from(NAMES), st.sampled_from(FATES)))
def test_what_goes_in_is_used_or_listed(tmp_path_factory, form, fates):
    fates = fates | {"cam1/first": "smoke"}
    files, labels = {"README.md": "Read me"}, {}
    for number, (name, fate) in enumerate(fates.items()):
        if fate != "no image":
            files[f"images/{name}.jpg"] = b"not a picture" if fate == "broken image" else number
        written = {"renamed": f"{name} copy", "renamed wholly": f"{name[:5]}other{number}"}.get(fate, name)
        if fate != "no label":
            labels[written] = fate if fate in ("clear", "broken") else "smoke"
    dataset = load(put(tmp_path_factory.mktemp("set"), files | WRITERS[form](labels)))
    report = check(dataset)
    used = labels_in(dataset)
    listed = [name for names in report.unused.values() for name in names]

    assert report.format == form and "README.md" in listed
    assert sorted([*used, *(set(listed) & set(files))]) == sorted(files)
    for name, fate in fates.items():
        right = {"smoke": [[BOX]], "clear": [[]], "no label": [[], None]}.get(fate, [None])
        if fate == "no label" and set(fates.values()) <= {"smoke", "clear", "no label"}:
            right = [None] if form in ("COCO", "CVAT", "Label Studio") else [[]]
        assert used.get(f"images/{name}.jpg") in right
    for name in labels:
        is_listed = any(re.search(rf"{name}[.,:]", problem) for problem in report.problems)
        assert is_listed != (f"images/{name}.jpg" in used)


def test_the_images_that_a_stray_label_could_belong_to_are_left_out(tmp_path):
    files = (
        yolo(1, "train", "a") | yolo(2, "val", "b") | {"train/images/clear.jpg": 3, "val/images/c#1.jpg": 4}
    )
    dataset = load(put(tmp_path, files | {"val/labels/c_1.txt": ROW, "val/images/d.jpg": 5}))
    assert "c_1.txt" in dataset.problems[0].where and "val/images/c#1.jpg" in dataset.problems[0].message
    assert [name for name, boxes in labels_in(dataset).items() if not boxes] == [
        "train/images/clear.jpg",
        "val/images/d.jpg",
    ]
    dataset = load(put(tmp_path, {"val/labels/a.txt": ROW}))
    assert [name for name, boxes in labels_in(dataset).items() if not boxes] == ["train/images/clear.jpg"]


@pytest.mark.parametrize(
    "unread",
    [
        {"x/labels/b.jpg.txt": ROW},
        {"x/labels/b.jpg.txt": ROW, "x/labels/b.txt": ""},
        {"x/Annotations/b.xml": VOC},
        {"x/Annotations/b.xml": VOC, "x/labels/b.txt": ""},
        {"x/masks/b.png": MASK_FILE},
        {"x/masks/b.png": MASK_FILE, "x/labels/b.txt": ""},
        {"x/SegmentationObject/b.png": MASK_FILE},
        {"x/images/b.json": {"regions": [1]}},
        {"x/images/b.npy": b"numbers"},
        {"boxes.csv": "filename,class\nb.jpg,smoke\n"},
        {"cut.json": '{"images": [{"id'},
    ],
    ids=lambda files: " ".join(files),
)
def test_an_image_is_not_smoke_free_beside_what_could_be_its_label(tmp_path, unread):
    files = yolo(1, "x", "a") | yolo(2, "x", "c") | {"x/images/b.jpg": 3} | unread
    dataset = load(put(tmp_path, files), "boxes")
    assert list(labels_in(dataset)) == ["x/images/a.jpg", "x/images/c.jpg"]
    assert next(iter(unread)) in str(dataset.problems[0]) and tmp_path / "x/images/b.jpg" in dataset.unused


def test_a_blank_mask_casts_no_doubt_but_one_that_boxes_contradict_is_a_problem(tmp_path):
    put(tmp_path, yolo(1, "x", "a") | masks(1, "x", "a") | masks(2, "x", "b", BLANK_FILE))
    assert labels_in(load(tmp_path, "boxes")) == {"x/images/a.jpg": [BOX], "x/images/b.jpg": []}
    dataset = load(put(tmp_path, {"x/Annotations/b.xml": VOC}), "masks")
    assert list(labels_in(dataset)) == ["x/images/a.jpg"] and "b.xml does" in dataset.problems[0].message


def test_a_mask_whose_image_is_missing_is_no_smoke_free_photo(tmp_path):
    dataset = load(put(tmp_path, {"a.jpg": 1, "a_mask.png": MASK_FILE, "b_mask.png": MASK_FILE}))
    assert list(labels_in(dataset)) == ["a.jpg"] and "b_mask.png" in dataset.problems[0].where


def test_images_outside_the_declared_splits_are_listed(tmp_path):
    files = yolo(1, "train", "a") | yolo(2, "more", "b") | {"data.yaml": "train: train/images"}
    assert list(check(load(put(tmp_path, files))).unused.values()) == [
        ["more/images/b.jpg", "more/labels/b.txt"]
    ]


def test_files_that_are_named_after_tasks_pair_with_those_folders(tmp_path):
    files = {"images/task_a/f.jpg": 1, "images/task_b/f.jpg": 2}
    for task, kind in (("a", "smoke"), ("b", "clear")):
        files[f"annotations/instances_task_{task}.json"] = in_coco({"f": kind})["labels.json"]
    files["annotations/captions_task_a.json"] = in_coco({"f": "clear"})["labels.json"]
    assert labels_in(load(put(tmp_path, files))) == {"images/task_a/f.jpg": [BOX], "images/task_b/f.jpg": []}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"one/f.jpg": 2, "two/f.jpg": 3} | in_coco({"a": "smoke", "f": "smoke"}),
            "2 images are called f.jpg",
        ),
        (
            {"f.jpg": 2} | in_coco({"a": "smoke", "one/f": "smoke", "two/f": "clear"}),
            "one/f.jpg was not found",
        ),
        (
            {"one/day/f.jpg": 2, "two/g.jpg": 3} | in_coco({"one/a": "smoke", "two/day/f": "smoke"}),
            "day/f.jpg was not",
        ),
        ({"one/f.jpg": 2} | in_coco({"one/a": "smoke", "two/f": "smoke"}), "two/f.jpg was not found"),
        ({"one/a.txt": ROW, "one/f.jpg": 2, "one/f.png": 3, "one/f.txt": ROW}, "2 images are called f"),
        ({"one/a.txt": ROW, "one/f.jpg": 2, "runs/predict/labels/f.txt": ROW}, "no image of this name"),
    ],
)
def test_a_base_name_alone_does_not_pair_where_it_is_ambiguous(tmp_path, files, message):
    dataset = load(put(tmp_path, {"one/a.jpg": 1} | files))
    assert labels_in(dataset) == {"one/a.jpg": [BOX]} and message in str(dataset.problems[0])


def test_an_image_that_two_splits_label_differently_is_left_out(tmp_path):
    files = coco(1, "train", "a") | {"b.jpg": 2}
    for split, kind in (("train", "smoke"), ("val", "clear")):
        files[f"{split}.json"] = in_coco({"b": kind})["labels.json"]
    dataset = load(put(tmp_path, files))
    assert list(labels_in(dataset)) == ["train/a.jpg"] and "differently" in dataset.problems[0].message


def test_split_lists_tell_namesakes_apart_by_their_folders(tmp_path):
    put(tmp_path, yolo(1, "cam1", "a") | yolo(2, "cam2", "a") | {"val.txt": "cam2\\images\\a.jpg\ngone.jpg"})
    dataset = load(tmp_path)
    assert [sample.name for sample in dataset.splits["val"]] == ["cam2/images/a.jpg"]
    assert "gone.jpg" in dataset.notes[0]
    with pytest.raises(InvalidDataset, match=r"val\.txt:1: 2 images are called a"):
        load(put(tmp_path, {"val.txt": "a"}))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"labels/other.txt": ROW}, "1 YOLO label files match no image name"),
        ({"labels/20240101-a.txt": ROW}, "1 YOLO label files match no image name"),
        ({"masks/other.png": MASK_FILE}, "1 mask files match no image name"),
        ({"task-1-annotation-1-by-1-tag-smoke-0.png": MASK_FILE}, "Label Studio's brush export"),
        ({"SegmentationObject/a.png": MASK_FILE}, "instance masks"),
        ({"masks/fire/a.png": BLANK_FILE, "masks/smoke/a.png": MASK_FILE}, "different masks for a.jpg"),
        ({"export.zip": b"PK"}, r"holds export\.zip"),
        ({"via.json": {"a.jpg": {}}}, r"via\.json is in no known format"),
    ],
)
def test_a_dataset_that_cannot_be_read_names_the_cause(tmp_path, files, message):
    with pytest.raises(InvalidDataset, match=message):
        load(put(tmp_path, {"images/a.jpg": 1} | files))
