"""Which frames are looked at: the first of each period."""

import math

from plumeline.video.clock import Clock
from plumeline.video.sources import Timing

ROUNDING = 1e-4


class Sampler:
    def __init__(self, fps: float, clock: Clock) -> None:
        self._fps = fps
        self._clock = clock
        self._due = 0.0
        self.time = 0.0
        """Of the last frame."""

    def passes(self, timing: Timing) -> None:
        """For a frame without a picture. If it was due, the next one is."""
        self.time = self._clock.tick(timing.stamp, timing.step)

    def takes(self, timing: Timing) -> bool:
        """Every frame must be passed or asked about, in the order shown."""
        self.passes(timing)
        if self.time < self._due - ROUNDING:
            return False
        self._due = (math.floor((self.time + ROUNDING) * self._fps) + 1) / self._fps
        return True
