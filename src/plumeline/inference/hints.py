"""Choosing the parts of a large frame that the detector looks at, from what its coarser views found.

A plume that is too small to pass the threshold still raises the detector's score a little. The segmenter
gives no such hint, and so looks at every part.
"""

from collections.abc import Sequence

import numpy as np

from plumeline.core.geometry import Floats
from plumeline.inference.views import SMALL, View

_LEAST_SCORE = 0.004
"""On the network's own scale, so that it also holds while a new version's threshold is being chosen."""


def _hints(view: View, rows: Floats) -> Floats:
    """The centres of small candidates, in the original's pixels."""
    rows = rows[rows[:, 4] >= _LEAST_SCORE]
    centres = rows[rows[:, 2:4].max(axis=1) < SMALL * max(view.content), :2]
    inside = centres[view.holds(centres)].clip(0, view.content)
    return np.asarray(inside * view.scale + view.window[:2], np.float32)


def hinted_at(parts: Sequence[View], seen: Sequence[tuple[View, Floats]]) -> list[View]:
    """Those of `parts` in which any view that was `seen` has a hint."""
    if not parts:
        return []
    hints = np.concatenate([_hints(view, rows) for view, rows in seen])
    return [
        part for part in parts if ((hints >= part.window[:2]) & (hints <= part.window[2:])).all(axis=1).any()
    ]
