"""Sparing the decoder the frames that are not wanted, and that no wanted frame is built on.

A group runs from one IDR picture to the next, and nothing outside it refers to its frames. So all that
follows its last wanted packet can be skipped, and before that whatever is no reference. FFmpeg still gets
every packet and checks its structure. Anything irregular ends the skipping.
"""

import heapq
from collections.abc import Iterator
from itertools import pairwise
from statistics import median
from typing import Literal, NamedTuple

import av

from plumeline.video import packets
from plumeline.video.sources import Skipped, Timing, Wanted

_LEAST_PIXELS = 1280 * 720
"""Smaller frames cost little beside the looks at them."""
_HELD_PIXEL_BYTES = 16
_MOST_HELD_PACKETS = 2000
_UNEVEN = 1.75
"""Cameras' timestamps jitter by less, and a missing frame makes it 2."""
_FIELD_ORDERS = (0, 1)  # unknown and progressive; a field may have a packet of its own

Skip = Literal["DEFAULT", "NONREF", "ALL"]
_SKIP_UNWANTED: dict[str, Skip] = {"h264": "NONREF", "hevc": "DEFAULT"}
"""What H.265 calls no reference may still be one, for a higher temporal layer."""


class Coded(NamedTuple):
    packet: av.Packet
    lacks_data: bool
    skip: Skip = "DEFAULT"
    """The decoder's `skip_frame` for it."""


def _has_gap(stamps: list[int]) -> bool:
    steps = [later - earlier for earlier, later in pairwise(stamps)]
    return bool(steps) and max(steps) > _UNEVEN * median(steps)


class Skipper:
    """For one track. It reads a group ahead of the decoder."""

    def __init__(self, stream: av.VideoStream, step: float, wanted: Wanted | None) -> None:
        self._stream = stream
        self._codec = stream.codec_context
        self._step = step
        is_worth_it = stream.width * stream.height >= _LEAST_PIXELS
        is_possible = self._codec.name in _SKIP_UNWANTED and self._codec.field_order in _FIELD_ORDERS
        self._wanted = wanted if is_worth_it and is_possible else None
        self._owed: list[int] = []
        """A heap of the timestamps of frames that the decoder was free to skip."""

    def stop(self) -> None:
        """Every later group is decoded whole."""
        self._wanted = None

    def _timing(self, pts: int) -> Timing:
        assert self._stream.time_base
        return Timing(float(pts * self._stream.time_base), self._step)

    def _planned(self, group: list[Coded], next_pts: int | None) -> list[Coded]:
        """`next_pts` opens the next group, if there is one."""
        stamps = [coded.packet.pts or 0 for coded in group]
        overlaps = min(stamps) < stamps[0] or (next_pts is not None and max(stamps) >= next_pts)
        if overlaps or len(set(stamps)) < len(stamps):
            self.stop()
        if not self._wanted:
            return group
        shown = sorted(pts for pts, coded in zip(stamps, group, strict=True) if not coded.packet.is_discard)
        unwanted = {pts for pts in shown if not self._wanted(self._timing(pts))}
        if next_pts is None:  # the very last frame is sampled too, and a cut shows in the last packet
            unwanted -= {*shown[-1:], stamps[-1]}
        if _has_gap(shown if next_pts is None else [*shown, next_pts]):
            return group  # a demuxer may have lost its place, and only the last frame before that can tell
        last_needed = max((place for place, pts in enumerate(stamps) if pts not in unwanted), default=-1)
        planned = []
        for place, (pts, coded) in enumerate(zip(stamps, group, strict=True)):
            if pts in unwanted:
                heapq.heappush(self._owed, pts)
                coded = coded._replace(
                    skip="ALL" if place > last_needed else _SKIP_UNWANTED[self._codec.name]
                )
            planned.append(coded)
        return planned

    def _opens_group(self, packet: av.Packet) -> bool:
        return packet.is_keyframe and packets.is_idr(bytes(packet), self._codec.name, self._codec.extradata)

    def plan(self, track: Iterator[Coded]) -> Iterator[Coded]:
        """The same packets in the same order."""
        group: list[Coded] = []
        room = 0
        try:
            for coded in track:
                packet = coded.packet
                is_end = not packet.size and packet.pts is None
                if self._wanted and (is_end or (packet.pts is not None and self._opens_group(packet))):
                    yield from self._planned(group, packet.pts) if group else ()
                    group = []
                    room = _HELD_PIXEL_BYTES * self._stream.width * self._stream.height
                group.append(coded)
                room -= packet.size
                if coded.lacks_data or packet.pts is None or room < 0 or len(group) > _MOST_HELD_PACKETS:
                    self.stop()
                if not self._wanted:
                    yield from group
                    group = []
        except Exception:  # what came before a cut still counts
            yield from group
            raise
        yield from group

    def skipped_before(self, picture: av.VideoFrame) -> Iterator[Skipped]:
        """Ask of each picture that the decoder gives."""
        while self._owed and picture.pts is not None and self._owed[0] <= picture.pts:
            if (pts := heapq.heappop(self._owed)) < picture.pts:
                yield Skipped(self._timing(pts))
