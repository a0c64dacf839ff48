"""A copy of a video with its predictions drawn, in the form that browsers play."""

import bisect
from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
import cv2

from plumeline.core.errors import BrokenMedia
from plumeline.core.video_lines import FrameLine
from plumeline.media import images, overlay
from plumeline.media.video import Video

_LONG_SIDE = 1280
_MAX_FPS = 15
_CLOCK = Fraction(1, 1000)
_ALARM = (213, 94, 0)


def write_annotated(
    source: Path,
    lines: Sequence[FrameLine],
    target: Path,
    long_side: int = _LONG_SIDE,
    on_time: Callable[[float], object] = float,
) -> None:
    """H.264 in yuv420p with its index first. A frame shows the latest sample's predictions.

    A damaged source gives a copy up to the damage; the caller has heard of it from the server.
    """
    places = [line.frame for line in lines]
    with (
        source.open("rb") as file,
        Video(file) as video,
        av.open(str(target), "w", "mp4", {"movflags": "+faststart"}) as out,
    ):
        stream = out.add_stream("libx264", _MAX_FPS, {"preset": "superfast", "crf": "24"}, time_base=_CLOCK)
        shown, mask = None, None
        with suppress(BrokenMedia):
            for frame in video.frames(_MAX_FPS):
                pixels, line = (
                    frame.pixels(long_side),
                    lines[max(0, bisect.bisect_right(places, frame.index) - 1)],
                )
                width, height = images.size_of(pixels)
                if shown is None:
                    stream.width, stream.height, stream.pix_fmt = (
                        width + width % 2,
                        height + height % 2,
                        "yuv420p",
                    )
                if line is not shown:
                    shown, mask = line, overlay.smoke_mask(line, (width, height)) if line.coverage else None
                drawn = overlay.annotate(pixels, line, mask)
                if line.alarm:
                    overlay.paint_label(drawn, "ALARM", width, 0, _ALARM)
                even = cv2.copyMakeBorder(drawn, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
                picture = av.VideoFrame.from_ndarray(even, "rgb24")  # type: ignore[arg-type]
                picture.pts, picture.time_base = round(frame.time / _CLOCK), _CLOCK
                out.mux(stream.encode(picture))
                on_time(frame.time)
        out.mux(stream.encode(None))
