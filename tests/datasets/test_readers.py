import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support.datasets import BOX, FORMATS, MASK, YOLO_BOX, coco, masks, picture, put, voc, write_format, yolo
from support.media import saved, with_orientation

from plumeline.core.errors import InvalidDataset
from plumeline.datasets.loading import Source, load_dataset, load_pictures
from plumeline.media import rle


def load(root, **options):
    return load_dataset(Source(root, **options))


def boxes_in(dataset, split="train"):
    return [sample.boxes.round(2).tolist() for sample in dataset.splits[split]]


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("names", [("a", "a"), ("fumée [1] (copy)", "b.c d")])
def test_every_format_gives_the_same_labels(tmp_path, form, names):
    root = write_format(tmp_path / "my [données] set", form, names)
    put(
        root,
        dict.fromkeys(
            [".DS_Store", "train/._a.jpg", "train/images/._a.jpg", "train/Thumbs.db", "__MACOSX/a.jpg"],
            b"junk",
        ),
    )
    dataset = load(root)
    assert dataset.problems == [] and boxes_in(dataset) == boxes_in(dataset, "val") == [[BOX]]
    assert [sample.name.split("/")[0] for sample in dataset.samples] == ["train", "val"]
    mask = dataset.samples[0].mask
    assert mask is None if "boxes" in form else np.array_equal(rle.to_mask(mask), MASK)


@pytest.mark.parametrize(
    ("layout", "entries"),
    [
        ("{split}/{kind}", "train: ../train/images\nval: ../valid/images"),
        ("{split}/{kind}", "train: fire-8/train/images\nval: C:\\Users\\x\\valid\\images"),
        ("{kind}/{split}", "path: /somewhere/else\ntrain: images/train\nval: [images/valid]"),
        ("{kind}/{split}", "train: train.txt\nval: images/valid"),
        ("{kind}/{split}", ""),
    ],
)
@pytest.mark.parametrize("pointed_at", ["", "data.yaml"])
def test_yolo_layouts_are_read_as_they_are(tmp_path, layout, entries, pointed_at):
    files = {
        "data.yaml": f"{entries}\nnames: [Fire, default, Smoke]\n",
        "train.txt": "./images/train/a.jpg\r\n",
    }
    for seed, split in enumerate(["train", "valid"]):
        files[f"{layout.format(split=split, kind='images')}/a.jpg"] = seed
        files[f"{layout.format(split=split, kind='labels')}/a.txt"] = f"0 0.9 0.9 0.1 0.1\n2 {YOLO_BOX}"
    put(tmp_path, yolo(9, "train", "a neighbouring dataset"))
    dataset = load(put(tmp_path / "set", files) / pointed_at)
    assert (dataset.problems, dataset.smoke_classes) == ([], ["Smoke"])
    assert boxes_in(dataset) == boxes_in(dataset, "val") == [[BOX]]


@pytest.mark.parametrize(
    ("names", "smoke"),
    [
        ("[smoke, NightSmoke, fire]", ["smoke", "NightSmoke"]),
        ("{0: smoke, 1: no_smoke, 2: smoker, 3: Non-Smoke}", ["smoke"]),
    ],
)
def test_the_smoke_class_is_found_by_name(tmp_path, names, smoke):
    assert (
        load(put(tmp_path, yolo(1, "train", "a") | {"data.yaml": f"names: {names}"})).smoke_classes == smoke
    )


def test_where_no_name_fits_the_classes_are_listed(tmp_path):
    put(tmp_path, yolo(1, "train", "a", f"1 {YOLO_BOX}") | {"data.yaml": "names: [feu, fumée]"})
    with pytest.raises(InvalidDataset, match=r"feu, fumée.*--smoke-class"):
        load(tmp_path)
    assert boxes_in(load(tmp_path, smoke_class="Fumée")) == [[BOX]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"\ufeff0 {YOLO_BOX}\r\n\r\n  \r\n", [BOX]),
        (f"0.0\t{YOLO_BOX}\n0 {YOLO_BOX}", [BOX]),
        ("0 0.5 0.5 1.002 1.002", [[0, 0, 100, 80]]),
        ("0 0.2 0.2 1.002 0.2 0.6 0.6", [[20, 16, 100, 48]]),
        ("", []),
    ],
)
def test_yolo_rows_as_people_save_them(tmp_path, text, expected):
    dataset = load(put(tmp_path, yolo(1, "train", "a", text)))
    assert dataset.problems == [] and boxes_in(dataset) == [expected]


