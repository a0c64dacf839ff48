import numpy as np
import pytest
from support.datasets import put
from support.media import saved
from typer.testing import CliRunner

from plumeline.cli.data import app
from plumeline.core.errors import InvalidDataset, InvalidRequest
from plumeline.datasets.loading import Source, load_dataset
from plumeline.datasets.synthetic import composite, write_dataset
from plumeline.media import images, rle


def test_compositing_follows_the_papers_equation():
    smoke = np.array([[[200, 200, 200, alpha] for alpha in (0, 25, 26, 128, 255)]], np.uint8)
    picture, mask = composite(np.full((2, 6, 3), 100, np.uint8), smoke, 1, 1)
    assert picture[1, :, 0].tolist() == [100, 100, 110, 110, 150, 200]
    assert mask.tolist() == [[0] * 6, [0, 0, 0, 1, 1, 1]]


def test_the_masks_and_the_boxes_of_a_synthetic_dataset_agree(synthetic):
    by_boxes, by_masks = (load_dataset(Source(synthetic), task) for task in ("boxes", "masks"))
    assert (by_boxes.format, by_masks.format, len(by_masks.splits["val"])) == ("YOLO", "masks", 8)
    assert 20 < sum(sample.has_smoke for sample in by_masks.samples) < 40
    for boxed, outlined in zip(by_boxes.samples, by_masks.samples, strict=True):
        np.testing.assert_allclose(boxed.boxes, outlined.boxes, atol=0.01)


def test_the_users_own_smoke_goes_on_their_own_backgrounds(tmp_path):
    put(
        tmp_path,
        {
            "photos/a.png": saved(np.zeros((90, 120, 3), np.uint8), "PNG"),
            "smoke/a.png": saved(np.full((9, 9, 4), 255, np.uint8), "PNG"),
        },
    )
    list(write_dataset(tmp_path / "out", 6, 480, 0, tmp_path / "photos", tmp_path / "smoke"))
    for sample in load_dataset(Source(tmp_path / "out")).samples:
        assert np.array_equal(
            images.decode(sample.path.read_bytes()).pixels[..., 0] > 127, rle.to_mask(sample.mask)
        )


def test_smoke_without_transparency_is_refused(tmp_path):
    with pytest.raises(InvalidDataset, match=r"a\.jpg.*RGBA"):
        list(write_dataset(tmp_path / "out", 2, 96, 0, smoke=put(tmp_path / "smoke", {"a.jpg": 1})))


def test_a_folder_with_files_in_it_is_left_alone(synthetic):
    with pytest.raises(InvalidRequest, match="not empty"):
        list(write_dataset(synthetic, 2, 96, 0))


@pytest.mark.slow
def test_the_default_count_is_enough_for_the_gate_and_for_a_threshold(tmp_path):
    assert CliRunner().invoke(app, ["synth", str(tmp_path), "--image-size", "32"]).exit_code == 0
    smoky = [bool(file.read_text()) for file in tmp_path.glob("val/labels/*")]
    assert min(smoky.count(True), smoky.count(False)) >= 34
