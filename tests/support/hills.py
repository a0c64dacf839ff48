"""A fixed camera's frames, drawn quickly."""

from functools import cache

import cv2
import numpy as np

from plumeline.datasets import plumes

SIZE = (320, 240)
BOX = (140, 120, 180, 170)


@cache
def _hills(seed):
    return plumes.landscape(np.random.default_rng(seed), SIZE).mean(axis=2, dtype=np.float32)


def picture(number, opacity=0.0, box=BOX, seed=0, gain=1.0, shift=(0, 0), size=SIZE):
    """Hills with the sensor's grain, and a soft white plume in the box."""
    x, y = np.arange(SIZE[0], dtype=np.float32), np.arange(SIZE[1], dtype=np.float32)[:, None]
    across = (2 * x - box[0] - box[2]) / (box[2] - box[0])
    down = (2 * y - box[1] - box[3]) / (box[3] - box[1])
    alpha = opacity * np.exp(-3 * (across**2 + down**2))
    scene = gain * (_hills(seed) * (1 - alpha) + 235 * alpha)
    moved = cv2.warpAffine(scene, np.c_[np.eye(2), shift], SIZE, borderMode=cv2.BORDER_REFLECT)
    grainy = moved + 2 * np.random.default_rng(number).standard_normal(moved.shape, np.float32)
    grey = cv2.resize(grainy.clip(0, 255).astype(np.uint8), size, interpolation=cv2.INTER_AREA)
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
