"""Sampling a recording or an animation, as upright frames at their times."""

import itertools
import math
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import IO, Self

import av

from plumeline.core.errors import BrokenMedia, TooLarge, UnsupportedMedia
from plumeline.core.geometry import Pixels, Size
from plumeline.core.limits import MAX_ANIMATION_BYTES, MAX_IMAGE_BYTES
from plumeline.media import heif, images
from plumeline.video.animation import Animation
from plumeline.video.clock import Clock
from plumeline.video.display import Display
from plumeline.video.recording import Recording
from plumeline.video.sampling import ROUNDING, Sampler
from plumeline.video.sources import Damage, Decoded, Skipped, Source, Wanted, check_frame_size

DEFAULT_FPS = 2
_LEAST_SAMPLES = 30
"""A short clip may be a time-lapse, in which a tenth of a second is a long time."""
_SHORT_SECONDS = _LEAST_SAMPLES / DEFAULT_FPS
_EVERY_FRAME = 10**6
_ANIMATIONS = ("GIF", "PNG", "WEBP", "TIFF", "HEIF", "AVIF")
_STREAM_FORMATS = {"JPEG": "mjpeg", "PNG": "png_pipe", "PPM": "ppm_pipe"}


@dataclass(frozen=True)
class Frame:
    index: int
    time: float
    _picture: av.VideoFrame
    _display: Display

    @property
    def size(self) -> Size:
        return self._display.size

    @property
    def stored_size(self) -> Size:
        """As it was decoded. `size` keeps to the first frame's."""
        return self._picture.width, self._picture.height

    def pixels(self, long_side: int) -> Pixels:
        """Upright RGB, no larger than `long_side`."""
        return self._display.pixels(self._picture, long_side)


def _open(file: IO[bytes]) -> Source:
    """By content. FFmpeg reads videos and pictures laid end to end; Pillow reads the rest."""
    file.seek(0)
    if not (head := file.read(64)):
        raise BrokenMedia("The video is empty. Send the file's bytes, for example with curl -T clip.mp4.")
    if (kind := images.format_of(head)) is None:
        return Recording(file)
    file.seek(0)
    data = file.read(MAX_ANIMATION_BYTES + 1 if kind in _ANIMATIONS else MAX_IMAGE_BYTES)
    if heif.has_track(data):
        return Recording(file)
    if images.is_stream(data):
        return Recording(file, _STREAM_FORMATS[kind])
    if len(data) > MAX_ANIMATION_BYTES:
        raise TooLarge(
            f"The {kind} is over the limit of {MAX_ANIMATION_BYTES // 2**20} MB. Send it as a video."
        )
    if not images.has_frames(data):
        raise UnsupportedMedia("This is one picture, and not a video. Send it to /predictions.")
    return Animation(data)


def is_clip(file: IO[bytes]) -> bool:
    """Whether it has frames to look at, as opposed to one picture or none."""
    try:
        _open(file).close()
    except (UnsupportedMedia, BrokenMedia):
        return False
    except TooLarge:
        pass
    return True


def _cut_off(time: float, damaged_at: float | None) -> BrokenMedia:
    message = f"The video is cut off after {time:.1f} s, and the rest was not looked at. Send all of it."
    if damaged_at is not None and damaged_at < time - 1:  # and so is not the cut itself
        message += f" It also has damage after {damaged_at:.1f} s."
    return BrokenMedia(message)


