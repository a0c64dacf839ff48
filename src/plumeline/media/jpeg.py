"""Decoding a JPEG so that lost data is an error. libjpeg alone warns, and paints what is missing grey."""

import io
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import simplejpeg
from PIL import Image

from plumeline.core.errors import UnsupportedMedia
from plumeline.core.geometry import Pixels, Size

START = b"\xff\xd8"
_START_AND_MARKER = b"\xff\xd8\xff"
_DHT = 0xC4
_SOI = 0xD8
_EOI = 0xD9
_SOS = 0xDA
_APP0 = 0xE0
_APP14 = 0xEE
_COM = 0xFE
_FRAME_HEADERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_HUFFMAN_SEQUENTIAL = {0xC0, 0xC1}
_PROGRESSIVE = {0xC2, 0xCA}
_LOSSLESS = {0xC3, 0xCB}
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd8-\xfe]")
_RESTART = re.compile(rb"(\xff[\xd0-\xd7])")
_JFIF = b"JFIF\0\1\1\0\0\1\0\1\0\0"
_MOST_SEGMENTS = 5000
_STRAY = re.compile(r"(\d+) extraneous bytes")
_MOST_STRAY_BYTES = 64
"""More than this, left over after the last block, are the picture's own: the decoder had lost its place."""
_HOLE = bytes(32)
_PROGRESSIVE_HOLE = bytes(256)
"""Longer, since a scan that refines coefficients holds runs of raw bits."""
_MORE_DATA = b"".join(b"Z" * 256 + bytes([0xFF, 0xD0 + n % 8]) for n in range(9))
"""Goes on from wherever a scan stopped, also from just before any restart marker."""
_ATTACHMENTS = (b"MPF\0", b"Container:Directory", b"GDepth", b"hdrgm")
_BETWEEN_FRAMES = 1024
"""Room for the part headers of a saved MJPEG stream."""


@dataclass(frozen=True)
class _Segment:
    marker: int
    body: bytes
    coded: bytes = b""
    """A scan's entropy-coded data."""


@dataclass(frozen=True)
class Jpeg:
    """One picture's segments, without the stray bytes between them."""

    segments: list[_Segment]
    header: _Segment
    end: int
    """Where it ends in the file."""

    @property
    def size(self) -> Size:
        return int.from_bytes(self.header.body[3:5]), int.from_bytes(self.header.body[1:3])

    @property
    def area(self) -> int:
        return self.size[0] * self.size[1]


def parse(data: bytes, start: int = 0) -> Jpeg:
    """The picture that begins at `start`. Raises ValueError if it has no frame header."""
    segments: list[_Segment] = []
    found, end = _MARKER.search(data, start + 2), len(data)
    while found:
        marker = found[0][1]
        if marker in (_SOI, _EOI):
            end = found.end() if marker == _EOI else found.start()
            break
        if len(segments) == _MOST_SEGMENTS:
            raise ValueError(f"it has over {_MOST_SEGMENTS} segments")
        body_end = found.end() + max(2, int.from_bytes(data[found.end() : found.end() + 2]))
        body = data[found.end() + 2 : body_end]
        found = _MARKER.search(data, body_end)
        coded = data[body_end : found.start() if found else None] if marker == _SOS else b""
        segments.append(_Segment(marker, body, coded))
    header = next((s for s in segments if s.marker in _FRAME_HEADERS and len(s.body) >= 9), None)
    if not header:
        raise ValueError("it has no frame header")
    return Jpeg(segments, header, end)


def _following(data: bytes, picture: Jpeg) -> Iterator[Jpeg]:
    while (start := data.find(_START_AND_MARKER, picture.end, picture.end + _BETWEEN_FRAMES)) >= 0:
        try:
            picture = parse(data, start)
        except ValueError:
            return
        yield picture


def is_stream(data: bytes, first: Jpeg) -> bool:
    """Whether frames follow the first. A phone appends pictures too, but smaller ones, or it says so."""
    following = _following(data, first)
    if not (second := next(following, None)):
        return False
    if any(mark in s.body for s in first.segments if s.marker > _APP0 for mark in _ATTACHMENTS):
        return False
    return second.area >= first.area or any(later.size == second.size for later in following)


def _check_scans(picture: Jpeg) -> None:
    """A file that is cut between two scans gives no warning, only a blurred or colourless picture."""
    progressive = picture.header.marker in _PROGRESSIVE
    missing = {(component, n) for component in picture.header.body[6::3] for n in range(64)}
    for scan in (s.body for s in picture.segments if s.marker == _SOS and len(s.body) >= 6):
        first, last, bits = scan[-3:] if progressive else (0, 63, 0)
        if bits & 0x0F == 0:  # it holds these coefficients' last bit
            missing -= {(component, n) for component in scan[1:-3:2] for n in range(first, last + 1)}
    if missing:
        raise ValueError("some of its scans are missing")


def _framed(marker: int, body: bytes) -> bytes:
    return bytes([0xFF, marker]) + (len(body) + 2).to_bytes(2) + body


