"""Generated sequences for `benchmarks.alarms`: fires and upsets, drawn on a camera's real clear frames."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from plumeline.core.geometry import Pixels, scaled
from plumeline.datasets import plumes
from plumeline.datasets.synthetic import composite
from plumeline.media import images

IGNITION = 12
"""The frame in which a fire begins, unless it burns from the first."""
UPSET = 10
"""The frame from which the camera or the light is disturbed."""
LEAST_FRAMES, MOST_FRAMES = 30, 40

Upset = Callable[[Pixels, int], Pixels]
"""Is given a frame and its number."""


def _window(pixels: Pixels, left: float, top: float = 0.1) -> Pixels:
    """Four fifths of the picture each way. Its corner is given in shares of the picture's sides."""
    width, height = size = images.size_of(pixels)
    shift = np.array([[1, 0, -left * width], [0, 1, -top * height]])
    return np.asarray(cv2.warpAffine(pixels, shift, scaled(size, 0.8)), np.uint8)


def _lit(pixels: Pixels, gain: float | np.ndarray, gamma: float = 1) -> Pixels:
    return np.asarray((255 * gain * (pixels / np.float32(255)) ** gamma).clip(0, 255), np.uint8)


def steady(pixels: Pixels, number: int) -> Pixels:
    return pixels


def pan(pixels: Pixels, number: int) -> Pixels:
    return _window(pixels, 0 if number < UPSET else 0.2)


def sweep(pixels: Pixels, number: int) -> Pixels:
    return _window(pixels, 0.2 * number / MOST_FRAMES)


def sway(pixels: Pixels, number: int) -> Pixels:
    return _window(pixels, *np.random.default_rng(number).normal(0.1, 0.003, 2))


def exposure(pixels: Pixels, number: int) -> Pixels:
    return pixels if number < UPSET else _lit(pixels, 1.25, 0.8)


def dawn(pixels: Pixels, number: int) -> Pixels:
    """From too dark to see, and sooner on one side."""
    risen = number / (2 * UPSET) * np.linspace(1.3, 1, pixels.shape[1])[:, None]
    return _lit(pixels, (0.08 + risen).clip(0, 1))


def resolution(pixels: Pixels, number: int) -> Pixels:
    return pixels if number < UPSET else images.shrink(pixels, max(pixels.shape) * 5 // 8)


def _drifting(pixels: Pixels, number: int, octaves: int) -> np.ndarray:
    """Noise that crosses half the picture in a sequence."""
    width, height = images.size_of(pixels)
    noise = plumes.fractal_noise(np.random.default_rng(0), (2 * width, height), cells=10, octaves=octaves)
    return noise[:, number * width // (2 * MOST_FRAMES) :][:, :width, None]


def _ground(pixels: Pixels) -> np.ndarray:
    """1 in the lower half, and 0 in the upper."""
    return np.linspace(-10, 10, len(pixels)).clip(0, 1)[:, None, None]


def shadows(pixels: Pixels, number: int) -> Pixels:
    """Those of drifting clouds."""
    return _lit(pixels, 1 - 0.35 * _ground(pixels) * (2 * _drifting(pixels, number, 3) - 1).clip(0, 1))


def sunlight(pixels: Pixels, number: int) -> Pixels:
    """Through a few gaps that open in an overcast."""
    gaps = (2 * _drifting(pixels, number, 3) - 4 + min(1, number / (2 * UPSET))).clip(0, 1)
    return _lit(pixels, 1 - 0.35 * _ground(pixels) * (1 - gaps * (number >= UPSET)))


def clouds(pixels: Pixels, number: int) -> Pixels:
    """They form in a clear sky, and drift."""
    cover = (_drifting(pixels, number, 6) - 3 + 2 * min(1, number / (2 * UPSET))).clip(0, 0.9)
    return np.asarray(pixels + (235.0 - pixels) * cover * (1 - _ground(pixels)), np.uint8)


@dataclass(frozen=True)
class Fire:
    ignition: int = IGNITION
    frames_to_grow: int = 12
    side: tuple[float, float] = (0.16, 0.2)
    """When grown, in shares of the picture's width and height."""
    opacity: float = 1
    shade: float = 1
    """A factor on the smoke's brightness."""


@dataclass(frozen=True)
class Scene:
    fire: Fire | None = None
    upset: Upset = steady
    interval: float = 60

    @property
    def onset(self) -> float | None:
        return max(0, self.fire.ignition) * self.interval if self.fire else None

    def frames(self, clear: Sequence[Pixels], seed: int) -> Iterator[tuple[float, Pixels]]:
        rng = np.random.default_rng(seed)
        smoke, root = plumes.plume(rng, (128, 128)), rng.uniform((0.4, 0.6), (0.6, 0.75))
        for number, pixels in enumerate(clear[:MOST_FRAMES]):
            if self.fire and number >= self.fire.ignition:
                grown = min(1, (number - self.fire.ignition + 1) / self.fire.frames_to_grow)
                size = np.multiply(self.fire.side, images.size_of(pixels)) * (0.15 + 0.85 * grown)
                plume = images.resize(_billowed(rng, smoke), (int(size[0]), int(size[1])))
                plume[..., :3] = plume[..., :3] * self.fire.shade
                plume[..., 3] = plume[..., 3] * self.fire.opacity * grown**0.5
                left, top = (root * images.size_of(pixels) - size * (0.5, 1)).astype(int)
                pixels = composite(pixels, plume, left, top)[0]
            yield number * self.interval, self.upset(pixels, number)


def _billowed(rng: np.random.Generator, smoke: Pixels) -> Pixels:
    size = images.size_of(smoke)
    x, y = (at + 3 * plumes.fractal_noise(rng, size, 4, 3) for at in np.indices(size[::-1], np.float32)[::-1])
    return np.asarray(cv2.remap(smoke, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), np.uint8)


_UPSETS = {
    "a pan": pan,
    "a moving camera": sweep,
    "a swaying mast": sway,
    "a change of exposure": exposure,
    "dawn": dawn,
    "a change of resolution": resolution,
    "cloud shadows": shadows,
}
SCENES = {
    "a fire": Scene(Fire()),
    "a fire, a frame a second": Scene(Fire(), interval=1),
    "a fire, a frame in five minutes": Scene(Fire(), interval=300),
    "a fire from the first frame": Scene(Fire(ignition=-12)),
    "a slow fire": Scene(Fire(ignition=0, frames_to_grow=80), interval=300),
    "a broad, thin fire": Scene(Fire(side=(0.75, 0.55), opacity=0.5)),
    "a fire with black smoke": Scene(Fire(shade=0.15)),
    "a slow, broad fire": Scene(Fire(ignition=0, frames_to_grow=80, side=(0.75, 0.55)), interval=300),
    **{f"a fire and {name}": Scene(Fire(), upset) for name, upset in _UPSETS.items()},
    **{name: Scene(upset=upset) for name, upset in _UPSETS.items()},
    "patches of sunlight": Scene(upset=sunlight),
    "clouds that form": Scene(upset=clouds),
}
