"""A copy of a video with its predictions drawn."""

import bisect
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from plumeline.core.errors import BrokenMedia
from plumeline.core.geometry import Pixels
from plumeline.core.video_lines import FrameLine
from plumeline.media import images, overlay
from plumeline.media.video import Video
from plumeline.media.video_writer import write_video

_MAX_FPS = 15
_ALARM = (255, 120, 90)


class _Painter:
    """Draws one model's latest sample on each frame."""

    def __init__(self, lines: Sequence[FrameLine], colour: overlay.Colour) -> None:
        self._lines, self._places, self._colour = lines, [line.frame for line in lines], colour
        self._shown: tuple[FrameLine, Pixels | None] | None = None

    def paint(self, pixels: Pixels, index: int) -> Pixels:
        line, size = self._lines[max(0, bisect.bisect_right(self._places, index) - 1)], images.size_of(pixels)
        if not self._shown or self._shown[0] is not line:
            self._shown = line, overlay.smoke_mask(line, size) if line.coverage else None
        drawn = overlay.annotate(pixels, line, self._colour, self._shown[1])
        if line.alarm:
            overlay.paint_label(drawn, "ALARM", size[0], 0, _ALARM)
        return drawn


def annotated_frames(
    source: IO[bytes],
    tracks: Sequence[Sequence[FrameLine]],
    long_side: int,
    fps: float,
    only: set[int] | None = None,
) -> Iterator[tuple[float, Pixels]]:
    """The first model's lines in orange and the second's in blue, on every frame or `only` some.

    A damaged source gives the frames up to the damage; the caller has heard of it from the server.
    """
    painters = [_Painter(*pair) for pair in zip(tracks, (overlay.ORANGE, overlay.BLUE), strict=False)]
    with Video(source) as video, suppress(BrokenMedia):
        for frame in video.frames(fps):
            if only is not None and frame.index > max(only):
                return
            if only is None or frame.index in only:
                pixels = frame.pixels(long_side)
                for painter in reversed(painters):
                    pixels = painter.paint(pixels, frame.index)
                yield frame.time, pixels


def write_annotated(
    source: IO[bytes],
    tracks: Sequence[Sequence[FrameLine]],
    target: Path,
    long_side: int = 1280,
    on_time: Callable[[float], object] | None = None,
) -> None:
    def frames() -> Iterator[tuple[float, Pixels]]:
        for time, pixels in annotated_frames(source, tracks, long_side, _MAX_FPS):
            if on_time:
                on_time(time)
            yield time, pixels

    write_video(target, frames(), _MAX_FPS)
