"""From an image to the network's inputs: the whole frame first, and then any tiles."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from plumeline.core.errors import TooLarge
from plumeline.core.geometry import (
    PADDING_GREY,
    Floats,
    Pixels,
    Size,
    Window,
    bucket_for,
    fitted,
    grid,
    tiles,
)
from plumeline.core.limits import MAX_TILES
from plumeline.inference.visibility import JUDGED_SIDE
from plumeline.media import images

_MOST_SHRINKING = 2
"""The closer look keeps about this many of the original's pixels to one of the network's, or fewer."""
_MOST_ACROSS = 6
SMALL = 1 / 8
"""The closer look is for plumes of up to this share of a part's long side."""


@dataclass(frozen=True)
class Discount:
    """What keeps the closer look from adding false alarms. The powers were chosen on validation images."""

    parts: int
    small: float
    """In the view's pixels. Most false alarms are larger, and the whole view can judge those better."""

    def odds_for(self, long_sides: np.ndarray) -> np.ndarray:
        """The factor on the odds of findings of these sizes."""
        return self.parts**-0.25 * np.minimum(1, self.small / np.maximum(long_sides, 1)) ** 2


@dataclass(frozen=True)
class View:
    pixels: Pixels
    """The network's input: the window's content, and grey around it."""
    window: Window
    """What it shows of the original."""
    content: Size
    discount: Discount | None = None
    offset: tuple[int, int] = (0, 0)
    """Of the content's top left corner."""

    @property
    def unpadded(self) -> Pixels:
        (left, top), (width, height) = self.offset, self.content
        return self.pixels[top : top + height, left : left + width]

    @property
    def scale(self) -> np.ndarray:
        """Original pixels for each input pixel, in x and y."""
        left, top, right, bottom = self.window
        return np.array([right - left, bottom - top]) / self.content

    def holds(self, centres: Floats) -> np.ndarray:
        """Which of these (N, 2) points of the input are not in the padding, give or take a few pixels."""
        return np.asarray((centres <= np.add(self.content, 4)).all(axis=1))


def _parts(size: Size, across: int) -> list[Window]:
    return grid(size, across) if across > 1 else []


@dataclass(frozen=True)
class Framing:
    """How a picture of some size is looked at."""

    size: Size
    image_size: int
    parts: list[Window]
    across: int = 0
    """How many parts of the closer look lie along the long side. Tiles of a chosen size have none."""

    @classmethod
    def of(cls, size: Size, image_size: int, tile: int | None) -> Self:
        """`tile` is a side in pixels, 0 for one pass, or None for a closer look at a large frame."""
        if tile is None:
            count = min(_MOST_ACROSS, round(max(size) / image_size / _MOST_SHRINKING))
            return cls(size, image_size, _parts(size, count), count)
        parts = tiles(size, tile) if 0 < tile < max(size) else []
        if len(parts) > MAX_TILES:
            raise TooLarge(
                f"tile={tile} makes {len(parts)} tiles and the limit is {MAX_TILES}. Use larger tiles."
            )
        return cls(size, image_size, parts)

    @property
    def detail(self) -> int:
        """The long side at which the picture must be decoded."""
        left, top, right, bottom = self.parts[0] if self.parts else (0, 0, *self.size)
        return max(JUDGED_SIDE, math.ceil(self.image_size * max(self.size) / max(right - left, bottom - top)))

    @property
    def scouts(self) -> list[Window]:
        """A grid of half the parts' detail, unless the whole frame has that much."""
        return _parts(self.size, math.ceil(self.across / 2))

    def views(self, picture: images.Picture, windows: Sequence[Window]) -> list[View]:
        """Of its parts or its scouts."""
        discount = Discount(len(self.parts), SMALL * self.image_size) if self.across else None
        return [view_of(picture, window, self.image_size, discount) for window in windows]


def cropped(picture: images.Picture, window: Window) -> Pixels:
    left, top, right, bottom = window
    fx, fy = np.divide(images.size_of(picture.pixels), picture.size)
    x, y = round(left * fx), round(top * fy)
    return picture.pixels[y : max(y + 1, round(bottom * fy)), x : max(x + 1, round(right * fx))]


def view_of(
    picture: images.Picture, window: Window, image_size: int, discount: Discount | None = None
) -> View:
    """In the smallest bucket that holds it, at the top left."""
    crop = cropped(picture, window)
    size = window[2] - window[0], window[3] - window[1]
    content, (width, height) = fitted(size, image_size), bucket_for(size, image_size)
    borders = 0, height - content[1], 0, width - content[0]
    padded = cv2.copyMakeBorder(
        images.resize(crop, content), *borders, cv2.BORDER_CONSTANT, value=[PADDING_GREY] * 3
    )
    return View(np.asarray(padded, np.uint8), window, content, discount)
