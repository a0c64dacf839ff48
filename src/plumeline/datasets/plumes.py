"""Generated smoke and scenery, for compositing."""

import cv2
import numpy as np

from plumeline.core.geometry import Floats, Pixels, Size


def fractal_noise(rng: np.random.Generator, size: Size, cells: int = 3, octaves: int = 5) -> Floats:
    """Cloud-like noise with a mean of about 0 and a deviation of about 1."""
    noise: np.ndarray = rng.standard_normal((cells, cells), np.float32)
    for octave in range(1, octaves):
        side = cells << octave
        noise = cv2.resize(noise, (side, side), interpolation=cv2.INTER_CUBIC)
        noise = noise + 0.55**octave * rng.standard_normal((side, side), np.float32)
    return np.asarray(cv2.resize(noise, size, interpolation=cv2.INTER_LINEAR), np.float32)


def plume(rng: np.random.Generator, size: Size) -> Pixels:
    """RGBA smoke that rises from a point near the bottom, and widens, drifts and thins as it goes."""
    work = min(size[0], 128), min(size[1], 128)
    x = np.linspace(-1, 1, work[0], dtype=np.float32)[None] + 0.07 * fractal_noise(rng, work, 4, 4)
    rise = np.linspace(1.05, -0.05, work[1], dtype=np.float32)[:, None] + 0.04 * fractal_noise(
        rng, work, 4, 4
    )
    along, drift = rise.clip(0, 1), rng.uniform(-0.6, 0.6)
    spine = drift * (1.4 * along ** rng.uniform(1, 2.2) - 0.9)
    radius = rng.uniform(0.05, 0.16) + rng.uniform(0.2, 0.42) * along ** rng.uniform(0.5, 1)
    billows = fractal_noise(rng, work, 4)
    body = np.exp(-(np.abs((x - spine) / radius) ** rng.uniform(2, 4))) * (rise * 14).clip(0, 1)
    body *= ((1 - rise) * 4).clip(0, 1) * (1 - rng.uniform(0, 0.6) * along) * np.exp(0.3 * billows)
    margin = np.minimum.outer(*(np.minimum(np.arange(n), np.arange(n)[::-1]) / n for n in work[::-1]))
    alpha = (1 - np.exp(-rng.uniform(0.7, 3.5) * body)) * (margin * 12).clip(0, 1)
    brightness = rng.uniform(165, 240) if rng.random() < 0.7 else rng.uniform(25, 130)
    warmth = rng.uniform(-0.04, 0.08)
    light = 1 + rng.uniform(0.02, 0.1) * (billows + 2 * (billows - np.roll(billows, 2, axis=0)))
    colour = light[..., None] * brightness * np.array([1 + warmth, 1, 1 - warmth], np.float32)
    rgba = np.dstack([colour, alpha * 255]).clip(0, 255).astype(np.uint8)
    return np.asarray(cv2.resize(rgba, size, interpolation=cv2.INTER_LINEAR), np.uint8)


def landscape(rng: np.random.Generator, size: Size) -> Pixels:
    """A sky over ranges of hills."""
    width, height = size
    down = np.linspace(0, 1, height, dtype=np.float32)[:, None, None]
    haze = rng.uniform(175, 215) + np.array([0, 12, 28]) * rng.uniform(0.3, 1)
    zenith = np.array([70, 125, 205]) + rng.uniform(-20, 30)
    scene = np.broadcast_to(zenith + (haze - zenith) * (down * 2.2).clip(0, 1), (height, width, 3))
    ground, horizon = (
        np.array([rng.uniform(45, 125), rng.uniform(80, 110), rng.uniform(35, 60)]),
        rng.uniform(0.3, 0.5),
    )
    for nearness in (0.4, 0.65, 0.85, 1.0):
        ridge = horizon + 0.035 * fractal_noise(rng, (width, 8), 3, 6)[0]
        texture = 1 + nearness * (0.07 * fractal_noise(rng, size, 8) + 0.07 * fractal_noise(rng, size, 90, 3))
        hills = (haze + (ground - haze) * nearness) * texture[..., None]
        scene = scene + (hills - scene) * ((down - ridge[:, None]) * height).clip(0, 1)
        horizon += rng.uniform(0.08, 0.16)
    return np.asarray(scene.clip(0, 255), np.uint8)
