"""Labelled images with their labels drawn."""

import random
from collections.abc import Sequence

import numpy as np

from plumeline.core.geometry import Pixels, fitted
from plumeline.datasets.sample import Sample
from plumeline.media import images, overlay, rle


def labelled(sample: Sample, long_side: int = 400) -> Pixels:
    size = fitted(sample.size, long_side)
    pixels = images.resize(images.decode(sample.path.read_bytes(), long_side).pixels, size).copy()
    if sample.mask:
        overlay.paint_mask(pixels, rle.to_mask(sample.mask, size), overlay.BLUE)
    for box in sample.boxes * np.tile(np.divide(size, sample.size), 2):
        overlay.paint_box(pixels, box, overlay.BLUE)
    return pixels


def sample_sheet(samples: Sequence[Sample], count: int = 36) -> Pixels:
    chosen = random.Random(0).sample(list(samples), min(count, len(samples)))
    return overlay.contact_sheet([labelled(sample) for sample in chosen])
