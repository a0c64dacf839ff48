"""What a camera's memory sees of a frame. It depends on no model and no threshold."""

import cv2
import numpy as np
from numpy.typing import NDArray

from plumeline.core.geometry import Pixels
from plumeline.media import images

THUMBNAIL_SIDE = 240

Thumbnail = NDArray[np.uint8]
"""Grey, (height, width)."""


def thumbnail_of(pixels: Pixels) -> Thumbnail:
    """From upright RGB at any scale that has THUMBNAIL_SIDE on its long side, or all of a smaller frame."""
    return np.asarray(images.shrink(np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)), THUMBNAIL_SIDE))
