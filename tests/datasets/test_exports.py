"""What each labelling tool writes beside plain boxes and polygons."""

import numpy as np
import pytest
from support.datasets import (
    BOX,
    RECTANGLE,
    YOLO_BOX,
    coco,
    cvat,
    labelme,
    put,
    studio,
    studio_task,
    voc,
    yolo,
)

from plumeline.core.errors import InvalidDataset
from plumeline.datasets.loading import Source, load_dataset

COCO_FILE = "annotations/a_x2017.json"
TURNED = [24, 12, 56, 52]


def load(root, files, smoke_class=None):
    return load_dataset(Source(put(root, files), smoke_class=smoke_class))


def boxes_in(dataset):
    return [sample.boxes.round(1).tolist() for sample in dataset.samples]


def turned_coco():
    files = coco(1, "x", "a")
    files[COCO_FILE]["annotations"][0]["attributes"] = {"rotation": 90.0}
    return files


def turned_voc():
    attributes = "<attributes><attribute><name>rotation</name><value>90</value></attribute></attributes>"
    files = voc(1, "x", "a")
    files["x/Annotations/a.xml"] = files["x/Annotations/a.xml"].replace("</object>", f"{attributes}</object>")
    return files


ELLIPSE = {"x": 40, "y": 40, "radiusX": 20, "radiusY": 20, "rotation": 90, "ellipselabels": ["smoke"]}
ROTATED = {
    "COCO": turned_coco(),
    "VOC": turned_voc(),
    "CVAT box": cvat(1, "x", "a", '<box label="smoke" xtl="20" ytl="16" xbr="60" ybr="48" rotation="90"/>'),
    "CVAT ellipse": cvat(
        1, "x", "a", '<ellipse label="smoke" cx="40" cy="32" rx="20" ry="16" rotation="90"/>'
    ),
    "Label Studio box": studio(1, "x", "a", RECTANGLE | {"x": 56, "y": 15, "rotation": 90}),
    "Label Studio ellipse": studio(1, "x", "a", ELLIPSE),
}


@pytest.mark.parametrize("form", ROTATED)
def test_a_rotated_shape_gives_its_upright_box(tmp_path, form):
    assert boxes_in(load(tmp_path, ROTATED[form])) == [[TURNED]]


def test_cvats_tracks_label_numbered_frames(tmp_path):
    box = '<box frame="{}" outside="{}" xtl="20" ytl="16" xbr="60" ybr="48"/>'
    text = f'<annotations><track label="smoke">{box.format(1, 0)}{box.format(2, 1)}</track></annotations>'
    files = {f"images/frame_{frame:06d}.PNG": frame for frame in range(3)} | {"annotations.xml": text}
    assert boxes_in(load(tmp_path, files)) == [[], [BOX], []]


def test_cvats_subsets_are_splits_and_its_file_can_be_the_path(tmp_path):
    box = '<box label="smoke" xtl="20" ytl="16" xbr="60" ybr="48"/>'
    images = f'<image name="a.jpg" subset="Train"/><image name="a.jpg" subset="Validation">{box}</image>'
    files = {"images/Train/a.jpg": 1, "images/Validation/a.jpg": 2}
    put(tmp_path, files | {"annotations.xml": f"<annotations>{images}</annotations>"})
    splits = load_dataset(Source(tmp_path / "annotations.xml")).splits
    assert [[sample.has_smoke for sample in splits[name]] for name in ("train", "val")] == [[False], [True]]


SIZE = {"original_width": 100, "original_height": 80}
OUTLINE = {key: RECTANGLE[key] for key in ("x", "y", "width", "height")}
[SMOKY] = studio_task("a", RECTANGLE)["annotations"]
MODELS = {
    "a local file": {"data": {"img": "/data/local-files/?d=photos%5Ca%20b.jpg"}, "annotations": [SMOKY]},
    "a signed URL": {"data": {"image": "https://example.org/a%20b.jpg?key=1"}, "annotations": [SMOKY]},
    "JSON-MIN": {"image": "/data/upload/1/0f6142fb-a b.jpg", "annotation_id": 1, "box": [RECTANGLE | SIZE]},
    "a ground truth": studio_task("a b") | {"annotations": [{"result": []}, SMOKY | {"ground_truth": True}]},
    "a choice too": studio_task("a b", RECTANGLE, {"choices": ["Thick smoke"]}),
    "a class apart from its outline": studio_task("a b")
    | {
        "annotations": [
            {"result": [{"id": "r", "value": OUTLINE}, {"id": "r", "value": OUTLINE | {"labels": ["smoke"]}}]}
        ]
    },
}


@pytest.mark.parametrize("kind", MODELS)
def test_label_studios_tasks_as_projects_differ(tmp_path, kind):
    dataset = load(tmp_path, {"a b.jpg": 1, "project.json": [MODELS[kind]]})
    assert dataset.problems == [] and boxes_in(dataset) == [[BOX]]


