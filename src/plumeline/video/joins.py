"""Where one recording ends and another was appended. FFmpeg stops at the join, and says nothing."""

import re
from collections.abc import Iterator
from typing import IO

from plumeline.video.containers import iso_boxes

_HEADERS = [
    re.compile(header, re.DOTALL)
    for header in (
        rb"FLV\x01[\x00-\x05]\0\0\0\x09\0\0\0\0",
        rb"RIFF....AVI LIST",
        rb"\x1aE\xdf\xa3.{1,8}\x42\x86\x81\x01",  # Matroska and WebM
        re.escape(bytes.fromhex("3026b2758e66cf11a6d900aa0062ce6c")),  # ASF
    )
]
_LONGEST_HEADER = 16
_CHUNK = 2**22


def _repeats(file: IO[bytes], header: re.Pattern[bytes]) -> Iterator[int]:
    start = 1
    while file.seek(start) and (chunk := file.read(_CHUNK + _LONGEST_HEADER)):
        yield from (start + found.start() for found in header.finditer(chunk) if found.start() < _CHUNK)
        start += _CHUNK


def starts(file: IO[bytes]) -> Iterator[int]:
    """Of each recording after the first. FFmpeg reads on by itself in the formats that are not named here."""
    file.seek(0)
    head = file.read(_LONGEST_HEADER)
    if head[4:8] == b"ftyp":
        yield from (start for kind, start, _ in iso_boxes(file) if kind == b"ftyp" and start)
    for header in _HEADERS:
        if header.match(head):
            yield from _repeats(file, header)
