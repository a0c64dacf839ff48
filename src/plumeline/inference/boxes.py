"""From the detector's candidates to boxes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from plumeline.core.geometry import Floats, areas, intersections
from plumeline.core.limits import MAX_BOXES
from plumeline.inference.views import View
from plumeline.schema.prediction import Prediction, with_odds

_NMS_IOU = 0.45
_MIN_CANDIDATES, _MAX_CANDIDATES = 64, 1000
_PIECE_SHARE = 0.6
_JOINING_SHARE = 0.5
"""Of a box's score, for another view's to be joined to it."""


class Detections(NamedTuple):
    """Of one view, best first, in the original's pixels."""

    boxes: Floats
    scores: Floats
    best: float
    """The best score, whether or not it reaches the threshold."""


def suppress_overlaps(boxes: Floats, scores: Floats, iou: float) -> list[int]:
    """The indices that non-maximum suppression keeps, best first."""
    sized = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
    return list(cv2.dnn.NMSBoxes(sized.tolist(), scores.tolist(), 0.0, iou))


def _candidates(view: View, rows: Floats) -> tuple[Floats, Floats]:
    """Boxes in the original's pixels with their scores, without those that lie in the padding."""
    corners = np.stack([rows[:, :2] - rows[:, 2:4] / 2, rows[:, :2] + rows[:, 2:4] / 2], axis=1)
    corners = corners.clip(0, view.content)
    real = ((corners[:, 1] - corners[:, 0]) >= 0.5).all(1) & view.holds(rows[:, :2])
    return (corners[real] * view.scale + view.window[:2]).reshape(-1, 4), rows[real, 4]


def _detect(view: View, rows: Floats, threshold: float) -> Detections:
    if view.discount:
        rows = np.column_stack(
            [rows[:, :4], with_odds(rows[:, 4], view.discount.odds_for(np.maximum(rows[:, 2], rows[:, 3])))]
        )
    passing = int(np.count_nonzero(rows[:, 4] >= np.float64(threshold)))
    count = min(max(passing, _MIN_CANDIDATES), _MAX_CANDIDATES, len(rows))
    boxes, scores = _candidates(view, rows[np.sort(np.argpartition(-rows[:, 4], count - 1)[:count])])
    best, likely = float(scores.max(initial=0)), scores >= np.float64(threshold)
    boxes, scores = boxes[likely], scores[likely]
    if not len(boxes):
        return Detections(boxes, scores, best)
    kept = suppress_overlaps(boxes, scores, _NMS_IOU)[:MAX_BOXES]
    return Detections(boxes[kept], scores[kept], best)


def _merge(boxes: Floats, scores: Floats, view_of: np.ndarray) -> tuple[Floats, Floats]:
    """A tile sees only a piece of a plume, so across views overlap is judged by the smaller box.

    Boxes that agree are joined. A far weaker one is dropped if it is a piece, and else stands alone.
    """
    waiting, kept, boxes = np.argsort(-scores, kind="stable"), list[int](), boxes.copy()
    while len(waiting) and len(kept) < MAX_BOXES:
        best, waiting = waiting[0], waiting[1:]
        own, sizes = boxes[best][None], areas(boxes[waiting])
        overlaps = intersections(own, boxes[waiting])[0] > _PIECE_SHARE * np.minimum(areas(own), sizes)
        joined = (
            overlaps
            & (view_of[waiting] != view_of[best])
            & (scores[waiting] >= _JOINING_SHARE * scores[best])
        )
        parts = np.vstack([own, boxes[waiting[joined]]])
        boxes[best] = *parts[:, :2].min(0), *parts[:, 2:].max(0)
        pieces = intersections(boxes[best][None], boxes[waiting])[0] > _PIECE_SHARE * sizes
        waiting = waiting[~(joined | pieces)]
        kept.append(int(best))
    return boxes[kept], scores[kept]


def find_boxes(
    views: Sequence[View],
    outputs: Sequence[Floats],
    threshold: float,
    detect: Callable[[View, Floats, float], Detections] = _detect,
) -> tuple[list[Prediction], float]:
    """The predictions, best first, and the image's score. No box's shape depends on the threshold."""
    floor = _JOINING_SHARE * threshold if len(views) > 1 else threshold
    found = [detect(view, rows, floor) for view, rows in zip(views, outputs, strict=True)]
    boxes = np.concatenate([f.boxes for f in found])
    scores = np.concatenate([f.scores for f in found])
    view_of = np.repeat(np.arange(len(found)), [len(f.scores) for f in found])
    if len(views) > 1:
        boxes, scores = _merge(boxes, scores, view_of)
    pairs = zip(boxes.tolist(), scores.tolist(), strict=True)
    predictions = [Prediction.from_xyxy(box, score) for box, score in pairs if score >= threshold]
    return predictions, max(f.best for f in found)
