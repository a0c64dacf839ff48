"""One uploaded file, looked at once by each version and then redrawn at any sensitivity."""

import io
import math
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from plumeline.client import Client
from plumeline.core.alarms import SUSTAIN, AlarmTracker
from plumeline.core.errors import BrokenMedia, TooLarge, UnsupportedMedia
from plumeline.core.geometry import Pixels, fitted
from plumeline.core.limits import MAX_IMAGE_BYTES
from plumeline.core.prediction import Reply
from plumeline.core.video_lines import Alarm, FrameLine
from plumeline.media import images, overlay
from plumeline.media.annotated_video import annotated_frames, write_annotated
from plumeline.media.video import Video

NEUTRAL = 50
"""The sensitivity, out of 100, at which each version uses its own threshold."""
_LOWEST = 0.01
_FLOOR = SUSTAIN * _LOWEST
_FPS = 2
_SHOWN_SIDE = 1280

Progress = Callable[[float], object]


def threshold_at(own: float, sensitivity: int) -> float:
    """Each end of the scale shifts the threshold's log-odds by 3."""
    if sensitivity == NEUTRAL:
        return own
    odds = own / max(1 - own, 1e-9) * math.exp(3 * (NEUTRAL - sensitivity) / NEUTRAL)
    return max(_LOWEST, odds / (1 + odds))


class Photo:
    def __init__(self, name: str, data: bytes) -> None:
        if len(data) > MAX_IMAGE_BYTES:
            raise TooLarge(
                f"The image is larger than the limit of {MAX_IMAGE_BYTES // 2**20} MB. Use a smaller one."
            )
        self.name, self._data = name, data
        self._replies: dict[tuple[str, int | None], Reply] = {}

    @cached_property
    def pixels(self) -> Pixels:
        """Small pictures are enlarged, so that labels on them stay legible."""
        picture = images.decode(self._data, 1000)
        side = min(_SHOWN_SIDE, max(640, *images.size_of(picture.pixels)))
        return images.resize(picture.pixels, fitted(picture.size, side))

    def look(
        self, client: Client, model: str, version: int | None = None, sensitivity: int = NEUTRAL
    ) -> Reply:
        if (model, version) not in self._replies:
            self._replies[model, version] = client.predict(model, self._data, version, confidence=_FLOOR)
        reply = self._replies[model, version]
        return reply.at(threshold_at(reply.own_threshold, sensitivity))

    def drawn(self, reply: Reply, colour: overlay.Colour = overlay.ORANGE) -> bytes:
        return images.encode(overlay.annotate(self.pixels, reply, colour), ".jpg")


@dataclass(frozen=True)
class Watch:
    """What one version made of a clip."""

    lines: list[FrameLine]
    alarms: list[Alarm]
    damage: str | None
    """Why it did not see the clip to its end."""


class Clip:
    def __init__(self, name: str, data: bytes) -> None:
        self.name, self._data = name, data
        with Video(io.BytesIO(data)) as video:
            self.duration = video.duration
        self._seen: dict[tuple[str, int | None], tuple[list[FrameLine], str | None]] = {}
        self._copy: tuple[object, bytes] | None = None
        self._frames: tuple[object, list[Pixels]] | None = None

    def _share(self, progress: Progress) -> Progress:
        """From seconds to a share of the clip, told in whole percents."""
        told = -1

        def tell(time: float) -> None:
            nonlocal told
            if (percent := min(100, int(100 * time / (self.duration or time + 60)))) != told:
                progress((told := percent) / 100)

        return tell

    def _fetch(
        self, client: Client, model: str, version: int | None, progress: Progress
    ) -> tuple[list[FrameLine], str | None]:
        lines, tell = [], self._share(progress)
        try:
            for line in client.video(model, self._data, version, fps=_FPS, confidence=_FLOOR):
                if isinstance(line, FrameLine):
                    lines.append(line)
                    tell(line.time)
        except BrokenMedia as error:
            if not lines:
                raise
            return lines, str(error)
        return lines, None

    def watch(
        self,
        client: Client,
        model: str,
        progress: Progress,
        version: int | None = None,
        sensitivity: int = NEUTRAL,
    ) -> Watch:
        if (model, version) not in self._seen:
            self._seen[model, version] = self._fetch(client, model, version, progress)
        seen, damage = self._seen[model, version]
        threshold = threshold_at(seen[0].own_threshold, sensitivity)
        tracker = AlarmTracker(threshold)
        lines = [
            line.at(threshold).model_copy(update={"alarm": tracker.update(line.time, line.predictions)})
            for line in seen
        ]
        return Watch(lines, tracker.alarms(), damage)

    def annotated(self, watches: Sequence[Watch], progress: Progress) -> bytes:
        key = [(watch.lines[0].model, watch.lines[0].threshold) for watch in watches]
        if not self._copy or self._copy[0] != key:
            with tempfile.TemporaryDirectory() as scratch:
                file, tracks = Path(scratch, "copy.mp4"), [watch.lines for watch in watches]
                write_annotated(io.BytesIO(self._data), tracks, file, 960, self._share(progress))
                self._copy = key, file.read_bytes()
        return self._copy[1]

    def frames(self, lines: Sequence[FrameLine]) -> list[Pixels]:
        """The plain pictures of these lines, which are in order of time."""
        wanted = {line.frame for line in lines}
        if not self._frames or self._frames[0] != wanted:
            found = annotated_frames(io.BytesIO(self._data), [], 640, _FPS, wanted) if wanted else []
            self._frames = wanted, [pixels for _, pixels in found]
        return self._frames[1]


def open_upload(name: str, data: bytes) -> Photo | Clip:
    """By content. An animated GIF is a clip."""
    with suppress(UnsupportedMedia):
        if (image := images.open_image(data)).format != "GIF" or not getattr(image, "is_animated", False):
            return Photo(name, data)
    try:
        return Clip(name, data)
    except UnsupportedMedia:
        raise UnsupportedMedia(
            "This is not a photo or a video that can be read. Try a JPEG, PNG, HEIC, MP4 or MOV."
        ) from None