@pytest.mark.parametrize(
    "row",
    [
        "0 40 32 40 32",
        "0 0,4 0,4 0,4 0,4",
        "0 0.4 0.4",
        "0 nan 0.4 0.4 0.4",
        f"5 {YOLO_BOX}",
        "0 0.4 0.4 0 0.4",
        "0 0.4 0.4 -0.02 0.4",
    ],
)
def test_a_gross_error_names_file_and_line_and_is_not_a_negative(tmp_path, row):
    dataset = load(
        put(tmp_path, yolo(1, "train", "a", f"0 {YOLO_BOX}\n\n{row}") | {"data.yaml": "names: [smoke]"})
    )
    assert [problem.where for problem in dataset.problems] == [f"{tmp_path}/train/labels/a.txt:3"]
    assert dataset.samples == []


@pytest.mark.parametrize("form", ["YOLO boxes", "VOC boxes", "LabelMe polygons", "masks"])
def test_an_image_without_a_label_file_is_a_counted_negative(tmp_path, form):
    dataset = load(put(write_format(tmp_path, form), {"train/images/clear.JPG": 5}))
    assert dataset.unlabelled == 1 and sorted(boxes_in(dataset)) == [[], [BOX]]


@pytest.mark.parametrize("form", ["YOLO boxes", "VOC boxes", "masks"])
def test_a_preview_beside_the_folders_is_not_taken_for_a_negative(tmp_path, form):
    write_format(tmp_path / "smoke_masks", form)
    dataset = load(put(tmp_path, {"labels.jpg": 5}))
    assert boxes_in(dataset) == [[BOX]] and "labels.jpg" in dataset.notes[0]


def test_d_fires_layout_needs_only_its_class_number(tmp_path):
    put(tmp_path, yolo(1, "train", "a", f"0 {YOLO_BOX}\n1 0.5 0.5 0.1 0.1") | yolo(2, "test", "b"))
    with pytest.raises(InvalidDataset, match="The classes are: 0, 1"):
        load(tmp_path)
    dataset = load(tmp_path, smoke_class="0")
    assert boxes_in(dataset) == boxes_in(dataset, "test") == [[BOX]]


def test_images_with_only_other_classes_are_reported(tmp_path):
    dataset = load(put(tmp_path, yolo(1, "train", "a") | {"classes.txt": "fire\nsmoke"}))
    assert boxes_in(dataset) == [[]] and "1 images have only other classes" in dataset.notes[0]


def test_a_coco_image_without_annotations_is_a_counted_negative(tmp_path):
    files = coco(1, "train", "a") | {"train/b.jpg": 2}
    files["annotations/a_train2017.json"]["images"].append({"id": 8, "file_name": "b.jpg"})
    dataset = load(put(tmp_path, files))
    assert dataset.unlabelled == 1 and boxes_in(dataset) == [[BOX], []]


def test_a_cut_off_coco_file_is_reported(tmp_path):
    put(write_format(tmp_path, "COCO boxes"), {"annotations/a_val2017.json": '{"images": [{"id'})
    assert "a_val2017.json" in load(tmp_path).problems[0].where


def test_a_dataset_with_no_labels_is_an_error(tmp_path):
    with pytest.raises(InvalidDataset, match="2 images and no labels"):
        load(put(tmp_path, {"images/a.jpg": 1, "images/b.jpg": 2}))


def test_a_folder_of_pictures_is_read_without_its_labels(tmp_path):
    dataset = load_pictures(put(tmp_path, yolo(1, "val", "a") | {"b.jpg": 2, "broken.jpg": b"text"}))
    assert boxes_in(dataset) == boxes_in(dataset, "val") == [[]] and "broken.jpg" in dataset.problems[0].where
    with pytest.raises(InvalidDataset, match="no images"):
        load_pictures(tmp_path / "missing")


