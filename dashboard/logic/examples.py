"""The built-in examples. They are generated, because the starters' pictures may not be published."""

import tempfile
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np

from plumeline.core.geometry import Pixels, scaled
from plumeline.datasets import plumes
from plumeline.datasets.synthetic import composite, example
from plumeline.media import images
from plumeline.video.writer import write_video

_FPS = 8


def _rising_smoke() -> Iterator[tuple[float, Pixels]]:
    """Eight seconds, of which the first two are clear."""
    rng = np.random.default_rng(3)
    scene, smoke = plumes.landscape(rng, (640, 480)), plumes.plume(rng, (320, 320))
    for number in range(8 * _FPS):
        time, frame = number / _FPS, scene
        if time >= 2:
            width, height = scaled((320, 320), 0.25 + 0.75 * (time - 2) / 6)
            frame = composite(scene, images.resize(smoke, (width, height)), 320 - width // 2, 380 - height)[0]
        yield time, frame


def _clip() -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        write_video(file := Path(scratch, "clip.mp4"), _rising_smoke(), _FPS)
        return file.read_bytes()


EXAMPLES: dict[str, tuple[str, Callable[[], bytes]]] = {
    "Plume": ("plume.jpg", cache(lambda: images.encode(example((960, 720)), ".jpg"))),
    "Clear day": (
        "clear-day.jpg",
        cache(lambda: images.encode(example((960, 720), with_smoke=False), ".jpg")),
    ),
    "Video": ("rising-smoke.mp4", cache(_clip)),
}
"""For each label, a file name and what makes the file."""
