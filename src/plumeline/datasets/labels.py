"""From a record's shapes or mask to boxes and a mask in the image's own pixels."""

from collections.abc import Collection
from pathlib import Path

import cv2
import numpy as np
from pycocotools import mask as coco

from plumeline.core.geometry import Floats, Pixels, Size
from plumeline.datasets.classes import is_called_smoke
from plumeline.datasets.readers.listing import LabelError, Record, Shape
from plumeline.media import images, rle
from plumeline.schema.prediction import Box, Rle

_SPILL = 0.25
"""How far a label may run past the image, as a share of its side, before it is taken for an error."""


def _check_proportions(labelled: tuple[float, float], size: Size, where: object) -> None:
    if abs(labelled[0] * size[1] / (labelled[1] * size[0]) - 1) > 0.03:
        raise LabelError(
            where,
            f"labelled at {labelled[0]:g}×{labelled[1]:g}, but the upright image is {size[0]}×{size[1]}; "
            "was it rotated or cropped after labelling?",
        )


def boxes_of(mask: Pixels) -> Floats:
    """One box for each plume. Pieces that almost touch are one plume, and specks are none."""
    left, top, width, height = cv2.boundingRect(mask)
    if not width:
        return np.zeros((0, 4), np.float32)
    reach = max(3, max(mask.shape) // 80) | 1
    mask = mask[top : top + height, left : left + width]
    count, plumes, stats, _ = cv2.connectedComponentsWithStats(
        cv2.dilate(mask, np.ones((reach, reach), np.uint8))
    )
    boxes = []
    for index in range(1, count):
        x, y, w, h, area = stats[index]
        if area >= 0.02 * stats[1:, 4].max():
            dx, dy, w, h = cv2.boundingRect(
                (plumes[y : y + h, x : x + w] == index) * mask[y : y + h, x : x + w]
            )
            boxes.append(np.array([0, 0, w, h]) + [left + x + dx, top + y + dy] * 2)
    return np.array(boxes, np.float32)


def _at_size(mask: Pixels, size: Size, where: object) -> Pixels:
    if images.size_of(mask) == size:
        return mask
    _check_proportions(images.size_of(mask), size, where)
    return np.asarray(cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT), np.uint8)


def _place(shape: Shape, scale: np.ndarray, size: Size) -> tuple[Box, Rle | None]:
    mask, rings = None, [ring * scale for ring in shape.polygons if len(ring) >= 3]
    extremes = [*rings, *([] if shape.corners is None else [shape.corners * scale])]
    if any((np.abs(vertices / size - 0.5) > 0.5 + _SPILL).any() for vertices in extremes):
        raise LabelError(shape.where, f"lies far outside the {size[0]}×{size[1]} image")
    if shape.rle:
        mask = rle.from_mask(_at_size(rle.to_mask(shape.rle), size, shape.where))
        extremes = extremes or [np.reshape(rle.bounds(mask), (2, 2))]
    elif rings:
        drawn = coco.merge(coco.frPyObjects([ring.ravel().tolist() for ring in rings], size[1], size[0]))
        mask = Rle(size=drawn["size"], counts=drawn["counts"].decode())
    if not extremes:
        raise LabelError(shape.where, "is neither a box nor an outline")
    vertices = (extremes[-1] if shape.corners is not None else np.concatenate(extremes)).clip(0, size)
    (left, top), (right, bottom) = vertices.min(0), vertices.max(0)
    if min(right - left, bottom - top) < 0.5:
        raise LabelError(shape.where, "has no area inside the image")
    return (left, top, right, bottom), mask


def from_mask(mask: Pixels, size: Size, file: Path) -> tuple[Floats, Rle | None]:
    mask = _at_size(mask, size, file)
    return boxes_of(mask), rle.from_mask(mask)


def _check_attributes(record: Record, smoke_classes: Collection[str]) -> None:
    """Only a class makes a shape smoke, so smoke that is named in any other way would be lost."""
    is_marked = any(shape.label in smoke_classes for shape in record.shapes)
    for label, text in record.attributes:
        names_smoke = is_called_smoke(text) or (text in smoke_classes and not text.isdecimal())
        if names_smoke and label not in smoke_classes and (label or not is_marked):
            raise LabelError(
                record.where,
                f"{label or 'the image'} is described as {text[:60]!r}, but its class is not smoke; "
                "give smoke a shape of its own class",
            )


def from_shapes(record: Record, size: Size, smoke_classes: Collection[str]) -> tuple[Floats, Rle | None]:
    _check_attributes(record, smoke_classes)
    smoke = [shape for shape in record.shapes if shape.label in smoke_classes]
    shapes = [shape for shape in smoke if not shape.is_tag]
    if smoke and not shapes:
        raise LabelError(record.where, f"is tagged as {smoke[0].label}, but has no box or outline of it")
    if record.extent and shapes:
        _check_proportions(record.extent, size, shapes[0].where)
    scale = np.divide(size, (1, 1) if record.relative else record.extent or size)
    placed = [_place(shape, scale, size) for shape in shapes]
    boxes = np.array(list(dict.fromkeys(box for box, _ in placed)), np.float32).reshape(-1, 4)
    masks = [mask for _, mask in placed if mask]
    return boxes, rle.union(masks, size) if len(masks) == len(placed) else None
