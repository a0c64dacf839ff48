"""Reading video as upright frames at their presentation times."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, Self

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from plumeline.core.errors import BrokenMedia, TooLarge, UnsupportedMedia
from plumeline.core.geometry import Pixels, Size, fitted
from plumeline.core.limits import MAX_FRAME_PIXELS

# Only containers that hold their own frames. Playlists and concat files name other files or URLs.
_OPTIONS = {"format_whitelist": "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,gif", "protocol_whitelist": "none"}
_NOT_VIDEO = "This is not a video that can be read. Send a whole MP4, MOV, MKV, WebM, AVI, MPEG or GIF."


@dataclass(frozen=True)
class _Display:
    """How a stream is shown, from its first frame. Later frames of another size are stretched to fit."""

    size: Size
    transposed: bool
    steps: tuple[int, int]
    """-1 where x or y runs backwards."""
    reformatter: VideoReformatter = field(default_factory=VideoReformatter)

    @classmethod
    def of(cls, frame: av.VideoFrame) -> Self:
        matrix = frame.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
        transposed = abs(b) > abs(a)
        x, y = (c, b) if transposed else (a, d)
        size = (frame.height, frame.width) if transposed else (frame.width, frame.height)
        return cls(size, transposed, (-1 if x < 0 else 1, -1 if y < 0 else 1))


@dataclass(frozen=True)
class Frame:
    index: int
    time: float
    _source: av.VideoFrame
    _display: _Display

    @property
    def size(self) -> Size:
        return self._display.size

    def pixels(self, long_side: int) -> Pixels:
        """Upright RGB, no larger than `long_side`. Converting and shrinking are one pass."""
        display = self._display
        width, height = fitted(self.size, min(long_side, max(self.size)))[:: -1 if display.transposed else 1]
        rgb = display.reformatter.reformat(
            self._source, width, height, "rgb24", interpolation="AREA"
        ).to_ndarray()
        upright = rgb.swapaxes(0, 1) if display.transposed else rgb
        return np.ascontiguousarray(upright[:: display.steps[1], :: display.steps[0]], np.uint8)


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_FRAME_PIXELS:
        raise TooLarge(
            f"The frames have {width}×{height} pixels and the limit is 8192×4320. Scale the video down."
        )


class Video:
    def __init__(self, file: IO[bytes]) -> None:
        try:
            self._container = av.open(file, "r", options=dict(_OPTIONS), metadata_errors="replace")
        except (av.FFmpegError, OSError, ValueError):
            raise UnsupportedMedia(_NOT_VIDEO) from None
        cover = av.stream.Disposition.attached_pic
        streams = [s for s in self._container.streams.video if s.codec_context and not s.disposition & cover]
        if not streams:
            self._container.close()
            raise UnsupportedMedia("This file has no video stream that can be read. Send one with a picture.")
        self._stream = streams[0]
        self._stream.thread_type = "AUTO"
        self._stream.codec_context.options = {"max_pixels": str(2 * MAX_FRAME_PIXELS)}
        self.duration = (self._container.duration or 0) / av.time_base
        """As the file declares it; 0 if it does not."""
        self._file, self._interrupted, self._bad_packets = file, False, 0

    def interrupt(self) -> None:
        """Make `frames` give up, from another thread. The next sample may be far away."""
        self._interrupted = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()

    def _declared_end(self) -> tuple[float, bool]:
        """Where the file says that it ends, and whether that is the picture's own end or any stream's."""
        stream, kind = self._stream, self._container.format.name
        ticks = stream.frames if kind == "avi" else stream.duration  # FFmpeg shortens a cut AVI's to fit
        if ticks and stream.time_base and kind.startswith(("avi", "mov")):
            return float(ticks * stream.time_base), True
        return self.duration, False

    def _ends_early(self, missing: float, longest_step: float) -> bool:
        if self._container.format.name == "gif":  # it declares no length, but closes with a trailer
            self._file.seek(max(0, self._file.seek(0, os.SEEK_END) - 64))
            return b"\0;" not in self._file.read()
        return missing > max(0.25, 1.5 * longest_step)

    def _decoded(self) -> Iterator[av.VideoFrame]:
        """Raises EOFError if the file holds less than it declares. FFmpeg alone would just stop."""
        (declared, is_own), reached, longest_step = self._declared_end(), 0.0, 0.0
        for packet in self._container.demux():
            own, stamp = packet.stream is self._stream, packet.dts if packet.pts is None else packet.pts
            if stamp is not None and packet.time_base and (own or not is_own):
                end = float((stamp + (packet.duration or 0)) * packet.time_base)
                reached, longest_step = (
                    max(reached, end),
                    max(longest_step, (end - reached) * (own and reached > 0)),
                )
            if self._interrupted:
                raise EOFError
            if own:
                self._bad_packets += packet.is_corrupt
                try:
                    yield from self._stream.decode(packet)
                except av.InvalidDataError:  # cameras lose packets; the picture recovers at a key frame
                    self._bad_packets += 1
        if self._ends_early(declared - reached, longest_step):
            raise EOFError

    def frames(self, fps: float) -> Iterator[Frame]:
        """The first frame of each 1/fps of a second. Raises BrokenMedia last, if any part was unreadable."""
        _check_size(self._stream.width, self._stream.height)
        start, time, due, sound_until, display = None, 0.0, 0.0, 0.0, None
        try:
            for index, frame in enumerate(self._decoded()):
                stamp = index / float(self._stream.guessed_rate or 25) if frame.time is None else frame.time
                if start is None or stamp - start < time - 1:  # joined recordings start their clock again
                    start = stamp - time
                time = max(time, stamp - start)
                sound_until = sound_until if self._bad_packets else time
                if time >= due - 1e-4:
                    _check_size(frame.width, frame.height)
                    display, due = display or _Display.of(frame), (math.floor((time + 1e-4) * fps) + 1) / fps
                    yield Frame(index, round(time, 4), frame, display)
        except (av.FFmpegError, EOFError, OSError, IndexError):
            message = (
                f"The video is cut off after {time:.1f} s, and the rest was not looked at. Send all of it."
            )
            raise BrokenMedia(message) from None
        if display is None:
            raise BrokenMedia("The video has no frames that can be read. Send one that plays.")
        if self._bad_packets:
            raise BrokenMedia(
                f"The video has damage after {sound_until:.1f} s. It was read to its end, "
                "but smoke in the damaged frames could have been missed."
            )
