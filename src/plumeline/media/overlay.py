"""Drawing predictions and labels on pictures, legibly at any resolution."""

from collections.abc import Sequence

import cv2
import numpy as np

from plumeline.core.geometry import Pixels, Size, scaled
from plumeline.media import images, rle
from plumeline.schema.prediction import Box, Reply

Colour = tuple[int, int, int]
# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
ORANGE: Colour = (230, 159, 0)
BLUE: Colour = (86, 180, 233)
GREEN: Colour = (0, 158, 115)
_INK: Colour = (20, 24, 31)


def _stroke(pixels: Pixels) -> int:
    return max(2, round(max(pixels.shape[:2]) / 360))


def paint_mask(pixels: Pixels, mask: Pixels, colour: Colour) -> None:
    left, top, width, height = cv2.boundingRect(mask)
    if width:
        window = np.s_[top : top + height, left : left + width]
        tint = np.hstack([0.62 * np.eye(3), 0.38 * np.array(colour)[:, None]])
        pixels[window] = cv2.copyTo(cv2.transform(pixels[window], tint), mask[window], pixels[window].copy())
        outlines, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(pixels, outlines, -1, colour, _stroke(pixels), cv2.LINE_AA)


def paint_box(pixels: Pixels, box: Sequence[float], colour: Colour) -> None:
    left, top, right, bottom = map(round, box)
    for shade, extra in ((_INK, 2), (colour, 0)):
        cv2.rectangle(pixels, (left, top), (right, bottom), shade, _stroke(pixels) + extra)


def paint_label(pixels: Pixels, text: str, left: float, top: float, colour: Colour) -> None:
    """Above the point where there is room, and always inside the picture."""
    scale, weight = max(0.45, max(pixels.shape[:2]) / 1000), max(1, _stroke(pixels) // 2)
    (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, weight)
    pad = height // 4
    x, y = max(0, min(round(left), pixels.shape[1] - width - 2 * pad)), max(0, round(top) - height - 3 * pad)
    cv2.rectangle(pixels, (x, y), (x + width + 2 * pad, y + height + 2 * pad), colour, cv2.FILLED)
    cv2.putText(
        pixels,
        text,
        (x + pad, y + height + pad // 2),
        cv2.FONT_HERSHEY_SIMPLEX,
        scale,
        _INK,
        weight,
        cv2.LINE_AA,
    )


def _scaled(box: Box, reply: Reply, size: Size) -> list[float]:
    return (np.reshape(box, (2, 2)) * size / (reply.image.width, reply.image.height)).ravel().tolist()


def smoke_mask(reply: Reply, size: Size | None = None) -> Pixels:
    """Zeros and ones, at the original's size unless another is given. Boxes count as filled."""
    size = size or (reply.image.width, reply.image.height)
    if regions := [found.rle for found in reply.predictions if found.rle]:
        return rle.to_mask(rle.union(regions, size), size)
    mask = np.zeros(size[::-1], np.uint8)
    for found in reply.predictions:
        left, top, right, bottom = map(round, _scaled(found.xyxy, reply, size))
        mask[top : max(bottom, top + 1), left : max(right, left + 1)] = 1
    return mask


def annotate(pixels: Pixels, reply: Reply, colour: Colour = ORANGE, mask: Pixels | None = None) -> Pixels:
    """A copy with the reply drawn on it. `pixels` may be the original at another scale."""
    drawn, size = pixels.copy(), images.size_of(pixels)
    if reply.coverage:
        paint_mask(drawn, smoke_mask(reply, size) if mask is None else mask, colour)
    for found in reversed(reply.predictions):
        box = _scaled(found.xyxy, reply, size)
        if not found.rle:
            paint_box(drawn, box, colour)
        if (
            not found.rle
            or found is reply.predictions[0]
            or (found.coverage or 0) > (reply.coverage or 0) / 5
        ):
            paint_label(drawn, f"smoke {found.confidence:.0%}", box[0], box[1], colour)  # not on every wisp
    return drawn


def disagreement(pixels: Pixels, first: Reply, second: Reply) -> tuple[Pixels, float]:
    """Orange where only the first sees smoke, blue where only the second does, green where both do.

    Also returns the share of their joint area on which they differ.
    """
    a, b = (smoke_mask(reply, images.size_of(pixels)) for reply in (first, second))
    drawn = np.asarray(cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB), np.uint8)
    for mask, colour in ((a & b, GREEN), (a & (1 - b), ORANGE), (b & (1 - a), BLUE)):
        drawn[mask > 0] = 0.4 * drawn[mask > 0] + 0.6 * np.array(colour)
    return drawn, cv2.countNonZero(a ^ b) / max(1, cv2.countNonZero(a | b))


def contact_sheet(pictures: Sequence[Pixels], columns: int = 6, cell: Size = (320, 240)) -> Pixels:
    columns = max(1, min(columns, len(pictures)))
    rows = max(1, -(-len(pictures) // columns))
    sheet = np.full((rows * (cell[1] + 4), columns * (cell[0] + 4), 3), _INK, np.uint8)
    for index, picture in enumerate(pictures):
        size = images.size_of(picture)
        width, height = scaled(size, min(cell[0] / size[0], cell[1] / size[1]))
        left = index % columns * (cell[0] + 4) + 2 + (cell[0] - width) // 2
        top = index // columns * (cell[1] + 4) + 2 + (cell[1] - height) // 2
        sheet[top : top + height, left : left + width] = images.resize(picture, (width, height))
    return sheet
