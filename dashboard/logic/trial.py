"""One uploaded file, looked at once by each version and then redrawn at any sensitivity."""

import io
import math
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from plumeline.client import Client
from plumeline.core.errors import BrokenMedia, CannotSee, TooLarge, UnsupportedMedia
from plumeline.core.geometry import Pixels, fitted
from plumeline.core.limits import MAX_IMAGE_BYTES
from plumeline.media import images, overlay
from plumeline.schema.prediction import Reply, with_odds
from plumeline.schema.video_lines import FrameLine, Summary
from plumeline.video.alarms import SUSTAIN
from plumeline.video.analysis import ClipAnalysis
from plumeline.video.annotation import frames_at, write_annotated
from plumeline.video.reader import Video

NEUTRAL = 50
"""The sensitivity, out of 100, at which each version uses its own threshold."""
_LOWEST = 0.01
_FLOOR = SUSTAIN * _LOWEST
_SHOWN_SIDE = 1280

Progress = Callable[[float], object]


def threshold_at(own: float, sensitivity: int) -> float:
    """Each end of the scale shifts the threshold's log-odds by 3."""
    if sensitivity == NEUTRAL:
        return own
    return max(_LOWEST, with_odds(own, math.exp(3 * (NEUTRAL - sensitivity) / NEUTRAL)))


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

    def _reply(self, client: Client, model: str, version: int | None, sensitivity: int) -> Reply:
        if (model, version) not in self._replies:
            self._replies[model, version] = client.predict(model, self._data, version, confidence=_FLOOR)
        reply = self._replies[model, version]
        return reply.at(threshold_at(reply.own_threshold, sensitivity))

    def replies(
        self, client: Client, versions: Sequence[tuple[str, int | None]], sensitivity: int = NEUTRAL
    ) -> list[Reply | None]:
        """None for a version that cannot see, where another finds smoke. If none does, raises CannotSee."""
        replies: list[Reply | None] = []
        refusal = None
        for model, version in versions:
            try:
                replies.append(self._reply(client, model, version, sensitivity).answered())
            except CannotSee as error:
                replies.append(None)
                refusal = error
        if refusal and not any(reply and reply.smoke for reply in replies):
            raise refusal
        return replies

    def drawn(self, reply: Reply | None, colour: overlay.Colour = overlay.ORANGE) -> bytes:
        return images.encode(overlay.annotate(self.pixels, reply, colour) if reply else self.pixels, ".jpg")


@dataclass(frozen=True)
class ClipResult:
    """What one version made of a clip."""

    lines: list[FrameLine]
    summary: Summary
    damage: str | None
    """Why it did not see all of the clip."""


class Clip:
    def __init__(self, name: str, data: bytes) -> None:
        self.name, self._data = name, data
        with Video(io.BytesIO(data)) as video:
            self.duration = video.duration
        self._seen: dict[tuple[str, int | None, float | None], ClipResult] = {}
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
        self, client: Client, model: str, version: int | None, interval: float | None, progress: Progress
    ) -> ClipResult:
        """At the lowest confidence, from which any other follows."""
        lines: list[FrameLine] = []
        tell = self._share(progress)
        try:
            for line in client.video(model, self._data, version, interval=interval, confidence=_FLOOR):
                if isinstance(line, Summary):
                    summary = line
                else:
                    lines.append(line)
                    tell(line.time)
        except (BrokenMedia, CannotSee) as error:
            if not error.partial:
                raise
            return ClipResult(lines, error.partial, str(error) if isinstance(error, BrokenMedia) else None)
        return ClipResult(lines, summary, None)

    def analyse(
        self,
        client: Client,
        model: str,
        progress: Progress,
        version: int | None = None,
        sensitivity: int = NEUTRAL,
        interval: float | None = None,
    ) -> ClipResult:
        if (key := (model, version, interval)) not in self._seen:
            self._seen[key] = self._fetch(client, model, version, interval, progress)
        seen = self._seen[key]
        analysis = ClipAnalysis(seen.summary.model, threshold_at(seen.lines[0].own_threshold, sensitivity))
        lines = [analysis.add(line, line.time, line.frame, line.latency) for line in seen.lines]
        return ClipResult(lines, analysis.summary(seen.summary.notes), seen.damage)

    def annotated(self, outcomes: Sequence[ClipResult], progress: Progress) -> bytes:
        key = [
            (outcome.summary.model, outcome.summary.threshold, outcome.lines[-1].time) for outcome in outcomes
        ]
        if not self._copy or self._copy[0] != key:
            with tempfile.TemporaryDirectory() as scratch:
                file, tracks = Path(scratch, "copy.mp4"), [outcome.lines for outcome in outcomes]
                write_annotated(io.BytesIO(self._data), tracks, file, 960, self._share(progress))
                self._copy = key, file.read_bytes()
        return self._copy[1]

    def frames(self, lines: Sequence[FrameLine]) -> list[Pixels]:
        """The plain pictures of these lines, which are in order of time."""
        wanted = {line.frame for line in lines}
        if not self._frames or self._frames[0] != wanted:
            self._frames = wanted, frames_at(io.BytesIO(self._data), wanted, 640)
        return self._frames[1]


def check_seen(outcomes: Sequence[ClipResult]) -> None:
    """Raises CannotSee for a clip in which no version could see, nor found smoke."""
    if all(outcome.summary.cannot_see for outcome in outcomes):
        outcomes[0].summary.answered()


def open_upload(name: str, data: bytes) -> Photo | Clip:
    """By content. An image file of several frames is a clip."""
    if images.format_of(data) and not images.has_frames(data):
        return Photo(name, data)
    try:
        return Clip(name, data)
    except UnsupportedMedia:
        raise UnsupportedMedia(
            "This is not a photo or a video that can be read. Try a JPEG, PNG, HEIC, MP4 or MOV."
        ) from None
