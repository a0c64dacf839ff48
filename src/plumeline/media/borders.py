"""The picture inside a frame's bars, a screenshot's page or a fisheye's black corners."""

import cv2
import numpy as np

from plumeline.core.geometry import Pixels

_NOISE = 3
"""The grey levels by which compression moves a constant border."""
_BAR_SHARE = 0.85
"""Of a line's pixels. The rest may be a caption that reaches into the bar."""
_LEAST_SHARE = 1 / 6
"""Of the frame's side. Anything narrower is a caption or a logo, and not the picture."""
_MOST_GROUND = 0.4
"""With more of the border's level inside it, it is lettering on a plain screen."""
_COLOURED = range(40, 226)
_LEAST_FALL = 40
"""The grey levels by which a vignette's corners are darker than the middle."""
_RIM = 4
"""Pixels that blend with a border, or hold one that is too thin to find."""
_CORNER_SHARE = 0.16
"""Of each side. A rectangle without this much lies within the circle that touches its sides."""


def _level_of(line: Pixels) -> int | None:
    """None unless it is constant."""
    ordered = np.sort(line, kind="stable")
    level = int(ordered[len(line) // 2])
    low, high = np.searchsorted(ordered, [level - _NOISE, level + _NOISE + 1])
    return level if high - low >= _BAR_SHARE * len(line) else None


def _bar_levels(grey: Pixels) -> set[int]:
    """A bar at one end only is black or white. In any other colour it is a sky or a wall."""
    levels = [level for line in (grey[0], grey[-1]) if (level := _level_of(line)) is not None]
    is_pair = len(levels) == 2 and abs(levels[0] - levels[1]) <= _NOISE
    return {level for level in levels if is_pair or level not in _COLOURED}


def _shares(marked: Pixels, axis: int) -> np.ndarray:
    return cv2.reduce(marked, axis, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel() / (255 * marked.shape[axis])


def _between_bars(grey: Pixels) -> Pixels:
    """The longest run of rows that are not bars, if it holds a picture, or else all rows."""
    if not (levels := _bar_levels(grey)):
        return grey
    is_ground = np.zeros_like(grey)
    for level in levels:
        cv2.bitwise_or(
            is_ground, cv2.inRange(grey, np.array(level - _NOISE), np.array(level + _NOISE)), is_ground
        )
    bars = np.flatnonzero(np.concatenate([[True], _shares(is_ground, 1) >= _BAR_SHARE, [True]]))
    longest = np.diff(bars).argmax()
    rows = slice(bars[longest], bars[longest + 1] - 1)
    if len(grey[rows]) < _LEAST_SHARE * len(grey):
        return grey
    ground = _shares(is_ground[rows], 0)
    drawn = np.flatnonzero(ground < _BAR_SHARE)
    return grey[rows] if len(drawn) and ground[drawn[0] : drawn[-1] + 1].mean() < _MOST_GROUND else grey


def _without(grey: Pixels, rows: int, columns: int) -> Pixels:
    return grey[rows : grey.shape[0] - rows, columns : grey.shape[1] - columns]


def inside(grey: Pixels) -> Pixels:
    """`grey` is a few hundred pixels wide. All of it, less a thin rim, where it has no border."""
    grey = np.asarray(cv2.transpose(_between_bars(np.asarray(cv2.transpose(_between_bars(grey))))))
    if min(grey.shape) <= 4 * _RIM:
        return grey
    grey = _without(grey, _RIM, _RIM)
    middle = _without(grey, *(round(_CORNER_SHARE * side) for side in grey.shape))
    corner = np.sort(grey[[0, 0, -1, -1], [0, -1, 0, -1]])[2]  # a clock may light up one of them
    level = cv2.mean(middle)[0]
    return middle if corner < min(level / 2, level - _LEAST_FALL) else grey
