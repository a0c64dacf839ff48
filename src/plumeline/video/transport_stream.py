"""What FFmpeg does not tell of an MPEG transport stream: where its codec changes, and what it lost."""

import os
import re
import zlib
from collections.abc import Iterator
from typing import IO

import numpy as np

_PACKET = 188
_LAYOUTS = ((0, 188), (4, 192), (0, 204))
"""Each packet's offset and stride. Blu-ray puts 4 bytes before it, and DVB 16 after it."""
_SYNC = 0x47
_BAD = 0x80
_HAS_PAYLOAD = 0x10
_DISCONTINUITY = 0x80
_KEY_FRAME = 0x40
_CHUNK = 2**20
_UNIT_START = re.compile(rb"\x47(?=[\x40-\x5f].[\x10-\x1f\x30-\x3f])", re.DOTALL)
_PAT = 0
_PMT = 2
_VIDEO_TYPES = {0x01, 0x02, 0x10, 0x1B, 0x24, 0x33}  # MPEG-1, -2 and -4, H.264, H.265, H.266
_BITS_REVERSED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def _table(packet: bytes) -> bytes | None:
    """The section that the packet holds, if it is a table with a good checksum."""
    payload = packet[5 + packet[4] :] if packet[3] & 0x20 else packet[4:]
    section = payload[1 + payload[0] :] if payload else b""
    if len(section) < 12 or section[0] not in (_PAT, _PMT):
        return None
    section = section[: 3 + (int.from_bytes(section[1:3]) & 0xFFF)]
    # MPEG's CRC is zlib's with the bits of each byte in the other order.
    return section if zlib.crc32(section.translate(_BITS_REVERSED)) == 0xFFFFFFFF else None


def _tables(file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    """By searching, since a lost byte shifts every packet after it."""
    for offset in range(0, file.seek(0, os.SEEK_END), _CHUNK):
        file.seek(offset)
        chunk = file.read(_CHUNK + _PACKET - 1)
        for found in _UNIT_START.finditer(chunk):
            packet = chunk[found.start() : found.start() + _PACKET]
            if len(packet) == _PACKET and (table := _table(packet)):
                yield offset + found.start(), table


def _video_tracks(pmt: bytes) -> set[bytes]:
    """Each as its stream type and packet identifier."""
    tracks = set()
    start = 12 + (int.from_bytes(pmt[10:12]) & 0xFFF)
    while start + 5 <= len(pmt) - 4:
        if pmt[start] in _VIDEO_TYPES:
            tracks.add(pmt[start : start + 3])
        start += 5 + (int.from_bytes(pmt[start + 3 : start + 5]) & 0xFFF)
    return tracks


def changes(file: IO[bytes]) -> Iterator[int]:
    """The offsets at which a programme's video becomes another codec or track."""
    programmes: dict[bytes, set[bytes]] = {}
    prefix, _ = _layout(file) or (0, _PACKET)
    last_pat = None
    for offset, table in _tables(file):
        if table[0] == _PAT:
            last_pat = offset
        elif (tracks := _video_tracks(table)) and programmes.setdefault(table[3:5], tracks) != tracks:
            programmes[table[3:5]] = tracks
            yield (last_pat if last_pat and offset - last_pat < 4 * _PACKET else offset) - prefix


def _layout(file: IO[bytes]) -> tuple[int, int] | None:
    """Where the first packet begins, and the step to the next, if the file begins with whole packets."""
    file.seek(0)
    head = file.read(1024)
    return next(((start, stride) for start, stride in _LAYOUTS if set(head[start::stride]) == {_SYNC}), None)


def _lost_before(headers: np.ndarray, last_counter: int | None) -> np.ndarray:
    """For one track's packets, whether the continuity counter skips. `headers` is (N, 6) bytes."""
    counters = headers[:, 3].astype(int) & 0x0F
    steps = np.diff(counters, prepend=counters[0] if last_counter is None else last_counter) % 16
    flags = np.where((headers[:, 3] & 0x20 > 0) & (headers[:, 4] > 0), headers[:, 5], 0)
    announced = flags & _DISCONTINUITY > 0
    joined = (counters == 0) & (flags & _KEY_FRAME > 0)  # as another recording begins
    return (steps > 1) & ~announced & ~joined


def first_loss(file: IO[bytes], pid: int) -> int | None:
    """The offset at which a packet of this track is first missing or marked bad, or any is out of step."""
    if not (layout := _layout(file)):
        return 0
    start, stride = layout
    counter = None
    step = _CHUNK // stride * stride
    for offset in range(0, file.seek(0, os.SEEK_END), step):
        file.seek(offset)
        chunk = np.frombuffer(file.read(step), np.uint8)
        headers = chunk[: len(chunk) // stride * stride].reshape(-1, stride)[:, start : start + 6]
        lost = (headers[:, 0] != _SYNC) & headers.any(axis=1)  # zeros are a recorder's unused space
        tracks = (headers[:, 1].astype(int) & 0x1F) << 8 | headers[:, 2]
        if len(rows := np.flatnonzero((tracks == pid) & (headers[:, 3] & _HAS_PAYLOAD > 0))):
            lost[rows] |= _lost_before(headers[rows], counter) | (headers[rows, 1] & _BAD > 0)
            counter = int(headers[rows[-1], 3]) & 0x0F
        if lost.any():
            return offset + int(lost.argmax()) * stride
    return None


def ends_mid_packet(file: IO[bytes]) -> bool:
    file.seek(max(0, file.seek(0, os.SEEK_END) - 3 * 204))
    tail = file.read()
    return any(tail) and not any(
        set(tail[start - stride :: -stride]) == {_SYNC} for start, stride in _LAYOUTS
    )
