"""A copy of a video with its predictions drawn."""

import bisect
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from plumeline.core.errors import BrokenMedia
from plumeline.core.geometry import Pixels
from plumeline.media import images, overlay
from plumeline.schema.video_lines import FrameLine
from plumeline.video.reader import Frame, Video
from plumeline.video.writer import write_video

_MAX_FPS = 15
_ALARM = (255, 120, 90)
_BLIND = (225, 225, 225)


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
        if line.cannot_see:
            overlay.paint_label(drawn, "CANNOT SEE", 0, 0, _BLIND)
        return drawn


def _readable(source: IO[bytes], choose: Callable[[Video], Iterator[Frame]]) -> Iterator[Frame]:
    """A damaged source gives what it can; the caller has heard of the damage from the server."""
    with Video(source) as video, suppress(BrokenMedia):
        yield from choose(video)


def frames_at(source: IO[bytes], indices: Collection[int], long_side: int) -> list[Pixels]:
    """The plain pictures of these frames, in order of time."""
    return [frame.pixels(long_side) for frame in _readable(source, lambda video: video.frames_at(indices))]


def write_annotated(
    source: IO[bytes],
    tracks: Sequence[Sequence[FrameLine]],
    target: Path,
    long_side: int = 1280,
    on_time: Callable[[float], object] | None = None,
) -> None:
    """The first model's lines in orange and the second's in blue, at the source's own pace."""
    painters = [_Painter(*pair) for pair in zip(tracks, (overlay.ORANGE, overlay.BLUE), strict=False)]

    def frames() -> Iterator[tuple[float, Pixels]]:
        for frame in _readable(source, lambda video: video.frames(_MAX_FPS)):
            if on_time:
                on_time(frame.time)
            pixels = frame.pixels(long_side)
            for painter in reversed(painters):
                pixels = painter.paint(pixels, frame.index)
            yield frame.time, pixels

    write_video(target, frames(), _MAX_FPS)
