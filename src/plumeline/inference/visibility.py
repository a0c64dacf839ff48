"""Whether anything can be seen in a picture, judged without a model. docs/api.md gives the limits' basis."""

from collections.abc import Sequence

import cv2
import numpy as np

from plumeline.core.geometry import Pixels, Size, fitted
from plumeline.media import borders, images
from plumeline.schema.prediction import Blindness

JUDGED_SIDE = 320
"""The long side at which a picture is judged. The limits hold only there."""
LEAST_SIDE = 32
"""In pixels of the original."""
LEAST_LIGHT = 40
"""The grey level that the bright parts must reach."""
MOST_LIGHT = 225
"""The grey level that the dark parts must stay under."""
LEAST_CONTRAST = 3
"""In grey levels, between the bright and the dark parts."""
LEAST_SHARPNESS = 0.72
"""The edges' strength at a width of 160 pixels over that at 80."""
LEAST_FOCUS = 0.4
"""The strongest edge at 160 pixels over that at any coarser scale. It tells the blur that leaves no edges."""
MOST_GRAIN = 3
"""The edges' strength at 160 pixels over that at 40. Above it, an even texture is noise."""

_PLAIN = 6
"""Edges weaker than this, as in a sky or thick fog, tell neither blur nor noise."""
_EVEN = 7
"""Noise peaks at about five times its median, and thin lines on a plain ground far higher."""
_LEVELS = 4


def _typical_peak(values: np.ndarray) -> float:
    """The value that a quarter of the rows reach. A caption or a clock covers fewer, and does not count."""
    by_row = np.sort(values.max(axis=1))
    return float(by_row[len(by_row) * 3 // 4])


def _middle_peak(values: np.ndarray, margin: float) -> float:
    """The highest value, without the share of rows at the top and the bottom where captions are."""
    rows = round(len(values) * margin)
    return float(values[rows : len(values) - rows].max(initial=0))


def _edges(grey: np.ndarray) -> np.ndarray:
    """Borders are left at zero, since even a smooth gradient has an edge there."""
    edges = np.abs(cv2.Laplacian(grey, cv2.CV_32F))
    edges[[0, -1], :] = 0
    edges[:, [0, -1]] = 0
    return edges


def _judge_detail(pyramid: Sequence[np.ndarray]) -> Blindness | None:
    finest, *coarser = map(_edges, pyramid)
    fine = _typical_peak(finest)
    medium = _typical_peak(coarser[0])
    shapes = max(_middle_peak(edges, 1 / 4) for edges in coarser)
    if medium > _PLAIN and fine < LEAST_SHARPNESS * medium:
        return "blurred"
    if shapes > _PLAIN and _middle_peak(finest, 1 / 8) < LEAST_FOCUS * shapes:
        return "blurred"
    grainy = fine > _PLAIN and 0 < MOST_GRAIN * _typical_peak(coarser[1]) < fine
    if grainy and fine < _EVEN * np.median(finest):
        return "noise"
    return None


def blindness(pixels: Pixels, size: Size) -> Blindness | None:
    """Why nothing can be seen, if so. `pixels` is RGB, at `JUDGED_SIDE` or more if the original `size` is."""
    if min(size) < LEAST_SIDE:
        return "too_small"
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    side = min(JUDGED_SIDE, max(size))
    picture = borders.inside(images.resize(grey, fitted(size, side)))
    pyramid = [cv2.pyrDown(picture.astype(np.float32))]
    while len(pyramid) < _LEVELS:
        pyramid.append(cv2.pyrDown(pyramid[-1]))
    bright = _typical_peak(pyramid[1])
    dark = -_typical_peak(-pyramid[1])
    if bright < LEAST_LIGHT:
        return "too_dark"
    if dark > MOST_LIGHT:
        return "too_bright"
    if bright - dark < LEAST_CONTRAST:
        return "blank"
    return _judge_detail(pyramid)
