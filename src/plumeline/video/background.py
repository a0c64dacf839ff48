"""What a camera's view looks like, and how much each place in it varies: a running mean and variance."""

import base64
from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np

from plumeline.core.geometry import Floats
from plumeline.media import images
from plumeline.video.alignment import exposed_like, find_motion
from plumeline.video.novelty import USUAL, Changes

SPAN_SECONDS = 1800
"""Longer than a plume takes to show, and shorter than the sun takes to move the shadows far."""
_LEAST_FRAMES = 8
"""It takes so many to tell a place's deviation to within a quarter."""
_LASTING_SECONDS = 2
"""Longer than a bird, a car or a passer-by covers one spot."""
_LEAST_NOISE = 0.5
"""In grey levels, which are whole numbers."""
_MISALIGNMENT = 0.12
"""In pixels. It makes an edge vary by that share of its slope."""
_SKY = 0.75
"""The quantile of a view's grey levels from which it is taken for sky."""
_NEIGHBOURS = np.ones((5, 5), np.uint8)
_MEDIAN_TO_DEVIATION = 1.48
_STEPS = 4
"""To a unit, where small values must fit into bytes."""


def _as_bytes(values: Floats) -> np.ndarray:
    return np.asarray(values.round().clip(0, 255), np.uint8)


def _lighting(difference: Floats) -> Floats:
    """Its median over a fifth of the picture's width, at which scale light and haze change."""
    coarse = _as_bytes(_STEPS * images.shrink(difference, 80) + 128)  # type: ignore[arg-type]
    median = (cv2.medianBlur(coarse, 15).astype(np.float32) - 128) / _STEPS
    return images.resize(median, images.size_of(difference))


def _noise_variance(expected: Floats, difference: Floats) -> Floats:
    """What the sensor, the encoder and the mast's sway would cause in a scene that stood still."""
    noise = max(_LEAST_NOISE, _MEDIAN_TO_DEVIATION * float(np.median(np.abs(difference[::4, ::4]))))
    across, down = (cv2.Sobel(expected, -1, *axis, scale=_MISALIGNMENT / 8) for axis in ((1, 0), (0, 1)))
    return np.asarray(noise**2 + across**2 + down**2, np.float32)


def _like_smoke(difference: Floats, view: Floats) -> Floats:
    """Positive where a shadow cannot be the cause: smoke brightens the ground, and may darken the sky."""
    return np.where(view > np.quantile(view[::4, ::4], _SKY), np.abs(difference), difference)


@dataclass(eq=False)
class Background:
    mean: Floats
    variance: Floats
    streak: Floats
    """One more than the seconds for which a place has looked unusual as smoke would, or else zero."""
    time: float
    frames: int = 1

    @classmethod
    def of(cls, time: float, frame: Floats) -> Self:
        return cls(frame, np.zeros_like(frame), np.zeros_like(frame), time)

    @property
    def is_known(self) -> bool:
        """Whether its latest frame was compared with enough earlier ones."""
        return self.frames > _LEAST_FRAMES

    def _follow_streaks(self, surprise: Floats, seconds: float) -> None:
        longer = np.where(self.streak > 0, self.streak + seconds, 1)
        self.streak = np.where(surprise > USUAL, longer.clip(max=1 + _LASTING_SECONDS), 0)

    def _learn(self, frame: Floats, difference: Floats, deviation: Floats, seconds: float) -> None:
        """What is unusual counts as only just so. A plume then stays new, and a new house does not."""
        self.frames += 1
        rate = max(1 / self.frames, min(seconds / SPAN_SECONDS, 1 / _LEAST_FRAMES))
        learnt = difference.clip(-USUAL * deviation, USUAL * deviation) if self.is_known else difference
        self.mean = self.mean + rate * (frame - difference + learnt - self.mean)
        self.variance = self.variance + rate * (learnt**2 - self.variance)

    def take_in(self, time: float, frame: Floats) -> Changes | None:
        """Compare the frame and learn from it. None, with nothing learnt, if it shows another view."""
        if frame.shape != self.mean.shape or (motion := find_motion(self.mean, frame)) is None:
            return None
        aligned = cv2.warpAffine(frame, motion, images.size_of(frame), borderMode=cv2.BORDER_REPLICATE)
        frame = np.asarray(aligned, np.float32)
        expected = exposed_like(self.mean, frame)
        lighting = _lighting(frame - expected)
        difference = frame - expected - lighting
        noise = _noise_variance(expected, difference)
        # A cloud's edge or a branch moves on into places that have been still, so neighbours count too.
        nearby = cv2.dilate(cv2.blur(self.variance, (3, 3)), _NEIGHBOURS)
        deviation = np.sqrt(noise + np.maximum(self.variance, nearby))
        seconds = max(1, time - self.time)  # a time-lapse's own clock says less
        self.time = time
        surprise = np.divide(_like_smoke(difference, self.mean), deviation)
        self._follow_streaks(surprise, seconds)
        self._learn(frame, difference, deviation, seconds)
        lasting = self.streak > _LASTING_SECONDS
        return Changes(motion, surprise, lasting, np.sqrt(noise.min() + self.variance + lighting**2))

    def to_stored(self) -> dict[str, Any]:
        """For JSON. The layers are rounded, and lie one below the other in a grey PNG."""
        layers = np.vstack([self.mean, _STEPS * np.sqrt(self.variance), _STEPS * self.streak])
        png = base64.b64encode(images.encode(_as_bytes(layers), ".png")).decode()
        return {"time": self.time, "frames": self.frames, "layers": png}

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Self:
        layers = images.decode(base64.b64decode(stored["layers"])).pixels[..., 0].astype(np.float32)
        mean, deviation, streak = np.vsplit(layers, 3)
        return cls(
            mean,
            np.square(deviation / _STEPS, dtype=np.float32),
            streak / np.float32(_STEPS),
            stored["time"],
            stored["frames"],
        )
