"""Stored pictures, with what was found in them and the ignored zones."""

from collections.abc import Sequence

import numpy as np

from plumeline.media import images, overlay
from plumeline.schema.prediction import Box, ImageSize, Reply


def with_findings(jpeg: bytes, reply: Reply | None, long_side: int = 1280) -> bytes:
    pixels = images.shrink(images.decode(jpeg, long_side).pixels, long_side)
    return images.encode(overlay.annotate(pixels, reply) if reply else pixels, ".jpg")


def with_zones(preview: bytes, zones: Sequence[Box], original: ImageSize) -> bytes:
    if not zones:
        return preview
    pixels = images.decode(preview).pixels.copy()
    scale = pixels.shape[1] / original.width
    mask = np.zeros(pixels.shape[:2], np.uint8)
    for zone in zones:
        left, top, right, bottom = (round(edge * scale) for edge in zone)
        mask[top:bottom, left:right] = 1
    overlay.paint_mask(pixels, mask, overlay.BLUE)
    overlay.paint_label(pixels, "ignored", zones[0][0] * scale, zones[0][1] * scale, overlay.BLUE)
    return images.encode(pixels, ".jpg")