def with_annotations(*annotations):
    return {"a.jpg": 1, "project.json": [studio_task("a") | {"annotations": list(annotations)}]}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (with_annotations(), "never annotated"),
        (with_annotations({"result": [], "was_cancelled": True}), "skipped"),
        (with_annotations({"result": []}, SMOKY), "mark one as ground truth"),
        (studio(1, "x", "a", {"choices": ["Smoke"]}), "tagged as Smoke"),
        (studio(1, "x", "a", {"rle": [0, 0, 125, 0, 57], "brushlabels": ["smoke"]}), "cut short"),
        (cvat(1, "x", "a", '<tag label="smoke"/>'), "tagged as smoke"),
        (cvat(1, "x", "a", '<polyline label="smoke" points="1,1;9,9"/>'), "neither a box nor an outline"),
        (labelme(1, "x", "a") | {"x/a.json": {"shapes": [], "flags": {"smoke": True}}}, "tagged as smoke"),
        (yolo(1, "x", "a", "0 0.2 0.2 0.6 0.2 0.6 0.6 0.9"), "extra column, 0.9"),
        (yolo(1, "x", "a", f"0 0.2 0.2 0.6 0.2 0.6 0.6\n0 {YOLO_BOX} 0.9 1"), "may be a triangle"),
        *(
            ({"a.jpg": 1, "a.xml": f"{head}<annotation>烟</annotation>".encode("gb2312")}, "save it as UTF-8")
            for head in ("", '<?xml version="1.0" encoding="gb2312"?>')
        ),
    ],
)
def test_smoke_that_cannot_be_placed_is_a_problem_and_no_negative(tmp_path, files, message):
    dataset = load(tmp_path, files)
    assert dataset.samples == [] and message in dataset.problems[0].message


@pytest.mark.parametrize("parent", [{"id": 0}, {"id": 9, "supercategory": "none"}])
def test_an_unused_parent_category_is_no_class(tmp_path, parent):
    files = coco(1, "x", "a")
    child = {"id": 3, "name": "humo", "supercategory": "fire-smoke" if parent["id"] else ""}
    files[COCO_FILE]["categories"] = [parent | {"name": "fire-smoke"}, child]
    with pytest.raises(InvalidDataset, match=r"The classes are: humo\."):
        load(tmp_path, files)
    assert boxes_in(load(tmp_path, {}, "humo")) == boxes_in(load(tmp_path, {}, "3")) == [[BOX]]


@pytest.mark.parametrize("extras", ["0.87", "12", "0.87 1", "0.87 12", "0.87 1.0"])
def test_columns_after_a_yolo_box_are_dropped_with_a_note(tmp_path, extras):
    dataset = load(tmp_path, yolo(1, "x", "a", f"0 {YOLO_BOX} {extras}"))
    assert boxes_in(dataset) == [[BOX]] and dataset.samples[0].mask is None
    assert "extra columns" in dataset.notes[0]


def test_keypoints_are_no_polygon_and_a_triangle_is_no_tracked_box(tmp_path):
    pose = yolo(1, "x", "a", f"0 {YOLO_BOX} 0.1 0.1 0.9 0.9") | {
        "data.yaml": "names: [smoke]\nkpt_shape: [2, 2]"
    }
    assert boxes_in(load(tmp_path / "pose", pose)) == [[BOX]]
    triangle = yolo(1, "x", "a", "0 0.2 0.2 0.6 0.2 0.4 1")
    assert boxes_in(load(tmp_path / "triangle", triangle)) == [[[20, 16, 60, 80]]]


@pytest.mark.parametrize(
    ("settings", "smoke_class"),
    [("names: [smoke]\nsingle_cls: true", None), ("names: [smoke]", "1"), ("names: [feu, fumée]", "1")],
)
def test_a_yolo_class_can_be_taken_by_its_number(tmp_path, settings, smoke_class):
    files = yolo(1, "x", "a", f"1 {YOLO_BOX}") | {"data.yaml": settings}
    assert boxes_in(load(tmp_path, files, smoke_class)) == [[BOX]]


@pytest.mark.parametrize(
    ("name", "lists"),
    [
        ("labels/classes.txt", ["smoke\nfire", "\ufefffire\r\nsmoke\r\n\r\n"]),
        ("obj.names", ["smoke, fire", "0 fire\n1 smoke"]),
        ("data.yaml", ["train: images\nnames: [smoke, fire]", "train: images\nnames: [fire, smoke]"]),
    ],
)
def test_each_folders_class_list_applies_to_it(tmp_path, name, lists):
    files = {}
    for number, names in enumerate(lists):
        files |= yolo(number, f"site{number}", "a", f"{number} {YOLO_BOX}\n{1 - number} 0.8 0.8 0.1 0.1")
        files[f"site{number}/{name}"] = names
    assert boxes_in(load(tmp_path, files)) == [[BOX], [BOX]]
    with pytest.raises(InvalidDataset, match="Class 0 is fire in one place and smoke in another"):
        load(tmp_path, {}, "0")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"data.yaml": "names: [smoke, fire]", "x/labels/classes.txt": "fire\nsmoke"}, "class 0 is fire in"),
        ({"classes.txt": "fire\n\nsmoke"}, "blank lines"),
        ({"classes.txt": "smoke".encode("utf-16")}, "save it as UTF-8"),
        ({"data.yaml": "names: [[smoke, fire]]"}, "plain list"),
    ],
)
def test_class_lists_that_are_unclear_are_refused(tmp_path, files, message):
    with pytest.raises(InvalidDataset, match=message):
        load(tmp_path, yolo(1, "x", "a") | files)


@pytest.mark.parametrize("prefix", ["ab12cd30-", "ab12cd30__"])
def test_label_studios_prefixes_are_passed_over_where_one_image_fits(tmp_path, prefix):
    dataset = load(tmp_path, {"images/a.jpg": 1, f"labels/{prefix}a.txt": f"0 {YOLO_BOX}"})
    assert np.allclose(dataset.samples[0].boxes, [BOX]) and "Label Studio" in dataset.notes[0]
    dataset = load(tmp_path, {"labels/ffffffff-a.txt": ""})
    assert dataset.samples == [] and "differently" in dataset.problems[0].message
