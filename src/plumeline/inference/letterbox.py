"""Feeding an imported YOLO detector, and reading its candidates, as it was done when it was validated."""

import cv2
import numpy as np

from plumeline.core.geometry import PADDING_GREY, Floats, Window, scaled
from plumeline.core.limits import MAX_BOXES
from plumeline.inference.boxes import Detections, suppress_overlaps
from plumeline.inference.views import View, cropped
from plumeline.media import images
from plumeline.models.imported import ImportedArchitecture, Layout

_NMS_IOU: dict[Layout, float] = {"yolov5": 0.45, "yolov8": 0.7, "end-to-end": 1}
"""The defaults of the programs that export each layout. At 1, nothing is suppressed."""
_MAX_CANDIDATES = 3000


def letterboxed(picture: images.Picture, window: Window, architecture: ImportedArchitecture) -> View:
    """Centred on grey. The resize is plain bilinear, because any other would move the boxes."""
    crop = cropped(picture, window)
    size = window[2] - window[0], window[3] - window[1]
    content = scaled(size, min(np.divide(architecture.input_size, size)))
    spare = np.subtract(architecture.input_size, content)
    if architecture.stride:
        spare %= architecture.stride
    left, top = (spare // 2).tolist()
    right, bottom = (spare - spare // 2).tolist()
    resized = cv2.resize(crop, content, interpolation=cv2.INTER_LINEAR)
    padded = cv2.copyMakeBorder(
        resized, top, bottom, left, right, cv2.BORDER_CONSTANT, value=[PADDING_GREY] * 3
    )
    return View(np.asarray(padded, np.uint8), window, content, offset=(left, top))


def detect(layout: Layout, view: View, rows: Floats, threshold: float) -> Detections:
    """Overlaps are judged before the boxes are cut to the picture. A row of another class scores 0."""
    half = rows[:, 2:4] / 2
    corners = np.stack([rows[:, :2] - half, rows[:, :2] + half], axis=1, dtype=np.float32)
    corners -= view.offset
    clipped = corners.clip(0, view.content)
    in_picture = np.min(clipped[:, 1] - clipped[:, 0], axis=1) > 0
    scores = rows[:, 4]
    likely = np.flatnonzero((scores >= np.float64(threshold)) & (scores > 0))
    likely = likely[np.argsort(-scores[likely], kind="stable")[:_MAX_CANDIDATES]]
    kept = likely[suppress_overlaps(corners[likely].reshape(-1, 4), scores[likely], _NMS_IOU[layout])]
    kept = kept[in_picture[kept]][:MAX_BOXES]
    boxes = (clipped[kept] * view.scale + view.window[:2]).reshape(-1, 4)
    return Detections(boxes, scores[kept], float(scores[in_picture].max(initial=0)))
