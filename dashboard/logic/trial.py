"""One uploaded file, looked at once by each version and then redrawn at any sensitivity."""

import io
import math
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Generic, TypeVar

from plumeline.client import Client
from plumeline.core.errors import BrokenMedia, CannotSee, PlumelineError, TooLarge
from plumeline.core.geometry import Pixels, fitted
from plumeline.core.limits import MAX_IMAGE_BYTES, MAX_VIDEO_VERSIONS
from plumeline.media import images, overlay
from plumeline.schema.prediction import Reply, with_odds
from plumeline.schema.video_lines import ErrorLine, FrameLine, Summary, model_of
from plumeline.video.alarms import lowest_confidence
from plumeline.video.analysis import ClipAnalysis
from plumeline.video.annotation import frames_at, write_annotated
from plumeline.video.reader import Video

from logic.jobs import Jobs, Progress
from logic.refs import Ref
from logic.wording import plain

NEUTRAL = 50
"""The sensitivity, out of 100, at which each version uses its own threshold."""
_LOWEST = 0.01
_FLOOR = lowest_confidence(_LOWEST)
_SHOWN_SIDE = 1280
_KEPT_DRAWINGS = 2
"""One for each page that shows a clip."""
_VIDEOS_AT_ONCE = threading.Semaphore(2)
"""A node refuses a third by default, so the dashboard's visitors queue here."""

T = TypeVar("T")
Step = Callable[[str, float], object]
"""Is told what is being done, and the share of it that is."""


def threshold_at(own: float, sensitivity: int) -> float:
    """Each end of the scale shifts the threshold's log-odds by 3."""
    if sensitivity == NEUTRAL:
        return own
    return max(_LOWEST, with_odds(own, math.exp(3 * (NEUTRAL - sensitivity) / NEUTRAL)))


@dataclass(frozen=True)
class Answers(Generic[T]):
    """What several versions made of one file. One that fails does not take the others with it."""

    results: dict[Ref, T]
    failures: dict[Ref, PlumelineError]


def _ask_each(refs: Sequence[Ref], ask: Callable[[Ref, Progress], T], step: Step) -> Answers[T]:
    """Raises the first failure if there is nothing else."""
    answers: Answers[T] = Answers({}, {})
    for ref in refs:
        try:
            answers.results[ref] = ask(ref, partial(step, f"{ref.title} is looking."))
        except PlumelineError as error:
            answers.failures[ref] = error
    if not answers.results:
        raise answers.failures[refs[0]]
    return answers


class Photo:
    def __init__(self, data: bytes, jobs: Jobs) -> None:
        if len(data) > MAX_IMAGE_BYTES:
            raise TooLarge(
                f"The photo is larger than the limit of {MAX_IMAGE_BYTES // 2**20} MB. Use a smaller one."
            )
        self._data = data
        self._jobs = jobs

    @cached_property
    def pixels(self) -> Pixels:
        """Small pictures are enlarged, so that labels on them stay legible."""
        picture = images.decode(self._data, 1000)
        side = min(_SHOWN_SIDE, max(640, *images.size_of(picture.pixels)))
        return images.resize(picture.pixels, fitted(picture.size, side))

    def answers(
        self, client: Client, refs: Sequence[Ref], step: Step, sensitivity: int = NEUTRAL
    ) -> Answers[Reply]:
        def ask(ref: Ref, progress: Progress) -> Reply:
            predict = partial(client.predict, ref.model, self._data, ref.number, confidence=_FLOOR)
            reply = self._jobs.result(ref, lambda _: predict(), progress)
            return reply.at(threshold_at(reply.own_threshold, sensitivity)).answered()

        return _ask_each(refs, ask, step)

    def drawn(self, reply: Reply, colour: overlay.Colour = overlay.ORANGE) -> bytes:
        return images.encode(overlay.annotate(self.pixels, reply, colour), ".jpg")


@dataclass(frozen=True)
class ClipResult:
    """What one version made of a clip."""

    lines: list[FrameLine]
    summary: Summary
    damage: str | None
    """Why it did not see all of the clip."""


def _result_of(lines: list[FrameLine], ending: Summary | ErrorLine) -> ClipResult:
    """Raises unless the fault, if any, lies in the clip."""
    if isinstance(ending, Summary):
        return ClipResult(lines, ending, None)
    if not isinstance(error := ending.error(), BrokenMedia | CannotSee):
        raise error
    return ClipResult(lines, ending.partial, plain(error) if isinstance(error, BrokenMedia) else None)


@dataclass(frozen=True)
class Playback:
    """A copy of a clip with results drawn on it, at the file's own pace."""

    video: bytes
    pace: float
    """The copy's seconds for each real one. It is 1 except for a time-lapse."""
    frames: dict[int, Pixels]
    """Some plain pictures, by their place in the clip."""


