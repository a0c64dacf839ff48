"""Judging masks."""

import math
from collections.abc import Sequence
from statistics import fmean

import cv2
import numpy as np

from plumeline.core.geometry import Pixels, fitted
from plumeline.datasets.checks import SIZES, relative_sizes
from plumeline.datasets.sample import Sample
from plumeline.media import rle
from plumeline.schema.prediction import Reply, Rle
from plumeline.schema.spec import Metrics

_TOLERANCE = 0.0075
"""How far a boundary may be off, as a share of the image's diagonal (Csurka et al., 2013)."""


def boundary_f_score(found: Pixels, truth: Pixels) -> float:
    reach = 2 * max(1, round(_TOLERANCE * math.hypot(*truth.shape))) + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (reach, reach))
    a, b = (mask - cv2.erode(mask, np.ones((3, 3), np.uint8)) for mask in (found, truth))
    if not (a.any() and b.any()):
        return float(np.array_equal(found, truth))
    precision, recall = (
        np.count_nonzero(x * cv2.dilate(y, disc)) / np.count_nonzero(x) for x, y in ((a, b), (b, a))
    )
    return 2 * precision * recall / max(precision + recall, 1e-9)


def _regions(reply: Reply) -> list[Rle]:
    return [prediction.rle for prediction in reply.predictions if prediction.rle]


class MaskJudge:
    def __init__(self, samples: Sequence[Sample], replies: Sequence[Reply]) -> None:
        self._pairs = list(zip(samples, replies, strict=True))

    def amounts(self, image: int) -> tuple[int, list[int], list[int]]:
        """The truth, and what each prediction claimed and got right."""
        sample, reply = self._pairs[image]
        assert sample.mask is not None
        regions = _regions(reply)
        return (
            rle.area(sample.mask),
            [*map(rle.area, regions)],
            [rle.shared_area(r, sample.mask) for r in regions],
        )

    def metrics(self, threshold: float) -> Metrics:
        boundaries, by_size = [], {size: list[float]() for size in SIZES}
        for sample, reply in self._pairs:
            if not sample.has_smoke or sample.mask is None:
                continue
            found = rle.union(_regions(reply.at(threshold)), sample.size)
            size = fitted(sample.size, min(1024, max(sample.size)))
            boundaries.append(boundary_f_score(rle.to_mask(found, size), rle.to_mask(sample.mask, size)))
            shared, largest = rle.shared_area(found, sample.mask), relative_sizes(sample).max()
            kind = next(name for name, (_, high) in SIZES.items() if largest < high)
            by_size[kind].append(shared / max(1, rle.area(found) + rle.area(sample.mask) - shared))
        means = {f"miou_{size}": fmean(ious) if ious else None for size, ious in by_size.items()}
        return {"boundary_f": fmean(boundaries) if boundaries else None} | means
