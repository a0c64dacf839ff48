"""Generated cameras. One of them catches fire a few seconds in, and again every ten minutes."""

import asyncio
import time

import cv2
import numpy as np

from plumeline.cameras.frame import Frame
from plumeline.cameras.sources.base import Source
from plumeline.datasets import plumes
from plumeline.datasets.generated import marked_jpeg
from plumeline.datasets.synthetic import composite
from plumeline.media import images

_SIZE = (960, 540)
_SEEDS = {"demo:fire": 3, "demo:clear": 8, "demo:night": 5}
_IGNITION_SECONDS = 5
_GROWING_SECONDS = 15
_BURNING_SECONDS = 120
_CYCLE_SECONDS = 600
_ROOT = (520, 420)


class DemoSource(Source):
    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._started = time.monotonic()
        self._rng = np.random.default_rng(_SEEDS[kind])
        self._scene = plumes.landscape(self._rng, _SIZE)
        self._smoke = plumes.plume(self._rng, (420, 360))

    def _picture(self) -> Frame:
        now = time.monotonic()
        burnt = (now - self._started) % _CYCLE_SECONDS - _IGNITION_SECONDS
        scene = self._scene // 12 if self._kind == "demo:night" else self._scene
        if self._kind == "demo:fire" and 0 < burnt < _BURNING_SECONDS:
            grown = min(1, 0.4 + burnt / _GROWING_SECONDS)
            smoke = images.shrink(self._smoke, round(grown * self._smoke.shape[1]))
            width, height = images.size_of(smoke)
            scene, _ = composite(scene, smoke, _ROOT[0] - width // 2, _ROOT[1] - height)
        grain = self._rng.integers(0, 4, scene.shape, np.uint8)
        return Frame.from_file(marked_jpeg(np.asarray(cv2.add(scene, grain), np.uint8)), now)

    async def next(self) -> Frame:
        return await asyncio.to_thread(self._picture)
