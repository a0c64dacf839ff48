"""From an image to the network's inputs: the whole frame first, and then any tiles."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from plumeline.core.errors import TooLarge
from plumeline.core.geometry import PADDING_GREY, Pixels, Size, Window, bucket_for, fitted, tiles
from plumeline.core.limits import MAX_TILES
from plumeline.media import images


@dataclass(frozen=True)
class View:
    pixels: Pixels
    """In one of the buckets: the window's content at the top left, and grey beyond it."""
    window: Window
    """What it shows of the original."""
    content: Size

    @property
    def scale(self) -> np.ndarray:
        """Original pixels for each input pixel, in x and y."""
        left, top, right, bottom = self.window
        return np.array([right - left, bottom - top]) / self.content


def windows_of(size: Size, tile: int | None) -> list[Window]:
    parts = tiles(size, tile) if tile and tile < max(size) else []
    if len(parts) > MAX_TILES:
        raise TooLarge(
            f"tile={tile} makes {len(parts)} tiles and the limit is {MAX_TILES}. Use larger tiles."
        )
    return [(0, 0, *size), *parts]


def detail_needed(size: Size, image_size: int, tile: int | None) -> int:
    """The long side at which the picture must be decoded."""
    return math.ceil(image_size * max(1, max(size) / tile)) if tile else image_size


def view_of(picture: images.Picture, window: Window, image_size: int) -> View:
    left, top, right, bottom = window
    size = right - left, bottom - top
    fx, fy = np.divide(images.size_of(picture.pixels), picture.size)
    x, y = round(left * fx), round(top * fy)
    crop = picture.pixels[y : max(y + 1, round(bottom * fy)), x : max(x + 1, round(right * fx))]
    content, (width, height) = fitted(size, image_size), bucket_for(size, image_size)
    borders = 0, height - content[1], 0, width - content[0]
    padded = cv2.copyMakeBorder(
        images.resize(crop, content), *borders, cv2.BORDER_CONSTANT, value=[PADDING_GREY] * 3
    )
    return View(np.asarray(padded, np.uint8), window, content)
