"""What FFmpeg does not tell of a packet: whether it lost data, and whether it starts afresh."""

import re
from collections.abc import Iterator

from plumeline.media import jpeg
from plumeline.video.sources import check_frame_size

_HOLE = bytes(64)
_NOT_ZERO = re.compile(rb"[^\0]")
_AFTER_START_CODE = re.compile(rb"\0\0\x01(.)", re.DOTALL)
_LENGTH_SIZE_AT = {"h264": 4, "hevc": 21}
"""In the configuration record of an MP4, a Matroska or an FLV file."""


def is_broken_jpeg(data: bytes) -> bool:
    if (start := data.find(jpeg.START)) < 0:
        return False
    try:
        picture = jpeg.parse(data, start)
        check_frame_size(*picture.size)
        jpeg.decode(picture, long_side=1)
    except (ValueError, OSError):
        return True
    return False


def has_hole(data: bytes) -> bool:
    """H.264 and H.265 allow zeros only as padding, before a start code or at the end."""
    position = 0
    while (hole := data.find(_HOLE, position)) >= 0 and (after := _NOT_ZERO.search(data, hole)):
        if after[0] != b"\1":
            return True
        position = after.end()
    return False


def _unit_headers(data: bytes, codec: str, extradata: bytes | None) -> Iterator[int]:
    """The first byte of each NAL unit. Each follows its length where there is a record, or a start code."""
    if not (extradata and extradata[0] == 1 and len(extradata) > _LENGTH_SIZE_AT[codec]):
        yield from (found[1][0] for found in _AFTER_START_CODE.finditer(data))
        return
    size, position = (extradata[_LENGTH_SIZE_AT[codec]] & 3) + 1, 0
    while position + size < len(data):
        yield data[position + size]
        position += size + int.from_bytes(data[position : position + size])


def is_idr(data: bytes, codec: str, extradata: bytes | None) -> bool:
    """Of H.264 or H.265. Frames may refer back across any other key frame."""
    headers = _unit_headers(data, codec, extradata)
    if codec == "h264":
        return any(header & 31 == 5 for header in headers)
    return any(header >> 1 & 63 in (19, 20) for header in headers)
