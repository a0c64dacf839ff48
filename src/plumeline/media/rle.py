"""Masks to and from COCO's run-length encoding, which runs down the columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pycocotools import mask as coco

from plumeline.core.geometry import Pixels, Size
from plumeline.schema.prediction import Box, Rle


def _from_coco(rle: dict[str, Any]) -> Rle:
    return Rle(size=rle["size"], counts=rle["counts"].decode())


def from_runs(counts: Sequence[int], size: Size) -> Rle:
    """From run lengths that start with background."""
    return _from_coco(coco.frPyObjects({"size": [size[1], size[0]], "counts": counts}, size[1], size[0]))


def from_mask(mask: np.ndarray) -> Rle:
    return _from_coco(coco.encode(np.asfortranarray(mask, dtype=np.uint8)))


def union(masks: Sequence[Rle], size: Size) -> Rle:
    if not masks:
        return from_runs([size[0] * size[1]], size)
    return _from_coco(coco.merge([mask.model_dump() for mask in masks]))


def shared_area(a: Rle, b: Rle) -> int:
    return int(coco.area(coco.merge([a.model_dump(), b.model_dump()], intersect=True)))


def area(mask: Rle) -> int:
    return int(coco.area(mask.model_dump()))


def bounds(mask: Rle) -> Box:
    left, top, width, height = coco.toBbox(mask.model_dump()).tolist()
    return left, top, left + width, top + height


def to_mask(mask: Rle, size: Size | None = None) -> Pixels:
    """Zeros and ones, sampled down or up to `size` if one is given."""
    columns = coco.decode(mask.model_dump()).T
    if size and size != columns.shape:
        xs, ys = (
            ((np.arange(n) + 0.5) * full / n).astype(int) for n, full in zip(size, columns.shape, strict=True)
        )
        columns = columns[xs][:, ys]
    return np.ascontiguousarray(columns.T)
