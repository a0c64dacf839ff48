from pathlib import Path

import numpy as np
import pytest

from plumeline.datasets.labels import boxes_of
from plumeline.datasets.sample import Sample
from plumeline.evaluation.masks import boundary_f_score
from plumeline.evaluation.results import ImageResult
from plumeline.evaluation.scores import Scores
from plumeline.evaluation.scoring import score
from plumeline.evaluation.thresholds import choose_threshold, suspicious_negatives
from plumeline.media import rle
from plumeline.schema.prediction import Prediction, Reply


def sample(boxes=(), mask=None):
    boxes = np.array(boxes, np.float32).reshape(-1, 4) if mask is None else boxes_of(mask)
    return Sample(
        Path(), "a.jpg", (100, 100), boxes, None if mask is None else rle.from_mask(mask), "digest", 0
    )


def reply(predictions):
    predictions = sorted(predictions, key=lambda found: -found.confidence)
    best = predictions[0].confidence if predictions else 0
    return Reply(
        model={"name": "m", "version": 1},
        image={"width": 100, "height": 100},
        smoke=bool(best),
        score=best,
        threshold=0,
        time=0,
        predictions=predictions,
    )


def row_of(length):
    mask = np.zeros((100, 100), np.uint8)
    mask[0, :length] = 1
    return mask


def region(length):
    return [Prediction.from_xyxy((0, 0, length, 1), 0.9, rle.from_mask(row_of(length)))] if length else []


def mask_metrics(*pairs):
    return score(
        "masks", [sample(mask=row_of(t)) for t, _ in pairs], [reply(region(p)) for _, p in pairs], 0.5
    )[1].metrics


def test_miou_is_a_mean_over_images_and_pooled_iou_is_not():
    metrics = mask_metrics((2, 1), (100, 90))
    assert (metrics["miou"], metrics["pooled_iou"]) == pytest.approx((0.70, 0.8922), abs=1e-4)


def test_a_miss_scores_zero_and_smoke_free_images_count_as_false_alarms_instead():
    metrics = mask_metrics((10, 10), (10, 0), (0, 5), *[(0, 0)] * 19)
    assert (metrics["miou"], metrics["false_alarm_rate"], metrics["image_recall"]) == (0.5, 0.05, 0.5)


@pytest.mark.parametrize(("shift", "expected"), [(0, 1), (2, 1), (120, 0)])
def test_the_boundary_score_forgives_a_small_shift(shift, expected):
    truth = np.zeros((300, 300), np.uint8)
    truth[20:100, 20:100] = 1
    assert boundary_f_score(np.roll(truth, shift, 1), truth) == expected


def test_box_metrics_on_a_case_worked_by_hand():
    small, large = (0, 0, 5, 5), (20, 20, 80, 80)
    found = [
        Prediction.from_xyxy(large, 0.9),
        Prediction.from_xyxy((90, 90, 95, 95), 0.8),
        Prediction.from_xyxy(small, 0.4),
    ]
    metrics = score("boxes", [sample([small, large])], [reply(found)], 0.5)[1].metrics
    assert metrics["ap50"] == pytest.approx((51 + 50 * 2 / 3) / 101)
    assert (metrics["precision"], metrics["recall"], metrics["ap50_medium"], metrics["false_alarm_rate"]) == (
        0.5,
        0.5,
        None,
        None,
    )
    assert (metrics["ap50_small"], metrics["ap50_large"]) == pytest.approx((0.5, 1))


@pytest.mark.parametrize("seed", range(4))
def test_ap_from_stored_results_equals_pycocotools(seed):
    rng, samples, replies = np.random.default_rng(seed), [], []
    for _ in range(30):
        boxes = [np.array([0, 0, 25, 25]) + np.tile(rng.uniform(0, 70, 2), 2) for _ in range(rng.integers(3))]
        samples.append(sample(boxes))
        replies.append(
            reply([Prediction.from_xyxy(box + rng.normal(0, 4, 4), rng.random()) for box in boxes * 2])
        )
    images, point = score("boxes", samples, replies, 0.5)
    assert Scores("boxes", images, 0.5).metrics()["ap50"] == pytest.approx(point.metrics["ap50"])


def image(best, truth, correct=1):
    return ImageResult(
        name="", key="", score=best, truth=truth, confidences=[best], claimed=[1], correct=[truth * correct]
    )


def test_the_threshold_meets_the_false_alarm_rate():
    images = [image(n / 100, 0) for n in range(100)] + [image(best, 1) for best in (0.5, 0.945, 0.99)]
    point = choose_threshold("boxes", images, 0.05)
    metrics = Scores("boxes", images, point.threshold).metrics()
    assert 0.94 < point.threshold < 0.945 and point.false_alarm_target == 0.05
    assert (
        metrics["false_alarm_rate"],
        metrics["recall_at_5pct"],
        metrics["recall_at_1pct"],
    ) == pytest.approx((0.05, 2 / 3, 1 / 3))


def test_with_few_smoke_free_images_the_threshold_has_the_best_f1():
    images = [image(0.9, 1), image(0.7, 1), image(0.3, 1, correct=0), image(0.2, 0)]
    point = choose_threshold("boxes", images, 0.05)
    assert (point.threshold, point.false_alarm_target) == (pytest.approx(0.5), None)
    assert Scores("boxes", images, 0.5).metrics()["false_alarm_rate"] is None


@pytest.mark.parametrize("mislabelled", [(0.97, 0.96, 0.95, 0.94), (0.95, 0.8, 0.7), (0.6, 0.6, 0.6, 0.6)])
def test_a_few_negatives_that_show_smoke_are_named_and_do_not_decide_the_threshold(mislabelled):
    clean = [image(n / 200, 0) for n in range(41)] + [image(best, 1) for best in np.linspace(0.3, 0.9, 60)]
    images = clean + [image(best, 0) for best in mislabelled]
    point = choose_threshold("boxes", images, 0.03)
    assert point.threshold == pytest.approx(choose_threshold("boxes", clean, 0.03).threshold)
    assert tuple(found.score for found in suspicious_negatives(images, point)) == mislabelled


def test_no_false_alarm_rate_is_worth_a_blind_threshold():
    images = [image(0.95, 0)] * 20 + [image(0.1, 0)] * 25 + [image(0.7, 1)] * 60
    point = choose_threshold("boxes", images, 0.03)
    assert point.threshold < 0.7 and point.false_alarm_target is None


def test_a_picture_in_which_nothing_can_be_seen_is_never_right_without_smoke_found():
    dark = [reply([]).model_copy(update={"blind": "too_dark"})] * 2
    images, point = score("boxes", [sample([(0, 0, 9, 9)]), sample()], dark, 0.5)
    assert (point.metrics["image_recall"], point.metrics["cannot_see_rate"]) == (0, 1)
    assert not any(found.is_right(0.5) for found in images)