class Clip:
    def __init__(self, data: bytes, jobs: Jobs) -> None:
        self._data = data
        self._jobs = jobs
        with Video(io.BytesIO(data)) as video:
            self._duration = video.duration
        self._seen: dict[tuple[Ref, float | None], ClipResult] = {}
        """By version and interval."""
        self._drawings: dict[Hashable, Playback] = {}
        self.interval: float | None = None
        """The real seconds between its frames, for a time-lapse."""

    def _share(self, time: float) -> float:
        return min(1, time / (self._duration or time + 60))

    def _fetch(self, client: Client, refs: Sequence[Ref], interval: float | None, progress: Progress) -> None:
        """At the lowest confidence, from which any other follows. Raises the first failure, last."""
        lines: dict[str, list[FrameLine]] = defaultdict(list)
        endings: dict[str, Summary | ErrorLine] = {}
        versions = [(ref.model, ref.number) for ref in refs]
        with _VIDEOS_AT_ONCE:
            for line in client.video_through(versions, self._data, interval=interval, confidence=_FLOOR):
                if isinstance(line, FrameLine):
                    lines[str(line.model)].append(line)
                    # A time-lapse's real length is unknown, so its bar only creeps.
                    progress(line.frame / (line.frame + 100) if interval else self._share(line.time))
                else:
                    endings[str(model_of(line))] = line
        failures = []
        for ref, version in zip(refs, lines, strict=True):
            try:
                self._seen[ref, interval] = _result_of(lines[version], endings[version])
            except PlumelineError as error:
                failures.append(error)
        if failures:
            raise failures[0]

    def _fetch_together(
        self, client: Client, refs: Sequence[Ref], interval: float | None, progress: Progress
    ) -> None:
        """The node then decodes it once. A version that this leaves without a result is asked alone."""
        with suppress(PlumelineError):
            self._fetch(client, refs, interval, progress)

    def answers(
        self, client: Client, refs: Sequence[Ref], step: Step, sensitivity: int = NEUTRAL
    ) -> Answers[ClipResult]:
        """Raises CannotSee for a clip in which no version could see, nor found smoke."""
        interval = self.interval
        if len(new := [ref for ref in refs if (ref, interval) not in self._seen][:MAX_VIDEO_VERSIONS]) > 1:
            doing = f"{' and '.join(ref.title for ref in new)} are looking."
            fetch = partial(self._fetch_together, client, new, interval)
            self._jobs.result((*new, interval), fetch, partial(step, doing))

        def ask(ref: Ref, progress: Progress) -> ClipResult:
            if (ref, interval) not in self._seen:
                self._jobs.result((ref, interval), partial(self._fetch, client, [ref], interval), progress)
            seen = self._seen[ref, interval]
            threshold = threshold_at(seen.lines[0].own_threshold, sensitivity)
            analysis = ClipAnalysis(seen.summary.model, threshold)
            lines = [analysis.add(line, line.time, line.frame, line.latency) for line in seen.lines]
            return ClipResult(lines, analysis.summary(seen.summary.notes), seen.damage)

        answers = _ask_each(refs, ask, step)
        summaries = [result.summary for result in answers.results.values()]
        if all(summary.cannot_see for summary in summaries):
            summaries[0].answered()
        return answers

    def _draw(self, results: Sequence[ClipResult], places: list[int], progress: Progress) -> Playback:
        times = [0.0]

        def tell(time: float) -> None:
            if round(self._share(time), 2) != round(self._share(times[-1]), 2):
                progress(self._share(time))
            times.append(time)

        with tempfile.TemporaryDirectory() as scratch:
            file, tracks = Path(scratch, "copy.mp4"), [result.lines for result in results]
            write_annotated(io.BytesIO(self._data), tracks, file, 960, tell)
            video = file.read_bytes()
        end = results[0].lines[-1].time
        frames = dict(zip(places, frames_at(io.BytesIO(self._data), places, 640), strict=False))
        return Playback(video, times[-1] / end if self.interval and end else 1, frames)

    def playback(self, results: Sequence[ClipResult], stills: Sequence[FrameLine], step: Step) -> Playback:
        """With the first two results drawn, and the plain pictures of `stills`."""
        places = sorted(line.frame for line in stills)
        drawn = [(str(result.summary.model), result.summary.threshold) for result in results[:2]]
        if (key := (*drawn, self.interval, *places)) not in self._drawings:
            drawing = self._draw(results[:2], places, partial(step, "Drawing the results."))
            self._drawings = dict([*self._drawings.items(), (key, drawing)][-_KEPT_DRAWINGS:])
        return self._drawings[key]
