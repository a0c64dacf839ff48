"""What labelling tools draw beside boxes and polygons. Angles are clockwise, in degrees."""

import math

import numpy as np

from plumeline.core.geometry import Floats
from plumeline.core.limits import MAX_IMAGE_PIXELS
from plumeline.datasets.readers.listing import Extent, LabelError
from plumeline.media import rle
from plumeline.schema.prediction import Rle


def _turned(vertices: Floats, degrees: float, pivot: Floats) -> Floats:
    if not math.isfinite(degrees):
        raise ValueError("a rotation is not a number")
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return ((vertices - pivot) @ np.array([[cos, sin], [-sin, cos]]) + pivot).astype(np.float32)


def box_around(vertices: Floats) -> Floats:
    return np.stack([vertices.min(0), vertices.max(0)])


def upright_box(corners: Floats, degrees: float, pivot: Floats | None = None) -> Floats:
    """The box around one that was turned about `pivot`, or else about its centre."""
    if not degrees:
        return corners
    vertices = np.array([(x, y) for x in corners[:, 0] for y in corners[:, 1]])
    return box_around(_turned(vertices, degrees, corners.mean(0) if pivot is None else pivot))


def ellipse(centre: Floats, radii: Floats, degrees: float = 0) -> Floats:
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    ring = centre + radii * np.stack([np.cos(angles), np.sin(angles)], 1)
    return _turned(ring, degrees, centre) if degrees else ring


def mask_size(extent: Extent | None, where: str) -> tuple[int, int]:
    if not extent or extent[0] * extent[1] > MAX_IMAGE_PIXELS:
        raise LabelError(where, "the size that goes with the mask is missing or too large")
    return int(extent[0]), int(extent[1])


def pasted(patch: np.ndarray, corner: Floats, extent: Extent | None, where: str) -> Rle:
    """The whole image's mask, from a patch of it whose top left pixel is at `corner`."""
    width, height = mask_size(extent, where)
    left, top = map(int, corner)
    mask = np.zeros((height, width), np.uint8)
    inside = patch[max(0, -top) : max(0, height - top), max(0, -left) : max(0, width - left)]
    mask[max(0, top) :, max(0, left) :][: inside.shape[0], : inside.shape[1]] = inside
    return rle.from_mask(mask)
