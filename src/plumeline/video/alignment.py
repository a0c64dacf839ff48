"""Making a frame comparable with the remembered view: in where the camera points, and in exposure."""

import cv2
import numpy as np

from plumeline.core.geometry import Floats

_CORNERS = 60
_LEAST_CORNERS = 8
_MOST_SHIFT = 0.04
"""In shares of the long side. A mast sways less, and more is another view."""
_FITTING_ROUNDS = 4
_SAMPLED = np.s_[::6, ::6]


def _equalised(picture: Floats) -> np.ndarray:
    """Corners are followed by their grey levels, which must not depend on the exposure."""
    return cv2.equalizeHist(cv2.convertScaleAbs(picture))


def find_motion(view: Floats, frame: Floats) -> Floats | None:
    """The 2×3 matrix that takes the frame's points to the view's, or None if it shows something else."""
    known, seen = _equalised(view), _equalised(frame)
    corners = cv2.goodFeaturesToTrack(known, _CORNERS, qualityLevel=0.01, minDistance=max(view.shape) / 20)
    if corners is None or len(corners) < _LEAST_CORNERS:
        return None
    found, tracked, _ = cv2.calcOpticalFlowPyrLK(
        known, seen, corners, corners.copy(), winSize=(15, 15), maxLevel=2
    )
    motion, agreeing = cv2.estimateAffinePartial2D(found, corners, ransacReprojThreshold=1)
    if motion is None or np.mean(np.logical_and(agreeing, tracked)) < 0.5:
        return None
    shift = np.abs(cv2.transform(corners, motion) - corners).max()
    return np.asarray(motion, np.float32) if shift <= _MOST_SHIFT * max(view.shape) else None


def exposed_like(view: Floats, frame: Floats) -> Floats:
    """The view under the tone curve, a parabola, that fits most of the frame. Smoke is left as an outlier."""
    powers = np.vander(view[_SAMPLED].ravel() / 255, 3).astype(np.float64)
    levels = frame[_SAMPLED].ravel()
    weights = np.ones(len(levels))
    for _ in range(_FITTING_ROUNDS):
        curve = np.linalg.lstsq(powers * weights[:, None], levels * weights)[0]
        misfit = np.abs(levels - powers @ curve)
        weights = 1 / (1 + (misfit / (2 * np.median(misfit) + 0.1)) ** 2)
    return np.asarray(np.polyval(curve.astype(np.float32), view / 255), np.float32)
