"""Opening a video file with FFmpeg, and choosing the track to look at."""

import io
import itertools
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, cast

import av
from av.container import InputContainer

from plumeline.core.errors import BrokenMedia, UnsupportedMedia

# Only formats that hold their own frames. Playlists and concat files name other files or URLs.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,dhav,mxf,nut,ivf,dv,yuv4mpegpipe"
_RAW_STREAMS = "h264,hevc,m4v,mpegvideo,obu,mjpeg,mpjpeg,jpeg_pipe,png_pipe,ppm_pipe"
_OPTIONS = {"format_whitelist": f"{_CONTAINERS},{_RAW_STREAMS}", "protocol_whitelist": "none"}
_NOT_VIDEO = (
    "This is not a video that can be read. Send a whole MP4, MOV, MKV, WebM, AVI, MPEG, DAV, GIF, "
    "or raw H.264, H.265 or MJPEG."
)
_NO_INDEX = (
    "This MP4 or MOV has no index that can be read: it was cut off, or its recorder did not close it. "
    "Send the finished file, or repair it."
)
_NO_HEADER = "The video's header is damaged or missing, so no frame can be read. Send it from its start."
_CONTAINER_HEADS = (b"\x1aE\xdf\xa3", b"FLV\1", b"DHAV")
_LONGEST_TRAILER = 2**12
"""Cameras append a few bytes of their own, too few for a recording."""
_PACKETS_COMPARED = 600
_BOXES_FOLLOWED = 100_000
_MATROSKA_SEGMENT = bytes.fromhex("1853806701")
"""Its identifier, and the mark of a size in seven bytes."""


class Part(io.RawIOBase):
    """A range of a file, with a position of its own and no name for FFmpeg to judge it by."""

    def __init__(self, file: IO[bytes], start: int, end: int) -> None:
        self._file = file
        self._start = start
        self._length = end - start
        self._position = 0

    def reopened(self) -> IO[bytes]:
        """The same bytes, to read without moving FFmpeg's position."""
        return cast(IO[bytes], Part(self._file, self._start, self._start + self._length))

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origin = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._length}[whence]
        self._position = max(0, origin + offset)
        return self._position

    def read(self, size: int = -1) -> bytes:
        left = self._length - self._position
        if left <= 0:
            return b""
        self._file.seek(self._start + self._position)
        data = self._file.read(left if size < 0 else min(size, left))
        self._position += len(data)
        return data


def _is_raw_stream(data: bytes) -> bool:
    """H.264 and H.265 have start codes, and escape every other run of zeros."""
    return data.count(b"\0\0\1") > 2 and b"\0\0\0\0" not in data and b"\0\0\2" not in data


def _refusal(head: bytes) -> BrokenMedia | UnsupportedMedia:
    """Why FFmpeg could not open a file that starts so."""
    if head[4:8] == b"ftyp":
        return BrokenMedia(_NO_INDEX)
    if head.startswith(_CONTAINER_HEADS) or head[8:12] == b"AVI " or _is_raw_stream(head):
        return BrokenMedia(_NO_HEADER)
    return UnsupportedMedia(_NOT_VIDEO)


def open_container(part: Part, format: str | None = None) -> InputContainer:
    try:
        return av.open(part, "r", format, dict(_OPTIONS), metadata_errors="replace")
    except (av.FFmpegError, OSError, ValueError):
        raise _refusal(part.reopened().read(2**20)) from None


def iso_boxes(file: IO[bytes]) -> Iterator[tuple[bytes, int, int]]:
    """The kind, start and end of each outer box of an MP4 or MOV."""
    end = 0
    for _ in range(_BOXES_FOLLOWED):
        file.seek(end)
        header = file.read(16)
        size = int.from_bytes(header[8:] if header[:4] == b"\0\0\0\1" else header[:4])
        if size < 8 or not header[4:8].isalpha():
            break
        yield header[4:8], end, end + size
        end += size


def bytes_past_end(file: IO[bytes]) -> int:
    """Those after an MP4's last box, which FFmpeg never reads. Padding and a short trailer count as none."""
    if file.read(8)[4:] != b"ftyp":
        return 0
    file.seek(0)
    end = file.seek(declared_length(file))
    rest = file.read(_LONGEST_TRAILER + 1)
    is_more = len(rest) > _LONGEST_TRAILER and any(rest) and rest[:8] != b"\0\0\0\0mdat"  # "to the end"
    return file.seek(0, os.SEEK_END) - end if is_more else 0


def declared_length(file: IO[bytes]) -> int:
    """In bytes, as the outer structure of an MP4, AVI or Matroska file gives it. 0 where it does not."""
    head = file.read(128)
    if head[4:8] == b"ftyp":
        return max((end for _, _, end in iso_boxes(file)), default=0)
    if head.startswith(b"RIFF"):
        return 8 + int.from_bytes(head[4:8], "little")
    if (start := head.find(_MATROSKA_SEGMENT)) >= 0:
        size_at = start + len(_MATROSKA_SEGMENT)
        size = head[size_at : size_at + 7]
        return 0 if size == b"\xff" * 7 else size_at + 7 + int.from_bytes(size)
    return 0


def video_tracks(container: InputContainer) -> list[av.VideoStream]:
    cover = av.stream.Disposition.attached_pic
    if tracks := [s for s in container.streams.video if s.codec_context and not s.disposition & cover]:
        return tracks
    raise UnsupportedMedia("This file has no video stream that can be read. Send one with a picture.")


def main_track(container: InputContainer) -> int:
    """The index of the default or else the largest track that moves. Reads the container's first packets."""
    tracks = video_tracks(container)
    packets = Counter[int]()
    with suppress(av.FFmpegError, IndexError):
        for packet in itertools.islice(container.demux(tracks), _PACKETS_COMPARED):
            if packet.size:
                packets[packet.stream.index] += 1
    most = max(packets.values(), default=0)

    def rank(track: av.VideoStream) -> tuple[bool, bool, bool, int]:
        count = packets[track.index]
        is_default = bool(track.disposition & av.stream.Disposition.default)
        return count > 1, count >= most / 8, is_default, track.width * track.height

    return max(tracks, key=rank).index
