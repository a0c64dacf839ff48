from pathlib import Path

import numpy as np
import pytest
import torch

from plumeline.datasets.sample import Sample
from plumeline.media import rle
from plumeline.networks.bepanet.loss import UNKNOWN, SegmentationLoss
from plumeline.schema.prediction import Prediction, Reply
from plumeline.training.teaching import taught

PLUME = (20, 10, 40, 50)


def filled(box):
    mask = np.zeros((60, 80), np.uint8)
    mask[box[1] : box[3], box[0] : box[2]] = 1
    return mask


def lesson(task, confidence, boxes=(), outlines=True, blind=None):
    """From a teacher whose threshold is 0.5."""
    found = Prediction.from_xyxy(PLUME, confidence, rle.from_mask(filled(PLUME)) if outlines else None)
    reply = Reply(
        model={"name": "m", "version": 1}, image={"width": 80, "height": 60}, smoke=True, score=confidence,
        threshold=0.001, time=0, predictions=[found], blind=blind,
    )  # fmt: skip
    sample = Sample(Path(), "a.jpg", (80, 60), np.array(boxes, np.float32).reshape(-1, 4), None, "a", 0)
    return taught(sample, reply, 0.5, task)


@pytest.mark.parametrize("task", ["boxes", "masks"])
def test_an_unlabelled_picture_is_smoke_or_clear_only_where_the_teacher_is_sure(task):
    assert lesson(task, 0.9).boxes.tolist() == [list(PLUME)]
    assert not lesson(task, 0.1).has_smoke
    assert lesson(task, 0.3) is None and lesson(task, 0.1, blind="too_dark") is None


def test_a_box_keeps_the_outline_inside_it_and_leaves_the_rest_unknown():
    sample = lesson("masks", 0.3, [(10, 30, 50, 60)])
    assert (rle.to_mask(sample.mask) == filled((20, 30, 40, 50))).all()
    assert (rle.to_mask(sample.unknown) == filled((20, 10, 40, 30))).all()


@pytest.mark.parametrize("teacher", [{"confidence": 0.01}, {"confidence": 0.9, "outlines": False}])
def test_a_box_without_an_outline_is_never_taught_as_clear(teacher):
    sample = lesson("masks", boxes=[PLUME], **teacher)
    assert (
        sample.has_smoke
        and not rle.area(sample.mask)
        and (rle.to_mask(sample.unknown) == filled(PLUME)).all()
    )


def test_the_loss_asks_of_an_unknown_region_only_that_it_holds_some_smoke():
    labels = torch.from_numpy(UNKNOWN * filled(PLUME))[None, None]
    logits = torch.randn(1, 1, 60, 80, generator=torch.Generator().manual_seed(0), requires_grad=True)
    SegmentationLoss(dice=1, hard_negatives=0.1)(logits, labels).backward()
    inside = logits.grad[labels > 0]
    assert (logits.grad[labels == 0] > 0).all() and (inside != 0).sum() == 1 and inside.min() < 0
