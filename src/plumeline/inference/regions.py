"""From the segmenter's logits to smoke regions, without ever filling an array of the original's size."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from plumeline.core.geometry import Floats, Size
from plumeline.core.limits import MAX_REGIONS
from plumeline.inference.views import View
from plumeline.media import rle
from plumeline.schema.prediction import Prediction, Rle

_STRIDE = 4
_CAUTION = 1.5
"""The segmenter's odds spread far wider than the detector's, so it takes a view's discount to this power."""


def _content_logits(view: View, logits: Floats) -> Floats:
    """Cells that span the view's window exactly, with the padding's left out."""
    cells = [math.ceil(side / _STRIDE) for side in view.content]
    sx, sy = (side / _STRIDE / count for side, count in zip(view.content, cells, strict=True))
    if sx == sy == 1:
        return logits[: cells[1], : cells[0]]
    matrix = np.array([[sx, 0, (sx - 1) / 2], [0, sy, (sy - 1) / 2]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(logits, matrix, cells, flags=flags, borderMode=cv2.BORDER_REPLICATE))


def _discounted(view: View, logits: Floats) -> Floats:
    if not view.discount or logits.max() <= 0:
        return logits
    _, regions, stats, _ = cv2.connectedComponentsWithStats((logits > 0).astype(np.uint8))
    discounts = _CAUTION * np.log(
        view.discount.odds_for(_STRIDE * stats[:, 2:4].max(axis=1)), dtype=np.float32
    )
    discounts[0] = 0  # the background
    return np.asarray(logits + discounts[np.asarray(regions, np.int32)], np.float32)


def _combine(views: Sequence[View], outputs: Sequence[Floats]) -> Floats:
    """One map for the image, at the tiles' resolution: the highest logit that any view gave."""
    whole, *parts = (_content_logits(view, logits) for view, logits in zip(views, outputs, strict=True))
    if not parts:
        return whole
    per_pixel = np.minimum(1, 1 / (views[1].scale * _STRIDE))
    canvas = np.asarray(
        cv2.resize(whole, np.ceil(views[0].window[2:] * per_pixel).astype(int).tolist()), np.float32
    )
    per_pixel = np.divide(canvas.shape[::-1], views[0].window[2:])
    for view, logits in zip(views[1:], parts, strict=True):
        left, top, right, bottom = np.round(np.multiply(view.window, np.tile(per_pixel, 2))).astype(int)
        if (place := canvas[top:bottom, left:right]).size:
            np.maximum(place, cv2.resize(_discounted(view, logits), place.shape[::-1]), out=place)
    return canvas


def positive_part(field: Floats, size: Size) -> Rle:
    """Where `field`, resized bilinearly to `size`, is above zero.

    The field is stretched sideways only. Down each column it is then piecewise linear, so the rows
    at which it crosses zero follow from two neighbouring values, and those rows are the run ends.
    """
    (width, height), rows = size, len(field)
    columns = np.asarray(cv2.resize(np.ascontiguousarray(field.T), (rows, width)))  # (width, rows)
    inside = np.zeros((width, rows + 2), bool)
    inside[:, 1:-1] = columns > 0
    x, gap = np.divmod(np.flatnonzero(inside[:, 1:] != inside[:, :-1]), rows + 1)
    above, below = columns[x, np.maximum(gap - 1, 0)], columns[x, np.minimum(gap, rows - 1)]
    crossing = gap - 0.5 + above / np.where(above == below, 1, above - below)
    y = np.where(gap == 0, 0, np.where(gap == rows, height, np.ceil(crossing * height / rows - 0.5)))
    ends, repeats = np.unique(x * height + y.clip(0, height).astype(np.int64), return_counts=True)
    ends = ends[(repeats % 2 == 1) & (ends < width * height)]  # a run of no length joins its neighbours
    return rle.from_runs(np.diff(ends, prepend=0, append=width * height).tolist(), size)


def _probability(logit: float) -> float:
    return 1 / (1 + math.exp(-max(logit, -50)))


def find_regions(
    views: Sequence[View], outputs: Sequence[Floats], threshold: float
) -> tuple[list[Prediction], float]:
    """The predictions, best first, and the image's score.

    Regions are outlined at half the image's highest probability, and a region's confidence is its
    own highest. So a threshold chooses among regions and never changes their shape.
    """
    logits, size = _combine(views, outputs), views[0].window[2:]
    score = _probability(float(logits.max()))
    if score < threshold:
        return [], score
    field = logits - math.log(score / (2 - score))
    smoky = field > 0
    count, numbers = cv2.connectedComponents(smoky.astype(np.uint8))
    peaks = np.full(count, -np.inf, np.float32)
    np.maximum.at(peaks, numbers[smoky].astype(np.intp), logits[smoky])
    predictions = []
    for number in np.argsort(-peaks)[: min(count - 1, MAX_REGIONS)]:
        if (confidence := _probability(float(peaks[number]))) < threshold:
            break
        own = np.where(smoky & (numbers != number), np.float32(-1), field)
        mask = positive_part(own, size)
        if not rle.area(mask):  # the original has fewer pixels than the map has cells
            row, column = np.unravel_index(own.argmax(), own.shape)
            start = column * size[0] // own.shape[1] * size[1] + row * size[1] // own.shape[0]
            mask = rle.from_runs([int(start), 1, size[0] * size[1] - int(start) - 1], size)
        coverage = rle.area(mask) / (size[0] * size[1])
        predictions.append(Prediction.from_xyxy(rle.bounds(mask), confidence, mask, coverage))
    return predictions, score
