"""Decoding a video file with FFmpeg, and noticing what it passes over in silence."""

import itertools
import os
from collections.abc import Generator, Iterator
from contextlib import suppress
from fractions import Fraction
from typing import IO

import av

from plumeline.core.errors import BrokenMedia, TooLarge, UnsupportedMedia
from plumeline.core.limits import MAX_FRAME_PIXELS, MAX_STREAM_CHANGES
from plumeline.video import joins, packets, transport_stream
from plumeline.video.containers import (
    Part,
    bytes_past_end,
    declared_length,
    main_track,
    open_container,
    video_tracks,
)
from plumeline.video.skipping import Coded, Skipper
from plumeline.video.sources import Damage, Decoded, Skipped, Timing, Wanted, check_frame_size

_ASSUMED_RATE = 25
_HIGHEST_RATE = 240
_WITHOUT_CLOCK = ("mjpeg", "mpjpeg", "jpeg_pipe", "png_pipe", "ppm_pipe")
_MOST_PIXEL_ASPECT = 8
_MOST_DELAY = 64
"""Packets that a decoder may take without giving a frame."""


class _Track:
    """The main track of a file, or of a part of it in one codec. It can be read once."""

    def __init__(self, part: Part, format: str | None) -> None:
        self._part = part
        self.container = open_container(part, format)
        try:
            tracks = video_tracks(self.container)
            self.others = len(tracks) - 1
            if self.others:
                index = main_track(self.container)
                self.container.close()
                part.seek(0)
                self.container = open_container(part, format)
                tracks = [track for track in video_tracks(self.container) if track.index == index]
        except BaseException:
            self.container.close()
            raise
        self._stream = tracks[0]
        self._codec = self._stream.codec_context
        self._stream.thread_type = "AUTO"
        self._codec.options = {"max_pixels": str(2 * MAX_FRAME_PIXELS)}
        if self._codec.name == "hevc":  # its decoder marks no frame as corrupt
            self._codec.options["err_detect"] = "explode"
        self.duration = (self.container.duration or 0) / av.time_base
        rates = self._codec.framerate, self._stream.guessed_rate
        self._step = 1 / float(next((r for r in rates if r and r <= _HIGHEST_RATE), _ASSUMED_RATE))
        aspect = self._stream.sample_aspect_ratio or Fraction(1)
        self._aspect = aspect if 1 / _MOST_PIXEL_ASPECT <= aspect <= _MOST_PIXEL_ASPECT else Fraction(1)

    @property
    def has_clock(self) -> bool:
        kind = self.container.format.name
        return kind not in _WITHOUT_CLOCK and bool(kind not in ("h264", "hevc") or self._codec.framerate)

    def timings(self) -> Iterator[Timing]:
        for packet in self.container.demux(self._stream):
            if packet.size:
                ticks = packet.pts if packet.dts is None else packet.dts
                yield Timing(None if ticks is None else float(ticks * packet.time_base), self._step)

    def _declared_end(self) -> tuple[float, bool]:
        """Where the file says that it ends, and whether that is the picture's own end or any stream's."""
        stream, kind = self._stream, self.container.format.name
        ticks = stream.frames if kind == "avi" else stream.duration  # FFmpeg shortens a cut AVI's to fit
        if ticks and stream.time_base and kind.startswith(("avi", "mov")):
            return float(ticks * stream.time_base), True
        return self.duration, False

    def _tail(self, length: int) -> bytes:
        self._part.seek(-length, os.SEEK_END)
        return self._part.read()

    def _ends_early(self, missing: float, longest_step: float) -> bool:
        if self.container.format.name == "dhav":  # each packet closes with this word and its length
            return b"dhav" not in self._tail(8) and any(self._tail(8))
        if missing > self._step / 2 and declared_length(self._part.reopened()) > self._part.seek(
            0, os.SEEK_END
        ):
            return True
        return missing > max(0.25, 1.5 * longest_step)

    def _packets(self) -> Iterator[av.Packet]:
        """Raises EOFError if the file holds less than it declares. FFmpeg alone would just stop."""
        declared, is_own = self._declared_end()
        reached = longest_step = 0.0
        for packet in self.container.demux():
            own = packet.stream is self._stream
            stamp = packet.dts if packet.pts is None else packet.pts
            if stamp is not None and packet.time_base and (own or not is_own):
                end = float((stamp + (packet.duration or 0)) * packet.time_base)
                if own and reached > 0:
                    longest_step = max(longest_step, end - reached)
                reached = max(reached, end)
            if own:
                yield packet
        if self._ends_early(declared - reached, longest_step):
            raise EOFError

    def _with_losses(self) -> Iterator[Coded]:
        if self.container.format.name != "mpegts":
            yield from (Coded(packet, packet.is_corrupt) for packet in self._packets())
            return
        # FFmpeg overlooks some lost packets, and takes the join of two whole recordings for one.
        loss = transport_stream.first_loss(self._part.reopened(), self._stream.id)
        for packet in self._packets():
            yield Coded(packet, loss is not None and (not packet.size or (packet.pos or 0) >= loss))

    def _decode(self, packet: av.Packet) -> Iterator[Decoded | Damage]:
        if self._codec.name in ("h264", "hevc") and packets.has_hole(bytes(packet)):
            yield Damage()
        if self._codec.name == "mjpeg" and packets.is_broken_jpeg(bytes(packet)):
            yield Damage()
            return
        try:
            pictures = self._stream.decode(packet)
        except av.FFmpegError:  # cameras lose packets; the picture recovers at a key frame
            yield Damage()
            return
        for picture in pictures:
            if picture.is_corrupt:
                yield Damage()
            yield Decoded(picture, Timing(picture.time, self._step), self._aspect)

    def frames(self, wanted: Wanted | None) -> Iterator[Decoded | Skipped | Damage]:
        check_frame_size(self._stream.width, self._stream.height)
        skipper = Skipper(self._stream, self._step, wanted)
        waiting = 0  # packets since the last frame
        started = False
        for packet, lacks_data, skip in skipper.plan(self._with_losses()):
            if lacks_data:
                yield Damage()
            if not packet.is_discard and packet.size and skip == "DEFAULT":
                waiting += 1
                # Frames before the first key frame have nothing to build on, and are dropped.
                if waiting == _MOST_DELAY or (packet.is_keyframe and waiting > 1 and not started):
                    yield Damage()
            started = started or packet.is_keyframe
            self._codec.skip_frame = skip
            for decoded in self._decode(packet):
                if isinstance(decoded, Decoded):
                    waiting = 0
                    started = True
                    yield from skipper.skipped_before(decoded.picture)
                else:
                    skipper.stop()
                yield decoded


