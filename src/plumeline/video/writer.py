"""Writing video in the form that browsers play: H.264 in yuv420p, with its index first."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import cv2

from plumeline.core.geometry import Pixels

_CLOCK = Fraction(1, 1000)


def write_video(target: Path, frames: Iterable[tuple[float, Pixels]], fps: int) -> None:
    """`frames` are times with RGB pixels of one size. H.264 needs even sides, so odd ones are padded."""
    with av.open(str(target), "w", "mp4", {"movflags": "+faststart"}) as container:
        stream = container.add_stream("libx264", fps, {"preset": "ultrafast", "crf": "26"}, time_base=_CLOCK)
        for number, (time, pixels) in enumerate(frames):
            even = cv2.copyMakeBorder(
                pixels, 0, pixels.shape[0] % 2, 0, pixels.shape[1] % 2, cv2.BORDER_REPLICATE
            )
            if not number:
                stream.height, stream.width, stream.pix_fmt = even.shape[0], even.shape[1], "yuv420p"
            picture = av.VideoFrame.from_ndarray(cv2.cvtColor(even, cv2.COLOR_RGB2YUV_I420), "yuv420p")  # type: ignore[arg-type]
            picture.pts, picture.time_base = round(time / _CLOCK), _CLOCK
            container.mux(stream.encode(picture))
        container.mux(stream.encode(None))
