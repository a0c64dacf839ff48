"""Reading a mask file: 0/1, 0/255, palette, colour, transparent or JPEG-compressed."""

from collections.abc import Collection
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from plumeline.core.geometry import Pixels
from plumeline.media import images

_CLASS_NUMBERS = 32
"""Grey values below this are class numbers, or noise in a JPEG."""
_VOID = ((255, 255, 255), (224, 224, 192))
"""Beside classes, these mark pixels to ignore: in numbered masks, and in Pascal VOC's palette."""

Colour = tuple[int, ...]


def _classes(rgb: Image.Image) -> dict[str, Colour]:
    """The classes of a mask that has a few flat colours, by number or by colour. Plain greys are none."""
    used = [colour for _, colour in rgb.getcolors(_CLASS_NUMBERS) or [] if isinstance(colour, tuple)]
    background = min(used, key=max, default=(0,))
    marks = [colour for colour in used if colour not in _VOID and max(colour) > 0]
    greys = [colour for colour in marks if len(set(colour)) == 1]
    if greys == marks:
        return (
            {str(grey[0]): grey for grey in greys} if all(grey[0] < _CLASS_NUMBERS for grey in greys) else {}
        )
    return {
        "#{:02x}{:02x}{:02x}".format(*colour): colour
        for colour in marks
        if colour != background or max(colour) > 100
    }


def read_mask(file: Path, smoke: Collection[str] = ()) -> tuple[Pixels, set[str]]:
    """Zeros and ones, and the classes that the file holds. Those named in `smoke` count, or else all."""
    stored = images.open_image(file.read_bytes())
    image, lossy = images.load_upright(stored)[0], stored.format == "JPEG"
    if image.mode == "P" and not any(image.getpalette() or []):
        image = Image.fromarray(np.asarray(image))  # class numbers under an all-black palette
    if image.has_transparency_data and (alpha := np.asarray(image.convert("RGBA"))[..., 3]).min() < 128:
        values = alpha
    elif image.mode in ("I;16", "I", "F") and (deep := np.asarray(image)).max() > 255:
        values = deep
    elif image.mode == "F":
        values = np.asarray(image)
    else:
        pixels = np.asarray(rgb := image.convert("RGB"))
        if classes := {} if lossy else _classes(rgb):
            mask = np.zeros(pixels.shape[:2], np.uint8)
            for colour in (colour for name, colour in classes.items() if not smoke or name in smoke):
                mask[cv2.inRange(pixels, np.array(colour), np.array(colour)) > 0] = 1
            return mask, set(classes)
        values = np.maximum(np.maximum(pixels[..., 0], pixels[..., 1]), pixels[..., 2])
    return (values > max(values.max() / 2, _CLASS_NUMBERS * lossy)).astype(np.uint8), set()