def _limited(changes: Iterator[int]) -> list[int]:
    places = list(itertools.islice(changes, MAX_STREAM_CHANGES + 1))
    if len(places) > MAX_STREAM_CHANGES:
        raise TooLarge(
            f"The video changes its codec or starts anew over {MAX_STREAM_CHANGES} times. Send it in parts."
        )
    return places


class Recording:
    """FFmpeg keeps one codec for a track, and stops at a join of two files. So it is given parts."""

    def __init__(self, file: IO[bytes], format: str | None = None) -> None:
        self._file = file
        self._format = format
        size = file.seek(0, os.SEEK_END)
        self._bounds = [0, *_limited(joins.starts(file)), size]
        first = self._open(*self._bounds[:2])
        self._unread: _Track | None = first
        self.duration = first.duration
        self.notes = []
        if len(self._bounds) > 2:
            self.duration = 0.0
            self.notes.append(f"It is {len(self._bounds) - 1} recordings joined, and they are read in turn.")
        if first.others:
            self.notes.append(f"Only the main one of its {first.others + 1} video tracks was looked at.")
        if extra := bytes_past_end(Part(file, *self._bounds[-2:]).reopened()):
            self.notes.append(f"Its last {extra} bytes are no part of the recording, and were not looked at.")
        self.assumed_pace = None if first.has_clock else f"{_ASSUMED_RATE} frames a second"
        self._cut = False
        if first.container.format.name == "mpegts":
            self._split()
        elif first.container.format.name == "mpjpeg":  # that reader wants a boundary after the last picture
            self._format = "mjpeg"
            self.close()

    def _split(self) -> None:
        self._format = "mpegts"
        self._cut = transport_stream.ends_mid_packet(self._file)
        self.close()
        self._bounds[1:1] = _limited(transport_stream.changes(self._file))

    def _open(self, start: int, end: int) -> _Track:
        return _Track(Part(self._file, start, end), self._format)

    def timings(self) -> Generator[Timing, None, None]:
        for bounds in itertools.pairwise(self._bounds):
            with suppress(av.FFmpegError, IndexError, BrokenMedia, UnsupportedMedia):  # `frames` reports it
                track = self._open(*bounds)
                with track.container:
                    yield from track.timings()

    def frames(self, wanted: Wanted) -> Generator[Decoded | Skipped | Damage, None, None]:
        for bounds in itertools.pairwise(self._bounds):
            try:
                track = self._unread or self._open(*bounds)
            except (BrokenMedia, UnsupportedMedia):
                yield Damage()
                continue
            self._unread = None
            with track.container:
                try:
                    yield from track.frames(None if bounds[0] else wanted)
                except (av.FFmpegError, IndexError):  # PyAV's IndexError: a track began part-way
                    raise EOFError from None
        if self._cut:
            raise EOFError

    def close(self) -> None:
        if self._unread:
            self._unread.container.close()
        self._unread = None
