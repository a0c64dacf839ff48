"""Finding the lost data in a video's packets that FFmpeg's decoders conceal."""

import re

from plumeline.media import jpeg
from plumeline.video.sources import check_frame_size

_HOLE = bytes(64)
_NOT_ZERO = re.compile(rb"[^\0]")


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
