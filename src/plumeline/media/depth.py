"""Pictures of more than 8 bits. Cameras put 10, 12 or 14 bits into a 16-bit file, and do not say so."""

import cv2
import numpy as np
from PIL import Image

from plumeline.core.geometry import Pixels, strips

_WHITES = (2**8 - 1, 2**10 - 1, 2**12 - 1, 2**14 - 1, 2**16 - 1)
_HOT_PIXELS = 1e-4
"""The share of values that may lie above white."""


def white_of(values: np.ndarray) -> int:
    """The top of the smallest usual range that holds the values."""
    whites = (1, *_WHITES) if values.dtype.kind == "f" else _WHITES
    return next((w for w in whites if np.count_nonzero(values > w) <= _HOT_PIXELS * values.size), whites[-1])


def to_bytes(values: np.ndarray, white: int | None = None) -> Pixels:
    white = white or white_of(values)
    scaled = np.empty(values.shape, np.uint8)
    for rows in strips((values.shape[1], values.shape[0])):
        strip = np.nan_to_num(values[rows]).clip(min=0).astype(np.float32)
        scaled[rows] = cv2.convertScaleAbs(strip, alpha=255 / white)
    return scaled


def is_deep_colour(image: Image.Image) -> bool:
    """Whether Pillow will keep only the high byte of each value. Ask before the image is loaded."""
    if image.mode not in ("RGB", "RGBA") or image.format not in ("PNG", "TIFF", "PPM"):
        return False
    layouts = [str(tile.args) for tile in getattr(image, "tile", [])[:1]]
    return any(";16" in layout or "65535" in layout for layout in layouts)


def lost_its_range(image: Image.Image) -> bool:
    """Whether the high bytes are those of 14 bits or fewer."""
    counts = np.reshape(image.histogram(), (-1, 256))[:3]
    return bool(counts[:, _WHITES[-2] // 256 + 2 :].sum() <= _HOT_PIXELS * counts.sum())


def reread(data: bytes, page: int) -> Image.Image:
    """In 8 bits, from all 16. OpenCV turns a TIFF upright, as Pillow does, and no other format."""
    flags = cv2.IMREAD_UNCHANGED
    _, [values] = cv2.imdecodemulti(np.frombuffer(data, np.uint8), flags, None, (page, page + 1))
    rgb = to_bytes(values[..., 2::-1])
    return Image.fromarray(np.dstack([rgb, to_bytes(values[..., 3])]) if values.shape[2] == 4 else rgb)
