"""Reading video as upright frames at their presentation times."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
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
class Frame:
    index: int
    time: float
    size: Size
    """Upright. A stream that changes size is stretched to that of its first frame."""
    _source: av.VideoFrame
    _reformatter: VideoReformatter

    def pixels(self, long_side: int) -> Pixels:
        """Upright RGB, no larger than `long_side`. Converting and shrinking are one pass."""
        turns = _quarter_turns(self._source)
        width, height = fitted(self.size, min(long_side, max(self.size)))[:: -1 if turns % 2 else 1]
        rgb = self._reformatter.reformat(self._source, width, height, "rgb24", interpolation="AREA")
        return np.ascontiguousarray(np.rot90(rgb.to_ndarray(), turns), np.uint8)


def _quarter_turns(frame: av.VideoFrame) -> int:
    return round(frame.rotation / 90) % 4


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
        self._file, self._interrupted = file, False

    def interrupt(self) -> None:
        """Make `frames` give up, from another thread. The next sample may be far away."""
        self._interrupted = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()

    def _check_size(self, width: int, height: int) -> None:
        if width * height > MAX_FRAME_PIXELS:
            raise TooLarge(
                f"The frames have {width}×{height} pixels and the limit is 8192×4320. Scale the video down."
            )

    def _decoded(self) -> Iterator[av.VideoFrame]:
        """Raises EOFError if the file holds less than it declares. FFmpeg alone would just stop."""
        self._check_size(self._stream.width, self._stream.height)
        reached, packets, longest = 0.0, 0, 0.0
        for packet in self._container.demux():
            if (stamp := packet.dts if packet.pts is None else packet.pts) is not None and packet.time_base:
                end = float((stamp + (packet.duration or 0)) * packet.time_base)
                reached, longest = max(reached, end), max(longest, end - reached if packets else 0)
            if packet.stream is self._stream:
                if packet.is_corrupt or self._interrupted:
                    raise EOFError
                packets += packet.size > 0
                yield from self._stream.decode(packet)
        declared, kind = self.duration, self._container.format.name
        if kind == "avi" and self._stream.time_base:  # FFmpeg shortens a cut AVI's duration to fit
            declared = float(self._stream.frames * self._stream.time_base)
        if kind == "gif":  # it declares no length, but closes with a trailer
            self._file.seek(max(0, self._file.seek(0, os.SEEK_END) - 64))
            if b"\0;" not in self._file.read():
                raise EOFError
        elif declared - reached > max(0.25, 1.5 * longest):
            raise EOFError

    def frames(self, fps: float) -> Iterator[Frame]:
        """The first frame of each 1/fps of a second. Raises BrokenMedia where the video breaks off."""
        start, time, due, size, reformatter = None, 0.0, 0.0, None, VideoReformatter()
        try:
            for index, frame in enumerate(self._decoded()):
                stamp = index / float(self._stream.guessed_rate or 25) if frame.time is None else frame.time
                start = stamp if start is None else start
                step = stamp - start - time
                if step < -1:  # joined recordings start their clock again
                    start += step
                time = max(time, stamp - start)
                if time >= due - 1e-4:
                    self._check_size(frame.width, frame.height)
                    size = size or (
                        (frame.height, frame.width)
                        if _quarter_turns(frame) % 2
                        else (frame.width, frame.height)
                    )
                    due = (math.floor((time + 1e-4) * fps) + 1) / fps
                    yield Frame(index, round(time, 4), size, frame, reformatter)
        except (av.FFmpegError, EOFError, OSError, IndexError):
            raise BrokenMedia(
                f"The video is damaged or cut off after {time:.1f} s, "
                "and the rest was not looked at. Send it again."
            ) from None
        if size is None:
            raise BrokenMedia("The video has no frames. Send one that plays.")