def _assembled(picture: Jpeg, tail: bytes = b"") -> bytes:
    """The file without the harmless oddities at which libjpeg would warn, since a warning stops it."""
    parts = [START]
    for segment in picture.segments:
        marker, body = segment.marker, segment.body
        if marker == _APP0 and body.startswith(b"JFIF\0"):
            body = _JFIF
        elif marker == _SOS and picture.header.marker not in _PROGRESSIVE | _LOSSLESS:
            body = body[:-3] + bytes([0, 63, 0])  # fields without meaning here, which some phones leave at 0
        elif marker == _COM or (marker >= _APP0 and marker != _APP14):
            continue
        parts += [_framed(marker, body), segment.coded]
    return b"".join([*parts, tail, bytes([0xFF, _EOI])])


def _scale(picture: Jpeg, long_side: int | None) -> int:
    """libjpeg shrinks quickly by these factors, as it decodes."""
    if not long_side or picture.header.marker in _LOSSLESS:
        return 1
    return next((n for n in (8, 4, 2) if max(picture.size) // n >= long_side and min(picture.size) >= n), 1)


def _strictly(picture: Jpeg, scale: int) -> Pixels:
    """Raises ValueError at libjpeg's first warning."""
    width, height = picture.size
    cmyk = picture.header.body[5] == 4
    pixels = simplejpeg.decode_jpeg(
        _assembled(picture),
        "CMYK" if cmyk else "RGB",
        min_width=math.ceil(width / scale),
        min_height=math.ceil(height / scale),
        min_factor=scale,
        strict=True,
    )
    if cmyk:  # stored inverted, as Adobe's programs do
        return np.asarray(Image.fromarray(255 - pixels, "CMYK").convert("RGB"))
    return pixels


def _restarts_in_order(scan: _Segment) -> bool:
    numbers = [marker[1] for marker in _RESTART.findall(scan.coded)]
    return all((later - earlier) % 8 == 1 for earlier, later in pairwise(numbers))


def _leniently(picture: Jpeg, scale: int) -> Pixels:
    """Through Pillow, which hides warnings. If bytes added at the end change the picture, it lacked some."""
    if not all(map(_restarts_in_order, picture.segments)):
        raise ValueError("a part of its data is missing")
    renderings = []
    for tail in (b"", _MORE_DATA):
        image = Image.open(io.BytesIO(_assembled(picture, tail)), formats=["JPEG"])
        image.draft("RGB", (image.width // scale, image.height // scale))
        renderings.append(np.asarray(image.convert("RGB")))
    if not np.array_equal(renderings[0], renderings[1]):
        raise ValueError("its data ends before the picture does")
    return renderings[0]


def _unpadded(scan: _Segment) -> _Segment:
    """Without the zeros with which cameras fill up before a marker. Two stay, which may be data."""
    parts = _RESTART.split(scan.coded)
    return replace(scan, coded=b"".join(part[: len(part.rstrip(b"\0")) + 2] for part in parts))


def _zeros_end_blocks(picture: Jpeg) -> bool:
    """Whether each AC table gives its all-zero code to "end of block", so that a flat area may be zeros."""
    first_symbols = []
    for tables in (segment.body for segment in picture.segments if segment.marker == _DHT):
        start = 0
        while start + 17 < len(tables):  # class and number, 16 counts, symbols
            if tables[start] >> 4:
                first_symbols.append(tables[start + 17])
            start += 17 + sum(tables[start + 1 : start + 17])
    return set(first_symbols) == {0}


def _has_hole(picture: Jpeg, scan: _Segment) -> bool:
    """Zeros are valid Huffman codes, so libjpeg may read through a zeroed block without a warning."""
    if _HOLE not in scan.coded:
        return False
    coded = _unpadded(scan).coded
    if picture.header.marker in _HUFFMAN_SEQUENTIAL:
        return _HOLE in coded and not _zeros_end_blocks(picture)
    holds_ac = picture.header.marker in _PROGRESSIVE and scan.body[-3] > 0
    return holds_ac and _PROGRESSIVE_HOLE in coded


def _past_stray_bytes(picture: Jpeg, scale: int) -> Pixels:
    """Cameras leave bytes after the coded data, but so does a decoder that damage has led astray."""
    picture = replace(picture, segments=[_unpadded(segment) for segment in picture.segments])
    try:
        return _strictly(picture, scale)
    except ValueError as warning:
        stray = _STRAY.search(str(warning))
        if not stray or int(stray[1]) > _MOST_STRAY_BYTES:
            raise
        if any(_HOLE in segment.coded for segment in picture.segments):
            raise
    return _leniently(picture, scale)


def tidy_header(data: bytes) -> bytes:
    """The segments without the stray bytes between them, some of which Pillow cannot get past."""
    picture = parse(data)
    if (bits := picture.header.body[0]) != 8:
        raise UnsupportedMedia(f"A {bits}-bit JPEG is not supported. Save it as an 8-bit JPEG, or as PNG.")
    return START + b"".join(_framed(segment.marker, segment.body) for segment in picture.segments)


def decode(picture: Jpeg, long_side: int | None = None) -> Pixels:
    """RGB as it is stored, perhaps shrunk to no less than `long_side`. Lost data raises ValueError."""
    _check_scans(picture)
    if any(_has_hole(picture, segment) for segment in picture.segments):
        raise ValueError("a block of its data is zeroed")
    scale = _scale(picture, long_side)
    try:
        return _strictly(picture, scale)
    except ValueError as warning:
        if _STRAY.search(str(warning)):
            return _past_stray_bytes(picture, scale)
        if "subsampling level" in str(warning):  # TurboJPEG takes only the usual ones
            return _leniently(picture, scale)
        raise
