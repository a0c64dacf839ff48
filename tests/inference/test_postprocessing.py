"""The predictor around a stand-in engine that sees pure white as smoke, so that the right answer is known."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.media import saved, with_orientation

from plumeline.core.errors import BrokenVersion, TooLarge
from plumeline.inference.boxes import find_boxes
from plumeline.inference.predictor import Predictor
from plumeline.inference.regions import positive_part
from plumeline.inference.views import Framing, View
from plumeline.media import rle
from plumeline.models.bepanet import SegmenterArchitecture
from plumeline.models.dcnfyolo import DetectorArchitecture
from plumeline.schema.spec import OperatingPoint, Spec


class SeesWhite:
    precision = "fp32"
    hint = 0.005
    """The score of a speck that is too small to be found."""

    def __init__(self, task):
        self.task = task
        self.passes = 0

    def run(self, inputs):
        self.passes += len(inputs)
        return [self.boxes(x[..., 0]) if self.task == "boxes" else self.logits(x[..., 0]) for x in inputs]

    def boxes(self, grey):
        rows = np.zeros((80, 5), np.float32)
        for row, (x, y, w, h, _) in zip(
            rows, cv2.connectedComponentsWithStats((grey > 184).astype(np.uint8))[2][1:], strict=False
        ):
            row[:] = x + w / 2, y + h / 2, w, h, 0.9 - w * h / 1e6 if min(w, h) >= 6 else self.hint
        return rows

    def logits(self, grey):
        return (
            cv2.resize(grey, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA).astype(np.float32) - 184
        ) / 10


def predictor_for(task):
    architecture = DetectorArchitecture() if task == "boxes" else SegmenterArchitecture()
    return Predictor(Spec(architecture=architecture, image_size=320), SeesWhite(task))


def scene(size, *boxes):
    pixels = np.full((size[1], size[0], 3), 114, np.uint8)
    for left, top, right, bottom in boxes:
        pixels[top:bottom, left:right] = 255
    return pixels


tasks = pytest.mark.parametrize("task", ["boxes", "masks"])


@tasks
@pytest.mark.parametrize(
    ("size", "box"),
    [
        ((3775, 1571), (2000, 400, 3400, 1300)),
        ((701, 1203), (100, 700, 400, 1100)),
        ((8000, 200), (5000, 0, 8000, 200)),
        ((1, 1), (0, 0, 1, 1)),
    ],
)
def test_coordinates_are_the_originals(task, size, box):
    reply = predictor_for(task).predict(saved(scene(size, box), quality=95))
    [found] = reply.predictions
    assert (reply.image.width, reply.image.height) == size
    assert found.xyxy == pytest.approx(box, abs=max(size) / 320 * 1.5)
    assert min(found.xyxy) >= 0 and found.xyxy[2] <= size[0] and found.xyxy[3] <= size[1]


@tasks
@pytest.mark.parametrize("orientation", range(2, 9))
def test_an_exif_turned_photo_gives_the_upright_result(task, orientation):
    upright, predictor = scene((640, 384), (64, 32, 256, 160)), predictor_for(task)
    assert (
        predictor.predict(with_orientation(upright, orientation)).predictions[0].xyxy
        == predictor.predict(saved(upright)).predictions[0].xyxy
    )


@tasks
def test_tiles_find_a_speck_and_do_not_repeat_a_large_plume(task):
    speck, large = (3000, 1500, 3028, 1528), (200, 200, 1500, 1100)
    data, predictor = saved(scene((3840, 2160), speck, large), quality=95), predictor_for(task)
    assert len(predictor.predict(data, tile=0).predictions) == 1
    found = sorted(prediction.xyxy for prediction in predictor.predict(data, tile=640).predictions)
    assert len(found) == 2
    assert found[0] == pytest.approx(large, abs=16) and found[1] == pytest.approx(speck, abs=5)


def test_too_many_tiles_are_refused():
    with pytest.raises(TooLarge, match="limit is 256"):
        predictor_for("boxes").predict(saved(scene((4000, 3000))), tile=96)


@tasks
def test_the_score_does_not_depend_on_the_threshold(task):
    data, predictor = saved(scene((320, 240), (40, 40, 120, 120))), predictor_for(task)
    low, high = predictor.predict(data, 0.01), predictor.predict(data, 1)
    assert low.score == high.score > 0.8
    assert (low.smoke, high.smoke, high.predictions) == (True, False, [])
    assert low.at(1).model_dump(exclude={"time"}) == high.model_dump(exclude={"time"})


@given(st.integers(0, 999), st.floats(0.05, 0.9))
def test_boxes_that_are_joined_across_views_do_not_depend_on_the_threshold(seed, threshold):
    rng = np.random.default_rng(seed)
    views = [View(None, window, (320, 320)) for window in ((0, 0, 320, 320), (20, 20, 300, 300))]
    outputs = rng.uniform((100, 100, 20, 20, 0), (200, 200, 120, 120, 1), (2, 8, 5)).astype(np.float32)
    everything, _ = find_boxes(views, outputs, 0.001)
    assert find_boxes(views, outputs, threshold)[0] == [
        box for box in everything if box.confidence >= threshold
    ]


def test_each_region_has_its_own_mask_and_holes_are_kept():
    pixels = scene((320, 240), (20, 20, 140, 140), (200, 40, 280, 80))
    pixels[60:100, 60:100] = 114
    reply = predictor_for("masks").predict(saved(pixels, "PNG"))
    total = sum(rle.to_mask(found.rle).astype(int) for found in reply.predictions)
    assert len(reply.predictions) == 2 and (total != (pixels[..., 0] > 184)).sum() < 30
    assert reply.coverage == pytest.approx(total.mean())


def test_output_that_is_not_a_number_is_never_no_smoke():
    predictor = predictor_for("masks")
    predictor.engine.logits = lambda grey: np.full((60, 80), np.nan, np.float32)
    with pytest.raises(BrokenVersion):
        predictor.predict(saved(scene((320, 240))))


@given(st.integers(0, 999), *[st.integers(1, 12)] * 2, *[st.integers(1, 150)] * 2)
def test_run_lengths_equal_resizing_and_thresholding(seed, rows, columns, width, height):
    field = np.random.default_rng(seed).standard_normal((rows, columns), np.float32)
    resized = cv2.resize(field, (width, height))
    differs = rle.to_mask(positive_part(field, (width, height))) != (resized > 0)
    assert (np.abs(resized[differs]) < 1e-3).all()


@tasks
@pytest.mark.parametrize("orientation", [3, 6])
def test_a_large_frame_gets_a_closer_look_unless_one_pass_is_asked_for(task, orientation):
    speck, predictor = (2500, 900, 2524, 924), predictor_for(task)
    data = with_orientation(scene((3840, 2160), speck), orientation)
    [found] = predictor.predict(data).predictions
    assert found.xyxy == pytest.approx(speck, abs=8)
    assert not predictor.predict(data, tile=0).smoke


def test_the_closer_look_has_more_parts_the_larger_the_frame():
    sizes = [(640, 480), (1920, 1080), (3840, 2160), (12000, 9000)]
    assert [len(Framing.of(size, 384, None).parts) for size in sizes] == [0, 4, 25, 36]


@pytest.mark.parametrize(("size", "coarser", "parts"), [((1400, 788), 1, 4), ((3840, 2160), 10, 36)])
def test_the_detector_looks_only_at_parts_with_a_hint_and_the_segmenter_at_all(size, coarser, parts):
    def passes(task, *specks, **options):
        predictor = predictor_for(task)
        reply = predictor.predict(saved(scene(size, *specks), quality=95), **options)
        assert len(reply.predictions) == len(specks)
        return predictor.engine.passes

    near, far = (40, 40, 58, 58), (size[0] - 18, size[1] - 18, *size)
    assert [passes("boxes"), passes("boxes", near), passes("boxes", near, far)] == [
        coarser + hinted for hinted in range(3)
    ]
    assert passes("boxes", near, confidence=0.7) == coarser + 1
    assert passes("masks") == 1 + parts
    assert passes("boxes", tile=320) > parts


def test_each_image_of_a_batch_gets_its_own_parts():
    predictor = predictor_for("boxes")
    scenes = (
        scene((1400, 788), (40, 40, 58, 58)),
        scene((320, 240)),
        scene((1400, 788), (1200, 600, 1218, 618)),
    )
    files = [saved(pixels, quality=95) for pixels in scenes]
    batch = list(map(predictor.prepare, files))
    together = [reply.predictions for reply in map(predictor.finish, batch, predictor.run(batch))]
    assert together == [predictor.predict(file).predictions for file in files]
    assert list(map(len, together)) == [1, 0, 1]


@tasks
def test_the_closer_look_leaves_large_plumes_to_the_whole_view(task):
    predictor = predictor_for(task)
    for side, discounted in ((40, False), (400, True)):
        prepared = predictor.prepare(saved(scene((1280, 1280), (40, 40, 40 + side, 40 + side))))
        views = prepared.views + prepared.if_hinted
        whole, *parts = zip(views, predictor.engine.run([view.pixels for view in views]), strict=True)
        unseen = [(views[0], *predictor.engine.run([np.zeros_like(views[0].pixels)]))]
        in_parts, in_whole = (
            predictor.finish(prepared, unseen + parts),
            predictor.finish(prepared, [whole, *parts]),
        )
        assert (1 - in_parts.score > 3 * (1 - in_whole.score)) == discounted


@tasks
@pytest.mark.parametrize("odds", [0.01, 7])
def test_a_versions_odds_move_its_scores_and_nothing_else(task, odds):
    plain, scaled, data = (
        predictor_for(task),
        predictor_for(task),
        saved(scene((640, 480), (50, 60, 300, 200))),
    )
    scaled.spec.precisions = {"fp32": OperatingPoint(threshold=0.5, odds=odds)}
    [before] = plain.predict(data).predictions
    score = scaled.predict(data, 1).score
    [after] = scaled.predict(data, score).predictions
    assert after.confidence == score and after.xyxy == before.xyxy
    assert score / (1 - score) == pytest.approx(odds * before.confidence / (1 - before.confidence))