class Video:
    def __init__(self, file: IO[bytes], interval: float | None = None) -> None:
        """`interval` is the real seconds between frames, and replaces the file's own times."""
        self._source = _open(file)
        self._interval = interval
        self._clock = Clock(interval)
        self._held = ExitStack()
        self._held.callback(self._source.close)
        self._interrupted = False
        self._display: Display | None = None
        self._stored_size: Size | None = None
        self._resized_at: float | None = None
        self.duration = self._source.duration
        """As the file declares it; 0 if it does not."""
        self.damages = 0
        """So far: each loss of data, and each frame from there to the next key frame."""

    def interrupt(self) -> None:
        """Make `frames` give up, from another thread. The next sample may be far away."""
        self._interrupted = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    @property
    def notes(self) -> list[str]:
        """What was passed over or assumed, in the frames read so far."""
        notes = list(self._source.notes)
        if self._source.assumed_pace and not self._interval:
            notes.append(
                f"It has no clock, and counts as {self._source.assumed_pace}. Give its real interval."
            )
        if self._clock.stalled_at is not None:
            notes.append(f"Its clock stalls at {self._clock.stalled_at:.1f} s, so later times are estimates.")
        if gaps := self._clock.gaps:
            start, end = max(gaps, key=lambda gap: gap[1] - gap[0])
            others = f", the longest of {len(gaps)} gaps" if len(gaps) > 1 else ""
            notes.append(f"It has no frames from {start:.1f} s to {end:.1f} s{others}.")
        if self._resized_at is not None:
            notes.append(f"Its size changes at {self._resized_at:.1f} s. Coordinates keep to the first size.")
        return notes

    @property
    def missing_seconds(self) -> float:
        """In the gaps between the frames read so far."""
        return sum(end - start for start, end in self._clock.gaps)

    def _default_fps(self) -> float:
        """Timestamps that stall make a clip seem shorter than it is, so a short one is measured."""
        if self.duration >= _SHORT_SECONDS and not self._interval:
            return DEFAULT_FPS
        clock = Clock(self._interval)
        length = ROUNDING
        with closing(self._source.timings()) as timings:
            for timing in timings:
                length = clock.tick(timing.stamp, timing.step) + (self._interval or timing.step)
                if length >= _SHORT_SECONDS or self._interrupted:
                    return DEFAULT_FPS
        # A whole multiple, so that a short clip's samples include those that a longer one would have.
        return DEFAULT_FPS * math.ceil(_SHORT_SECONDS / length - ROUNDING)

    def _frame(self, index: int, time: float, decoded: Decoded) -> Frame:
        picture = decoded.picture
        check_frame_size(picture.width, picture.height)
        self._display = self._display or Display(picture, decoded.pixel_aspect)
        self._stored_size = self._stored_size or (picture.width, picture.height)
        if self._stored_size != (picture.width, picture.height) and self._resized_at is None:
            self._resized_at = time
        return Frame(index, round(time, 4), picture, self._display)

    def frames(self, fps: float | None = None) -> Iterator[Frame]:
        """The first frame of each 1/fps of a second, and by default the very last too.

        Raises BrokenMedia last, if any part was unreadable.
        """
        rate = fps or self._default_fps()
        yield from self._sampled(rate, Sampler(rate, Clock(self._interval)).takes, with_last=not fps)

    def frames_at(self, indices: Collection[int]) -> Iterator[Frame]:
        """In order of time. It reads no further than the last of them."""
        places = itertools.count()
        frames = self._sampled(_EVERY_FRAME, lambda _: next(places) in indices, with_last=False)
        return itertools.islice((frame for frame in frames if frame.index in indices), len(indices))

    def _sampled(self, fps: float, wanted: Wanted, with_last: bool) -> Iterator[Frame]:
        sampler = Sampler(fps, self._clock)
        index = -1
        damaged_at = passed_over = None
        is_cut = is_smeared = False
        try:
            for found in self._held.enter_context(closing(self._source.frames(wanted))):
                if self._interrupted:
                    raise EOFError
                is_key = isinstance(found, Decoded) and found.picture.key_frame
                is_smeared = isinstance(found, Damage) or (is_smeared and not is_key)
                self.damages += is_smeared
                if isinstance(found, Damage):
                    damaged_at = sampler.time if damaged_at is None else damaged_at
                    continue
                index += 1
                passed_over = None
                if isinstance(found, Skipped):
                    sampler.passes(found.timing)
                elif sampler.takes(found.timing):
                    yield self._frame(index, sampler.time, found)
                else:
                    passed_over = found
        except EOFError:
            is_cut = True
        if passed_over and with_last:
            yield self._frame(index, sampler.time, passed_over)
        if is_cut:
            raise _cut_off(sampler.time, damaged_at)
        if self._display is None:
            raise BrokenMedia("The video has no frames that can be read. Send one that plays.")
        if damaged_at is not None:
            raise BrokenMedia(
                f"The video has damage after {damaged_at:.1f} s. It was read to its end, "
                "but smoke in the damaged frames could have been missed."
            )
