"""Zones of a picture in which smoke does not count, such as a chimney."""

from collections.abc import Sequence

import numpy as np

from plumeline.core.errors import MISSES_PICTURE, InvalidRequest
from plumeline.core.geometry import Size
from plumeline.schema.prediction import Box, Prediction, Reply

_IGNORED_SHARE = 0.5


def check_inside(zones: Sequence[Box], size: Size) -> None:
    """A zone that covers nothing was meant for another size, or another camera."""
    for zone in zones:
        if zone[0] >= size[0] or zone[1] >= size[1]:
            raise InvalidRequest(
                f"The ignored zone {','.join(f'{edge:g}' for edge in zone)} {MISSES_PICTURE}, "
                f"which has {size[0]}×{size[1]} pixels. Give left,top,right,bottom in those."
            )


def _covered(box: Box, zones: np.ndarray) -> float:
    """The share of the box that lies in any zone. Their edges cut it into cells, each in or out."""
    corners = np.vstack([zones.reshape(-1, 2).clip(box[:2], box[2:]), box[:2], box[2:]])
    xs, ys = np.unique(corners[:, 0]), np.unique(corners[:, 1])
    x, y = (xs[:-1, None] + xs[1:, None]) / 2, (ys[:-1, None] + ys[1:, None]) / 2
    inside = ((zones[:, 0] < x) & (x < zones[:, 2])) @ ((zones[:, 1] < y) & (y < zones[:, 3])).T
    cells = np.outer(np.diff(xs), np.diff(ys))
    return float(cells[inside].sum() / max(cells.sum(), 1e-9))


def cover(zones: Sequence[Box], size: Size) -> bool:
    """Whether they leave nothing of a picture, or only a rim from edges that were typed a pixel short."""
    return bool(zones) and _covered((1, 1, size[0] - 1, size[1] - 1), np.array(zones, np.float32)) == 1


def is_ignored(found: Prediction, zones: Sequence[Box]) -> bool:
    return bool(zones) and _covered(found.xyxy, np.array(zones, np.float32)) >= _IGNORED_SHARE


def outside(reply: Reply, zones: Sequence[Box]) -> Reply:
    """The reply with the predictions that lie in the zones moved to `ignored`."""
    ignored = [found for found in reply.predictions if is_ignored(found, zones)]
    kept = [found for found in reply.predictions if found not in ignored]
    return reply.model_copy(update={"predictions": kept, "ignored": ignored or None}).at(reply.threshold)
