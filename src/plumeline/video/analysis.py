"""From one version's replies to a sequence of frames, to lines, alarms and blind stretches. No I/O."""

from collections.abc import Sequence

from plumeline.schema.prediction import Blindness, Box, ModelId, Reply
from plumeline.schema.video_lines import Alarm, BlindStretch, FrameLine, Summary
from plumeline.schema.zones import outside
from plumeline.video.alarms import CONFIRM_SIGHTINGS, AlarmEvent, AlarmTracker, lowest_confidence
from plumeline.video.memory import Memory
from plumeline.video.thumbnail import Thumbnail

_TOO_SHORT = f"An alarm takes {CONFIRM_SIGHTINGS} sightings, and too few frames were seen to confirm one."
_TOO_LATE = "Smoke is found in the last frame that was looked at, too late to confirm an alarm."


class Analysis:
    """For a stream of any length: it holds only the view and the regions that it is following."""

    def __init__(self, threshold: float, ignore: Sequence[Box] = ()) -> None:
        self._threshold = threshold
        self._tracker = AlarmTracker(threshold, ignore)
        self._memory = Memory()

    def add(
        self, reply: Reply, time: float, frame: int, latency: float, thumbnail: Thumbnail | None = None
    ) -> tuple[FrameLine, list[AlarmEvent]]:
        """Take the next sampled frame's reply, which must reach down to `lowest_confidence(threshold)`.

        A line of an earlier analysis needs no thumbnail, since its predictions carry their novelty.
        """
        if thumbnail is not None:
            reply = self._memory.see(time, reply, thumbnail)
        events = self._tracker.update(time, reply.predictions, blind=reply.blind is not None)
        place = {"time": time, "frame": frame, "latency": latency, "alarm": self._tracker.on}
        return FrameLine(**dict(reply.at(self._threshold)) | place), events


class ClipAnalysis:
    """An analysis that also keeps what a summary needs."""

    def __init__(self, model: ModelId, threshold: float, ignore: Sequence[Box] = ()) -> None:
        self._model = model
        self._threshold = threshold
        self._ignore = ignore
        self._analysis = Analysis(threshold, ignore)
        self._alarms: dict[int, Alarm] = {}
        self._blind: list[BlindStretch] = []
        self._was_blind = False
        self._ends_unconfirmed = False
        self.frames = 0
        self.confidence = lowest_confidence(threshold)
        """The highest at which its replies may be asked for."""

    def _mark(self, time: float, reason: Blindness | None) -> None:
        if reason and self._was_blind:
            self._blind[-1].end = time
            self._blind[-1].frames += 1
        elif reason:
            self._blind.append(BlindStretch(start=time, end=time, frames=1, reason=reason))
        self._was_blind = reason is not None

    def add(
        self, reply: Reply, time: float, frame: int, latency: float, thumbnail: Thumbnail | None = None
    ) -> FrameLine:
        line, events = self._analysis.add(reply, time, frame, latency, thumbnail)
        self.frames += 1
        self._alarms |= {event.id: event.alarm for event in events}
        counted = outside(line, self._ignore)
        self._mark(time, line.blind if counted.cannot_see else None)
        self._ends_unconfirmed = counted.smoke and not line.alarm
        return line

    def summary(self, notes: Sequence[str] = ()) -> Summary:
        """Of the frames so far."""
        summary = Summary(
            model=self._model,
            frames=self.frames,
            threshold=self._threshold,
            alarms=sorted(self._alarms.values(), key=lambda alarm: alarm.onset),
            blind=[stretch.model_copy() for stretch in self._blind],
            notes=[note for note in notes if note not in (_TOO_SHORT, _TOO_LATE)],
        )
        if 0 < self.frames - summary.blind_frames < CONFIRM_SIGHTINGS:
            summary.notes.append(_TOO_SHORT)
        elif self._ends_unconfirmed:
            summary.notes.append(_TOO_LATE)
        return summary
