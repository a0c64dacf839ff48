"""From a decoded frame to RGB as a player shows it: upright, and with square pixels."""

from fractions import Fraction

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from plumeline.core.errors import UnsupportedMedia
from plumeline.core.geometry import Pixels, Size, fitted
from plumeline.media import depth

# By their numbers in ITU-T H.273. FFmpeg converts no other matrix, so each takes its nearest.
_MATRICES = {0, 1, 2, 4, 5, 6, 7, 9}
_BT2020 = 9
_BT2020_KIN = {10, 14}
_UNSPECIFIED = 2
_DEEP_FORMATS = ("gray16", "rgb48", "bgr48", "rgba64", "bgra64", "gbrp16", "gbrap16")
"""These may hold fewer bits than they declare."""


class Display:
    """How a stream is shown, from its first frame. Later frames of another size are stretched to fit."""

    def __init__(self, first: av.VideoFrame, pixel_aspect: Fraction) -> None:
        matrix = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
        self._transposed = abs(b) > abs(a)
        x, y = (c, b) if self._transposed else (a, d)
        self._x_step = -1 if x < 0 else 1
        self._y_step = -1 if y < 0 else 1
        width = max(1, round(first.width * pixel_aspect))
        self.size: Size = (first.height, width) if self._transposed else (width, first.height)
        self._reformatter = VideoReformatter()
        self._white = 0
        """Of 16-bit frames. It never falls, so that a camera that goes dark is not brightened."""

    def pixels(self, frame: av.VideoFrame, long_side: int) -> Pixels:
        """No larger than `long_side`. Converting and shrinking are one pass."""
        size = fitted(self.size, min(long_side, max(self.size)))
        width, height = size[::-1] if self._transposed else size
        if frame.colorspace not in _MATRICES:
            frame.colorspace = _BT2020 if frame.colorspace in _BT2020_KIN else _UNSPECIFIED
        is_deep = frame.format.name.startswith(_DEEP_FORMATS)
        try:
            layout = "rgb48le" if is_deep else "rgb24"
            rgb = self._reformatter.reformat(frame, width, height, layout, interpolation="AREA").to_ndarray()
        except av.FFmpegError:
            raise UnsupportedMedia(
                f"The video's pixels ({frame.format.name}) cannot be converted. Save it as H.264."
            ) from None
        if is_deep:
            self._white = max(self._white, depth.white_of(rgb))
            rgb = depth.to_bytes(rgb, self._white)
        upright = rgb.swapaxes(0, 1) if self._transposed else rgb
        return np.ascontiguousarray(upright[:: self._y_step, :: self._x_step], np.uint8)
