"""Whether a region is `new` to a camera, `familiar`, or neither, by how its frame differs from the view."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from plumeline.core.geometry import Floats
from plumeline.schema.prediction import Box, Novelty

USUAL = 2
"""In standard deviations of a place's own history."""
_STANDS_OUT = 2
_NO_LIVELIER = 1.25
"""A deviation that is taken from a few frames is uncertain by a quarter."""
_PEAK = 0.98
"""The quantile that stands for an area. A young plume fills little of its box."""
_PEAK_OF_NOISE = 2.5
"""In standard deviations. Noise alone brings that quantile to 2.33."""
_LEAST_BAND = 4
_MOST_OUTSIDE = 2
"""These two are in the thumbnail's pixels."""

_Area = tuple[slice, slice]


def _peak(values: Floats) -> float:
    rank = int(_PEAK * values.size)
    return float(np.partition(values, rank, axis=None)[rank]) if values.size else 0


def _without(layer: np.ndarray, area: _Area, hole: _Area) -> np.ndarray:
    kept = np.ones(layer.shape, bool)
    kept[hole] = False
    return np.asarray(layer[area][kept[area]])


@dataclass(frozen=True)
class Changes:
    """One frame against the remembered view. Each layer has a value for each of the view's pixels."""

    motion: Floats
    """From the frame's thumbnail to the view."""
    surprise: Floats
    """How far the frame is from the view, in standard deviations. Negative where it may be a shadow."""
    lasting: NDArray[np.bool_]
    """Where that is unusually high, and has been for a while."""
    liveliness: Floats
    """How much the place has been varying, in grey levels."""

    def _areas(self, box: Box) -> tuple[_Area, _Area] | None:
        """The box, and the box with a band of half its size around it. None if it is out of the view."""
        corners = cv2.transform(np.array(box, np.float32).reshape(2, 1, 2), self.motion).reshape(2, 2)
        inside = corners.clip(0, np.subtract(self.surprise.shape[::-1], 1))
        if np.abs(inside - corners).max() > _MOST_OUTSIDE:
            return None
        (left, top), (right, bottom) = np.sort(inside, axis=0).astype(int) + np.array([[0], [1]])
        band = max(_LEAST_BAND, max(right - left, bottom - top) // 2)
        wider = np.s_[max(0, top - band) : bottom + band, max(0, left - band) : right + band]
        return np.s_[top:bottom, left:right], wider

    def _has_lasted(self, own: _Area, wider: _Area) -> bool:
        """More than its surroundings. Otherwise a bird would pass, in a sky whose light has changed."""
        band = _without(self.lasting, wider, own)
        around = np.count_nonzero(band) / max(1, band.size)
        return bool(self.lasting[own].mean() >= max(1 - _PEAK, _STANDS_OUT * around))

    def novelty(self, box: Box) -> Novelty | None:
        """`box` is in the thumbnail's pixels."""
        if not (areas := self._areas(box)):
            return None
        own, wider = areas
        if _peak(np.abs(self.surprise[own])) < _PEAK_OF_NOISE:
            # A plume that has stood for long is part of the view, but livelier than its surroundings.
            around = _without(self.liveliness, wider, own).max(initial=0)
            return "familiar" if self.liveliness[own].max() < _NO_LIVELIER * around else None
        change = _peak(self.surprise[own])
        if change < _STANDS_OUT * USUAL or not self._has_lasted(own, wider):
            return None
        # A fire changes one place. Haze reaches beyond the box, and clouds and their shadows are everywhere.
        others = (_peak(np.abs(_without(self.surprise, area, own))) for area in (wider, np.s_[:, :]))
        return "new" if all(change >= _STANDS_OUT * other for other in others) else None
