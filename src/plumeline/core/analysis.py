"""From one version's replies to a sequence of frames, to lines, alarms and blind stretches. No I/O."""

from collections.abc import Sequence

from plumeline.core.alarms import CONFIRM_SIGHTINGS, SUSTAIN, AlarmTracker
from plumeline.core.prediction import Blindness, Box, ModelId, Reply
from plumeline.core.video_lines import BlindStretch, FrameLine, Summary
from plumeline.core.zones import outside

_TOO_SHORT = f"An alarm takes {CONFIRM_SIGHTINGS} sightings, and too few frames were seen to confirm one."


class Analysis:
    def __init__(self, model: ModelId, threshold: float, ignore: Sequence[Box] = ()) -> None:
        self._model = model
        self._threshold = threshold
        self._ignore = ignore
        self._tracker = AlarmTracker(threshold, ignore)
        self._blind: list[BlindStretch] = []
        self._was_blind = False
        self.frames = 0
        self.confidence = SUSTAIN * threshold
        """The highest at which its replies may be asked for."""

    def _mark(self, time: float, reason: Blindness | None) -> None:
        if reason and self._was_blind:
            self._blind[-1].end = time
            self._blind[-1].frames += 1
        elif reason:
            self._blind.append(BlindStretch(start=time, end=time, frames=1, reason=reason))
        self._was_blind = reason is not None

    def add(self, reply: Reply, time: float, frame: int, latency: float) -> FrameLine:
        """Take the next sampled frame's reply."""
        judged = reply.at(self._threshold)
        self.frames += 1
        self._mark(time, judged.blind if judged.blind and outside(judged, self._ignore).cannot_see else None)
        alarm = self._tracker.update(time, reply.predictions, blind=reply.blind is not None)
        return FrameLine(**dict(judged) | {"time": time, "frame": frame, "latency": latency, "alarm": alarm})

    def summary(self, notes: Sequence[str] = ()) -> Summary:
        """Of the frames so far."""
        summary = Summary(
            model=self._model,
            frames=self.frames,
            threshold=self._threshold,
            alarms=self._tracker.alarms(),
            blind=[stretch.model_copy() for stretch in self._blind],
            notes=list(notes),
        )
        if 0 < self.frames - summary.blind_frames < CONFIRM_SIGHTINGS and _TOO_SHORT not in notes:
            summary.notes.append(_TOO_SHORT)
        return summary
