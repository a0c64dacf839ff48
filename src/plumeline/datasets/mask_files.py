"""The values in a mask file: grey, palette, colour, 16-bit, transparent or JPEG-compressed."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from plumeline.core.errors import PlumelineError
from plumeline.core.geometry import Pixels
from plumeline.media import images, integrity

NOISE = 32
"""Smoothing and compression move a value by less than this. Greys below it are class numbers."""
_MOST_VALUES = 32
"""A file with more has been smoothed or compressed."""

Colour = tuple[int, ...]


class Value(NamedTuple):
    name: str
    """A number for a grey, and `#rrggbb` for a colour."""
    colour: Colour

    @classmethod
    def of(cls, colour: Colour) -> "Value":
        return cls(str(colour[0]) if len(set(colour)) == 1 else hex_of(colour), colour)


def hex_of(colour: Colour) -> str:
    return "#{:02x}{:02x}{:02x}".format(*colour)


def distance(a: Colour, b: Colour) -> int:
    return max(abs(x - y) for x, y in zip(a, b, strict=True))


BLACK = Value.of((0, 0, 0))
WHITE = Value.of((255, 255, 255))


@dataclass(frozen=True)
class FlatMask:
    """A few exact values."""

    codes: Pixels
    values: dict[int, Value]
    """By code."""
    areas: dict[int, int]
    """By code."""
    has_palette: bool = False
    """Whether the codes are the file's own palette indices."""


@dataclass(frozen=True)
class SoftMask:
    """Smoothed or compressed, so that its values blend into each other."""

    pixels: Pixels
    """(H, W, 1) or (H, W, 3)."""
    is_lossy: bool = False


def brightest(pixels: np.ndarray) -> Pixels:
    """Each pixel's greatest channel. NumPy's max is far slower along so short an axis."""
    return np.maximum.reduce(cv2.split(pixels))


def _areas(codes: Image.Image) -> dict[int, int]:
    return {code: area for code, area in enumerate(codes.histogram()) if area}


def _was_compressed(colours: Iterable[Colour]) -> bool:
    """A JPEG that was saved again as a PNG has 254 beside 255, which nobody would choose for two classes."""
    bright = [colour for colour in colours if max(colour) > 127]
    return any(distance(a, b) <= 4 for a, b in combinations(bright, 2))


def _from_greys(image: Image.Image) -> FlatMask | SoftMask:
    areas = _areas(image)
    if len(areas) > _MOST_VALUES or _was_compressed((code,) for code in areas):
        return SoftMask(np.asarray(image)[..., None])
    return FlatMask(np.asarray(image), {code: Value.of((code,) * 3) for code in areas}, areas)


def _from_colours(image: Image.Image) -> FlatMask | SoftMask:
    pixels = np.asarray(image)
    used = image.getcolors(_MOST_VALUES)
    if used is None or _was_compressed(tuple(np.array(colour).tolist()) for _, colour in used):
        return SoftMask(pixels)
    codes = np.zeros(pixels.shape[:2], np.uint8)
    values = {}
    for code, (_, colour) in enumerate(used):
        bound = np.array(colour)
        codes[cv2.inRange(pixels, bound, bound) > 0] = code
        values[code] = Value.of(tuple(bound.tolist()))
    return FlatMask(codes, values, {code: area for code, (area, _) in enumerate(used)})


def _from_palette(image: Image.Image) -> FlatMask | SoftMask:
    areas = _areas(image)
    palette = (image.getpalette() or []) + [0] * 768
    values = {code: Value.of(tuple(palette[3 * code : 3 * code + 3])) for code in areas}
    if not any(palette):  # class numbers under an all-black palette
        return _from_greys(Image.fromarray(np.asarray(image)))
    if len(areas) > _MOST_VALUES or _was_compressed({value.colour for value in values.values()}):
        return _from_colours(image.convert("RGB"))
    return FlatMask(np.asarray(image), values, areas, has_palette=True)


def _from_transparent(rgba: Pixels) -> FlatMask | SoftMask:
    """What is transparent is background. Flat colours are classes, and anything else that shows is white."""
    shows = rgba[..., 3] > rgba[..., 3].max() / 2
    painted = _from_colours(Image.fromarray(np.where(shows[..., None], rgba[..., :3], 0)))
    if isinstance(painted, FlatMask) and set(painted.values.values()) != {BLACK}:
        return painted
    return _from_greys(Image.fromarray(shows).convert("L"))


def _from_deep(numbers: np.ndarray) -> FlatMask | SoftMask:
    """Sixteen bits and more, where full scale is the same as 255."""
    numbers = np.nan_to_num(numbers).clip(min=0)
    used, codes, areas = np.unique(numbers, return_inverse=True, return_counts=True)
    is_whole = bool((used % 1 == 0).all())
    if is_whole and used[-1] <= 255:
        return _from_greys(Image.fromarray(numbers.astype(np.uint8)))
    if not is_whole or len(used) > _MOST_VALUES:
        return SoftMask((numbers * (255 / used[-1])).round().astype(np.uint8)[..., None])
    values = [WHITE if n == 65535 else Value(str(n), (min(n >> 8, 255),) * 3) for n in map(int, used)]
    return FlatMask(codes.astype(np.uint8), dict(enumerate(values)), dict(enumerate(areas.tolist())))


def read_mask(file: Path) -> FlatMask | SoftMask:
    data = file.read_bytes()
    stored = images.open_image(data)
    if stored.format == "JPEG":
        pixels = images.decode(data).pixels
        return SoftMask(pixels[..., :1].copy() if stored.mode == "L" else pixels, is_lossy=True)
    if stored.format == "PNG":
        integrity.check(stored, data)
    else:
        images.decode(data)  # raises for lost data and for several frames
    image = images.load_upright(stored)[0]
    if image.has_transparency_data and (rgba := np.asarray(image.convert("RGBA")))[..., 3].min() < 128:
        return _from_transparent(rgba)
    if image.mode == "P":
        return _from_palette(image)
    if image.mode.startswith(("I", "F")):
        return _from_deep(np.asarray(image))
    if image.mode in ("1", "L", "LA"):
        return _from_greys(image.convert("L"))
    return _from_colours(image.convert("RGB"))


def is_blank(file: Path) -> bool:
    """False where the file cannot be read."""
    try:
        mask = read_mask(file)
    except (PlumelineError, OSError, ValueError):
        return False
    if isinstance(mask, SoftMask):
        return not mask.pixels.any()
    return set(mask.values.values()) == {BLACK}
