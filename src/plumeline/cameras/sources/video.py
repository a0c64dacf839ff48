"""A video file, played in real time, over and over."""

import asyncio
import time
from collections.abc import Generator
from pathlib import Path

from plumeline.cameras.frame import Frame
from plumeline.cameras.sources.base import Source, SourceError
from plumeline.core.errors import UnsupportedMedia
from plumeline.video import reader

_EVERY_FRAME = 1000
_LEAST_STEP = 0.04


class VideoSource(Source):
    def __init__(self, path: Path, every: float) -> None:
        self._path = path
        self._every = every
        self._frames: Generator[tuple[float, reader.Frame], None, None] | None = None

    def _played(self) -> Generator[tuple[float, reader.Frame], None, None]:
        """Each frame with its time, which runs on from one playing to the next."""
        start = 0.0
        while True:
            last = step = 0.0
            with self._path.open("rb") as file, reader.Video(file) as video:
                for frame in video.frames(_EVERY_FRAME):
                    step = frame.time - last
                    last = frame.time
                    yield start + frame.time, frame
            start += last + max(step, _LEAST_STEP)

    def _current(self) -> Frame | None:
        now = time.monotonic()
        if not self._frames:
            self._frames = self._played()
            self._upcoming = next(self._frames)
            self._position = 0.0
            self._asked = now
        self._position += min(now - self._asked, 2 * self._every)  # slow decoding must not snowball
        self._asked = now
        shown = None
        while self._upcoming[0] <= self._position:
            shown = self._upcoming[1]
            self._upcoming = next(self._frames)
        return Frame.from_pixels(shown.pixels(max(shown.size)), now) if shown else None

    async def next(self) -> Frame | None:
        try:
            return await asyncio.to_thread(self._current)
        except Exception as error:
            self._frames = None
            if isinstance(error, UnsupportedMedia):
                raise SourceError(f"{self._path} is not a video. For pictures, give their folder.") from None
            raise
