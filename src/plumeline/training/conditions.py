"""The same scene under other conditions: haze, colour, poor light and a poor camera."""

import cv2
import numpy as np

from plumeline.core.geometry import Pixels
from plumeline.training.recipe import Recipe

_HSV_GAINS = np.array([0.015, 0.7, 0.4])


def _recoloured(pixels: Pixels, gains: np.ndarray) -> Pixels:
    levels = np.arange(256)
    table = np.stack([levels * gains[0] % 180, levels * gains[1], levels * gains[2]], 1).clip(0, 255)
    hsv = cv2.LUT(cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV), table.astype(np.uint8)[None])
    return np.asarray(cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB))


def _hazy(pixels: Pixels, density: float, rng: np.random.Generator) -> Pixels:
    """Distant plumes are mostly seen through haze."""
    air = rng.uniform(130, 220) + np.array([-1, 0, 1.5]) * rng.uniform(-8, 25)
    table = np.arange(256)[:, None] * (1 - density) + air * density
    return np.asarray(cv2.LUT(pixels, table.clip(0, 255).astype(np.uint8)[None]))


def _grey(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    return np.asarray(cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB))


def _dark(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    return np.asarray(cv2.convertScaleAbs(pixels, alpha=rng.uniform(0.2, 0.6)))


def _blurred(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    return np.asarray(cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.5, 1.5)))


def _recompressed(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    quality = int(rng.integers(30, 80))
    return np.asarray(cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], 1))


def vary_conditions(pixels: Pixels, recipe: Recipe, rng: np.random.Generator) -> Pixels:
    if recipe.haze and rng.random() < 0.5:
        pixels = _hazy(pixels, rng.uniform(0, recipe.haze), rng)
    if recipe.colour:
        pixels = _recoloured(pixels, 1 + recipe.colour * _HSV_GAINS * rng.uniform(-1, 1, 3))
    for degrade in (_blurred, _recompressed, _grey, _dark):
        if rng.random() < recipe.degrade:
            pixels = degrade(pixels, rng)
    return pixels