def test_voc_takes_fractions_and_its_image_sets(tmp_path):
    files = voc(1, "VOC", "a", ymin=45.7) | voc(2, "VOC", "b") | {"VOC/ImageSets/Main/val.txt": "b\r\n"}
    dataset = load(put(tmp_path, files))
    assert dataset.splits["train"][0].boxes[0] == pytest.approx([20, 45.7, 60, 48]) and boxes_in(
        dataset, "val"
    ) == [[BOX]]


def palette(colours):
    image = Image.fromarray(MASK).convert("P")
    image.putpalette(colours)
    return image


NOISE = np.random.default_rng(0).integers(0, 20, MASK.shape, np.uint8)
MASK_FILES = {
    "0 and 1": saved(MASK, "PNG"),
    "one bit": saved(MASK > 0, "PNG"),
    "16 bits": saved(MASK.astype(np.uint16) * 65535, "PNG"),
    "with a border to ignore": saved(np.pad(MASK[2:-2, 2:-2], 2, constant_values=255), "PNG"),
    "black palette": saved(palette([0] * 6), "PNG"),
    "palette": saved(palette([0, 0, 0, 128, 0, 0]), "PNG"),
    "coloured palette": saved(palette([68, 1, 84, 253, 231, 37]), "PNG"),
    "RGB": saved(MASK[..., None] * np.uint8([0, 0, 200]), "PNG"),
    "transparent": saved(MASK[..., None] * np.uint8([0, 0, 0, 255]), "PNG"),
    "noisy JPEG": saved(MASK * 230 + NOISE, quality=60),
}


@pytest.mark.parametrize("kind", MASK_FILES)
def test_every_kind_of_mask_file_is_the_same_mask(tmp_path, kind):
    [sample] = load(put(tmp_path, masks(1, "train", "a", MASK_FILES[kind]))).samples
    assert np.array_equal(rle.to_mask(sample.mask), MASK)


@pytest.mark.parametrize(
    ("colours", "smoke"),
    [([[0] * 3, [1] * 3, [2] * 3], "1"), ([[0, 0, 0], [128, 0, 0], [0, 128, 0]], "#800000")],
)
def test_masks_of_several_classes_need_the_smoke_class_named(tmp_path, colours, smoke):
    smoky, fiery = (saved(np.uint8(colours)[MASK * number], "PNG") for number in (1, 2))
    put(tmp_path, masks(1, "train", "a", smoky) | masks(2, "train", "b", fiery))
    with pytest.raises(InvalidDataset, match=f"{smoke}.*--smoke-class"):
        load(tmp_path)
    assert boxes_in(load(tmp_path, smoke_class=smoke)) == [[BOX], []]


MASK_FILE, VOC_FILE = saved(MASK * 255, "PNG"), voc(1, "x", "a")["x/Annotations/a.xml"]
EXPORTS = {
    "masks beside YOLO labels": yolo(1, "train", "a") | masks(1, "train", "a"),
    "Roboflow's masks": {"train/a.jpg": 1, "train/a_mask.png": MASK_FILE},
    "labelme2voc": {
        "JPEGImages/a.jpg": 1,
        "SegmentationClass/a.png": MASK_FILE,
        "SegmentationClassVisualization/a.jpg": 2,
    },
    "VOC converted in place": {
        "JPEGImages/a.jpg": 1,
        "labels/a.txt": f"0 {YOLO_BOX}",
        "data.yaml": "names: [smoke]",
    },
    "VOC with an unused yaml": {
        "JPEGImages/a.jpg": 1,
        "Annotations/a.xml": VOC_FILE,
        "data.yaml": "names: [smoke]",
    },
    "an empty test entry": yolo(1, "train", "a")
    | {"data.yaml": "train: train/images\ntest: ''\nnames: [smoke]"},
    "a stale test entry": {
        "images/train/a.jpg": 1,
        "labels/train/a.txt": f"0 {YOLO_BOX}",
        "data.yaml": "train: images/train\ntest: test/images",
    },
    "COCO with a file of everything": {"a.jpg": 1}
    | dict.fromkeys(["all.json", "train.json"], coco(1, "x", "a")["annotations/a_x2017.json"]),
}


