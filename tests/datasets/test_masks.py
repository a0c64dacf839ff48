"""What mask values mean is decided once for the dataset."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from support.datasets import BOX, MASK, masks, put
from support.media import saved

from plumeline.core.errors import InvalidDataset
from plumeline.datasets.loading import Source, load_dataset
from plumeline.media import rle

FIRE = np.zeros_like(MASK)
FIRE[56:76, 70:95] = 2
BOTH = MASK + FIRE
COLOURS = np.uint8([[0, 0, 0], [128, 0, 0], [0, 128, 0]])
GREYS = np.uint8([0, 128, 255])


def load(root, pictures, smoke_class=None, more=None):
    files = dict(more or {})
    for number, picture in enumerate(pictures):
        files |= masks(number, "x", number, picture if isinstance(picture, bytes) else saved(picture, "PNG"))
    return load_dataset(Source(put(root, files), smoke_class=smoke_class))


def boxes_in(dataset):
    return [sample.boxes.tolist() for sample in dataset.samples]


def indexed(numbers, colours=COLOURS):
    image = Image.fromarray(numbers).convert("P")
    image.putpalette(colours.ravel().tolist())
    return image


def transparent(numbers):
    return np.dstack([COLOURS[numbers], np.uint8(numbers > 0) * 255])


STYLES = {
    "numbers": (lambda numbers: numbers, "1", "2"),
    "greys": (lambda numbers: GREYS[numbers], "128", "255"),
    "16 bits": (lambda numbers: numbers.astype(np.uint16) * 1000, "1000", "2000"),
    "colours": (lambda numbers: COLOURS[numbers], "#800000", "#008000"),
    "on white": (lambda numbers: np.uint8([[255] * 3, *COLOURS[1:]])[numbers], "#800000", "#008000"),
    "palette": (indexed, "1", "#008000"),
    "transparent": (transparent, "#800000", "#008000"),
}


@settings(max_examples=40)
@given(st.sampled_from(sorted(STYLES)), st.lists(st.tuples(st.booleans(), st.booleans()), max_size=3))
def test_each_value_is_the_asked_class_or_is_listed_whatever_else_a_file_holds(tmp_path_factory, style, held):
    paint, smoke, other = STYLES[style]
    held = [(True, False), (False, True), *held]
    pictures = [paint(np.where(smoky, MASK, 0) + np.where(fiery, FIRE, 0)) for smoky, fiery in held]
    root = tmp_path_factory.mktemp("masks")
    dataset = load(root, pictures, smoke)
    assert boxes_in(dataset) == [[BOX] if smoky else [] for smoky, _ in held]
    assert set(dataset.classes) - set(dataset.smoke_classes) == {other}
    with pytest.raises(InvalidDataset, match="--smoke-class"):
        load(root, [])


@pytest.mark.parametrize("smoke_class", [None, "1"])
def test_255_beside_class_numbers_is_ignored_in_every_file(tmp_path, smoke_class):
    strip = np.zeros_like(MASK)
    strip[:5] = 255
    dataset = load(tmp_path, [MASK + strip, strip], smoke_class)
    assert boxes_in(dataset) == [[BOX], []] and "255 marks pixels to ignore" in dataset.notes[0]


def test_the_meaning_is_the_same_when_one_split_is_read(tmp_path):
    put(tmp_path, masks(1, "train", "a", saved(np.where(FIRE, 255, MASK), "PNG")) | masks(2, "val", "b"))
    assert boxes_in(load_dataset(Source(tmp_path), only="val")) == [[]]


def test_one_class_reads_alike_however_each_tool_saved_it(tmp_path):
    recompressed = np.asarray(Image.open(put(tmp_path, {".a": saved(MASK * 255, quality=98)}) / ".a"))
    pictures = [MASK, MASK * 255, indexed(MASK), saved(MASK * 255), recompressed]
    assert boxes_in(load(tmp_path, pictures)) == [[BOX]] * 5


def test_black_can_be_the_smoke(tmp_path):
    assert "--smoke-class 0" in load(tmp_path, [255 - MASK * 255]).notes[0]
    assert boxes_in(load(tmp_path, [], "0")) == [[BOX]]


def test_palette_indices_that_change_between_files_name_no_class(tmp_path):
    pictures = [indexed(MASK), indexed(FIRE // 2, COLOURS[[0, 2]])]
    with pytest.raises(InvalidDataset, match="#008000, #800000"):
        load(tmp_path, pictures, "1")
    assert boxes_in(load(tmp_path, [], "#800000")) == [[BOX], []]


@pytest.mark.parametrize(
    ("picture", "name", "text"),
    [
        (
            COLOURS[BOTH],
            "labelmap.txt",
            "# label:color_rgb\nbackground:0,0,0::\nfire:0,128,0::\nsmoke:128,0,0::",
        ),
        (BOTH, "labelmap.txt", "background:0,0,0::\r\nsmoke:250,50,83::\r\nfire:0,128,0::\r\n"),
        (indexed(BOTH), "class_names.txt", "_background_\nsmoke\nfire"),
        (BOTH, "x/_classes.csv", "Pixel Value, Class\n0, background\n1, smoke\n2, fire"),
        (BOTH, "_classes.csv", '\ufeffClasses\n"Class";"Pixel Value";Remark\nsmoke;1;seen\nfire;2;\n;;'),
    ],
)
def test_a_legend_names_the_values(tmp_path, picture, name, text):
    dataset = load(tmp_path, [picture], more={name: text})
    assert (boxes_in(dataset), dataset.smoke_classes, dataset.unused) == ([[BOX]], ["smoke"], {})
    assert boxes_in(load(tmp_path, [], "Fire")) == [[[70, 56, 95, 76]]]


def test_a_value_that_the_legend_lacks_is_a_problem_and_legends_must_agree(tmp_path):
    dataset = load(tmp_path, [MASK, FIRE], more={"x/_classes.csv": "1, smoke"})
    assert boxes_in(dataset) == [[BOX]] and "holds 2" in dataset.problems[0].message
    with pytest.raises(InvalidDataset, match=r"value 1 is smoke in .* but fire in"):
        load(tmp_path, [], more={"y/_classes.csv": "1, fire"})


def test_instance_masks_are_never_classes(tmp_path):
    files = {
        "JPEGImages/a.jpg": 1,
        "SegmentationClass/a.png": saved(COLOURS[BOTH], "PNG"),
        "SegmentationObject/a.png": saved(COLOURS[MASK * 2 + FIRE // 2], "PNG"),
    }
    dataset = load(tmp_path, [], "#800000", files)
    assert boxes_in(dataset) == [[BOX]] and list(dataset.unused) == [tmp_path / "SegmentationObject/a.png"]


SMOOTHED = {
    "slightly": lambda pixels: cv2.blur(pixels, (3, 1)),
    "blurred": lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 1.5),
    "with no flat patch left": lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 5),
    "JPEG": lambda pixels: saved(pixels, quality=75),
}


@pytest.mark.parametrize("how", SMOOTHED)
def test_smoothed_colours_keep_their_classes(tmp_path, how):
    colours = np.uint8([[0, 0, 0], [0, 0, 255], [255, 0, 0]])
    dataset = load(tmp_path, [SMOOTHED[how](colours[numbers]) for numbers in (BOTH, FIRE)], "#0000ff")
    both, fiery = dataset.samples
    assert both.boxes == pytest.approx(np.array([BOX]), abs=1) and not fiery.has_smoke
    assert rle.area(both.mask) == pytest.approx(MASK.sum(), rel=0.07)


@pytest.mark.parametrize("how", ["slightly", "blurred", "JPEG"])
def test_smoothed_greys_of_two_classes_are_a_problem(tmp_path, how):
    dataset = load(tmp_path, [GREYS[BOTH], SMOOTHED[how](GREYS[BOTH])], "128")
    assert boxes_in(dataset) == [[BOX]] and "smoothed edges" in dataset.problems[0].message


@pytest.mark.parametrize("how", SMOOTHED)
def test_a_smoothed_mask_of_one_class_needs_no_option(tmp_path, how):
    [sample] = load(tmp_path, [SMOOTHED[how](MASK * 255)]).samples
    assert sample.boxes == pytest.approx(np.array([BOX]), abs=1)


def test_class_numbers_in_a_jpeg_are_not_taken_for_an_empty_mask(tmp_path):
    dataset = load(tmp_path, [saved(MASK, quality=100)])
    assert dataset.samples == [] and "save the masks as PNG" in dataset.problems[0].message
