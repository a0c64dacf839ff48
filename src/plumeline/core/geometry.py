"""Sizes, buckets, tiles and box overlap. Sizes are (width, height); boxes are xyxy."""

import math

import numpy as np
from numpy.typing import NDArray

Size = tuple[int, int]
Window = tuple[int, int, int, int]
Floats = NDArray[np.float32]
Pixels = NDArray[np.uint8]

PADDING_GREY = 114
MIN_SIDE = 96
_ASPECTS = (1 / 3, 9 / 16, 3 / 4, 1)
_TILE_OVERLAP = 0.2
_GRID_OVERLAP = 0.1


def scaled(size: Size, factor: float) -> Size:
    return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))


def fitted(size: Size, long_side: int) -> Size:
    return scaled(size, long_side / max(size))


def buckets(long_side: int) -> list[Size]:
    """The network's input shapes, smallest first. A few fixed ones keep padding and compiling small."""
    short_sides = sorted({max(MIN_SIDE, math.ceil(long_side * aspect / 32) * 32) for aspect in _ASPECTS})
    return list(dict.fromkeys(s for short in short_sides for s in ((long_side, short), (short, long_side))))


def bucket_for(size: Size, long_side: int) -> Size:
    width, height = fitted(size, long_side)
    return next(shape for shape in buckets(long_side) if shape[0] >= width and shape[1] >= height)


def _tile_starts(length: int, tile: int) -> list[int]:
    count = 1 + max(0, math.ceil((length - tile) / (tile * (1 - _TILE_OVERLAP))))
    return [round(start) for start in np.linspace(0, max(0, length - tile), count)]


def tiles(size: Size, tile: int) -> list[Window]:
    """Evenly spaced windows, at most `tile` pixels a side, that cover the image and overlap by a fifth."""
    width, height = size
    return [
        (x, y, min(x + tile, width), min(y + tile, height))
        for y in _tile_starts(height, tile)
        for x in _tile_starts(width, tile)
    ]


def _grid_spans(length: int, count: int) -> list[tuple[int, int]]:
    side = math.ceil(length / (count - (count - 1) * _GRID_OVERLAP))
    return [(round(start), round(start) + side) for start in np.linspace(0, length - side, count)]


def grid(size: Size, count: int) -> list[Window]:
    """Windows that cover the image and overlap by a tenth, `count` of them along its long side.

    They have the image's own shape, unless that is narrower than 16:9.
    """
    counts = [min(count, math.ceil(count * side / max(size) * 16 / 9)) for side in size]
    columns, rows = map(_grid_spans, size, counts)
    return [(left, top, right, bottom) for top, bottom in rows for left, right in columns]


def areas(boxes: Floats) -> Floats:
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def intersections(a: Floats, b: Floats) -> Floats:
    """(N, 4) and (M, 4) to (N, M)."""
    sides = np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2])
    return sides.clip(min=0).prod(axis=2)


def strips(size: Size) -> list[slice]:
    """Rows of about a megapixel each, for work whose intermediate copies must stay small."""
    width, height = size
    step = max(1, 2**20 // width)
    return [slice(top, min(top + step, height)) for top in range(0, height, step)]