@pytest.mark.parametrize("export", EXPORTS)
@pytest.mark.parametrize("task", ["boxes", None])
def test_exports_with_extras_hold_their_one_image_once(tmp_path, export, task):
    dataset = load_dataset(Source(put(tmp_path, EXPORTS[export])), task)
    assert boxes_in(dataset) == [[BOX]] and len(dataset.samples) == 1


@pytest.mark.parametrize("writer", [yolo, masks])
def test_lists_of_names_give_the_splits(tmp_path, writer):
    lists = {"ImageSets/val.txt": "data/obj/b.jpg\n", "test.txt": "c\n"}
    dataset = load(
        put(tmp_path, writer(1, "all", "a") | writer(2, "all", "b") | writer(3, "all", "c") | lists)
    )
    assert [[sample.path.stem for sample in part] for part in dataset.splits.values()] == [
        ["a"],
        ["b"],
        ["c"],
    ]


def test_an_image_with_boxes_but_no_mask_is_not_smoke_free_for_the_segmenter(tmp_path):
    put(tmp_path, voc(1, "train", "a") | voc(2, "train", "b") | {"train/SegmentationClass/a.png": MASK_FILE})
    assert boxes_in(load_dataset(Source(tmp_path), "masks")) == [[BOX]]
    assert boxes_in(load(tmp_path)) == [[BOX], [BOX]]


def test_noise_on_an_empty_jpeg_mask_is_not_smoke(tmp_path):
    assert boxes_in(load(put(tmp_path, masks(1, "train", "a", saved(NOISE), "jpg")))) == [[]]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (masks(1, "train", "a", saved(MASK.T.copy(), "PNG")), "rotated or cropped"),
        (voc(1, "train", "a") | {"train/JPEGImages/a.jpg": saved(picture(1))[:900]}, "cut short"),
        (voc(1, "train", "a") | {"train/Annotations/a.xml": "<annotation><object>"}, "line 1"),
        (voc(1, "train", "a", ymin=900), "far outside"),
        (yolo(1, "train", "a", f"0 {YOLO_BOX}".encode("utf-16")), "UTF-8"),
        (
            {key: value for key, value in coco(1, "train", "a").items() if key.endswith("json")},
            "a.jpg was not found",
        ),
        (coco(1, "train", "a", {"size": [80, 100], "counts": "ab"}), "run lengths"),
    ],
)
def test_what_cannot_be_trusted_is_left_out_with_its_cause(tmp_path, files, message):
    dataset = load(put(tmp_path, files))
    assert dataset.samples == [] and message in str(dataset.problems[0])


def test_labels_belong_to_the_upright_picture(tmp_path):
    [sample] = load(
        put(tmp_path, voc(1, "train", "a") | {"train/JPEGImages/a.jpg": with_orientation(picture(1), 6)})
    ).samples
    assert (sample.size, sample.boxes.tolist()) == ((100, 80), [BOX])


@given(
    st.sampled_from(sorted(set(FORMATS) - {"masks"})),
    st.lists(
        st.tuples(st.integers(0, 400), st.sampled_from([*'0159.-e" ,[]{}<>\n', "null", "1e99", ""])),
        max_size=4,
    ),
)
def test_damaged_labels_give_boxes_inside_the_image_or_a_message(tmp_path_factory, form, changes):
    root = write_format(tmp_path_factory.mktemp("fuzz"), form)
    file = min(file for file in root.rglob("*.*") if file.suffix != ".jpg")
    text = list(file.read_text())
    for place, replacement in changes:
        text[place % len(text)] = replacement
    file.write_text("".join(text))
    try:
        dataset = load(root)
    except InvalidDataset as error:
        assert "class" in str(error)
    else:
        boxes = np.concatenate([sample.boxes for sample in dataset.samples])
        assert (
            len(boxes)
            and (boxes >= 0).all()
            and (boxes <= [100, 80, 100, 80]).all()
            and (boxes[:, 2:] > boxes[:, :2]).all()
        )
