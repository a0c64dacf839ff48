"""Labels made from a teacher's replies: for pictures that have none, and outlines for those with boxes."""

from dataclasses import replace

import numpy as np

from plumeline.core.geometry import Floats, Pixels
from plumeline.datasets.sample import Sample
from plumeline.media import rle
from plumeline.models.definition import Task
from plumeline.schema.prediction import Reply, with_odds

_DOUBT = 4
"""Under its threshold, the teacher is in doubt until the odds of smoke are this many times lower."""
_LEAST_FILL = 0.1
"""The share of a box that the teacher must outline for its outline to be trusted."""


def _outline(reply: Reply, sample: Sample) -> Pixels:
    """Empty if the teacher is a detector."""
    return rle.to_mask(
        rle.union([found.rle for found in reply.predictions if found.rle], sample.size), sample.size
    )


def _with_masks(sample: Sample, boxes: Floats, outline: Pixels) -> Sample:
    """Smoke is what is both boxed and outlined. Boxes often cover only part of a plume, so the rest of the
    outline is unknown, and so is a box that the teacher left nearly empty."""
    smoke, unknown = np.zeros_like(outline), outline.copy()
    for left, top, right, bottom in boxes.round().astype(int):
        inside = np.s_[top : max(bottom, top + 1), left : max(right, left + 1)]
        if outline[inside].mean() >= _LEAST_FILL:
            smoke[inside] = outline[inside]
        else:
            unknown[inside] = 1
    unknown[smoke > 0] = 0
    return replace(sample, boxes=boxes, mask=rle.from_mask(smoke), unknown=rle.from_mask(unknown))


def taught(sample: Sample, reply: Reply, threshold: float, task: Task) -> Sample | None:
    """The sample as a student of `task` needs it, or None where the teacher is in doubt.

    A sample's own boxes are kept. `reply` holds predictions down to well under the teacher's `threshold`.
    """
    doubtful = reply.at(with_odds(threshold, 1 / _DOUBT))
    boxes = sample.boxes
    if not sample.has_smoke:
        found = reply.at(threshold)
        if found.cannot_see or found.smoke != doubtful.smoke:
            return None
        boxes = np.array([prediction.xyxy for prediction in found.predictions], np.float32).reshape(-1, 4)
    if task == "masks":
        return _with_masks(sample, boxes, _outline(doubtful, sample))
    return replace(sample, boxes=boxes, mask=None)
