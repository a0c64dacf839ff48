"""One camera's alarms over one recording, by the watcher's own rules, set against the label. No I/O."""

from plumeline.cameras.alarming import Alarming, counted
from plumeline.cameras.config.model import Camera
from plumeline.cameras.health import Health
from plumeline.core.errors import InvalidRequest
from plumeline.datasets.footage import Recording
from plumeline.evaluation.replays import RecordingResult, Unseen
from plumeline.lifecycle.replay.looking import Shot
from plumeline.schema import zones
from plumeline.schema.prediction import Reply, in_words
from plumeline.schema.video_lines import Alarm
from plumeline.video.alarms import AlarmEvent, lowest_confidence

_MOST_SCORES = 400
_ROUNDING = 1e-4


class _Peaks:
    """The highest score in each stretch of frames. Stretches double whenever there are too many."""

    def __init__(self) -> None:
        self.points: list[tuple[float, float]] = []
        self._stretch = 1
        self._count = 0

    def add(self, time: float, score: float) -> None:
        if self._count == self._stretch * _MOST_SCORES:
            pairs = zip(self.points[::2], self.points[1::2], strict=True)
            self.points = [max(pair, key=lambda point: point[1]) for pair in pairs]
            self._stretch *= 2
        if self._count % self._stretch == 0:
            self.points.append((time, score))
        elif score > self.points[-1][1]:
            self.points[-1] = time, score
        self._count += 1


class Rehearsal:
    """An alarm that opens before the onset is false. The first that opens from then on finds the fire."""

    def __init__(self, recording: Recording, camera: Camera, threshold: float) -> None:
        self._camera = camera.model_copy(update={"confidence": threshold})
        self._floor = lowest_confidence(threshold)
        self._alarming = Alarming()
        self._health = Health(since=0)
        self._alarms: dict[int, Alarm] = {}
        self._peaks = _Peaks()
        self._smoky_frames = 0
        self._was_open_at_onset = False
        self._last_reason: str | None = None
        self._result = RecordingResult(
            path=recording.path, camera=recording.camera, onset=recording.onset, threshold=threshold
        )

    def _is_smoky(self, time: float) -> bool:
        return self._result.onset is not None and time >= self._result.onset - _ROUNDING

    def _check_zones(self, reply: Reply) -> str | None:
        """Returns why they leave nothing to see, if so."""
        size = reply.image.width, reply.image.height
        try:
            zones.check_inside(self._camera.ignore, size)
        except InvalidRequest as error:
            if str(error) not in self._result.notes:
                self._result.notes.append(str(error))
        return (
            "The ignored zones cover all of the picture." if zones.cover(self._camera.ignore, size) else None
        )

    def _pause_if_stalled(self) -> bool:
        if is_stalled := self._health.is_stalled(self._camera):
            self._alarming.pause()
        return is_stalled

    def _watch(self, shot: Shot, reply: Reply) -> tuple[list[AlarmEvent], str | None]:
        """The look's events, and why it gave no verdict, if so."""
        self._health.idle(self._camera, shot.time)
        self._pause_if_stalled()
        events = self._alarming.look(self._camera, shot.time, reply.at(self._floor))
        blind = None
        if reply.blind and counted(self._camera, reply).cannot_see:
            blind = f"The picture is {in_words([reply.blind])}."
        self._health.saw(self._camera, shot.time, shot.digest, blind)
        frozen = "The camera gives the same picture again." if self._pause_if_stalled() else None
        return events, self._check_zones(reply) or blind or frozen

    def _count_unseen(self, time: float, reason: str | None) -> None:
        unseen = self._result.unseen
        if reason and reason == self._last_reason:
            unseen[-1].end = time
            unseen[-1].frames += 1
        elif reason:
            unseen.append(Unseen(start=time, end=time, frames=1, reason=reason))
        self._last_reason = reason

    def _count_alarms(self, time: float, events: list[AlarmEvent]) -> None:
        result = self._result
        self._alarms |= {event.id: event.alarm for event in events}
        opened = sum(event.kind == "opened" for event in events)
        if not self._is_smoky(time):
            result.false_alarms += opened
            self._was_open_at_onset = bool(self._alarming.fires)
            return
        if result.delay_frames is None:
            result.wait_minutes = max(0, time - (result.onset or 0)) / 60
            if opened:
                result.delay_frames = self._smoky_frames
                result.delay_minutes = result.wait_minutes
        self._smoky_frames += 1

    def look(self, shot: Shot, reply: Reply | None) -> None:
        """`reply` has been through the camera's `Memory`, or is None for a frame that cannot be decoded."""
        result = self._result
        events: list[AlarmEvent] = []
        reason = None
        if reply:
            events, reason = self._watch(shot, reply)
            result.readable = True
        else:
            self._alarming.pause()
        reason = shot.problem or reason
        result.frames += 1
        result.seconds += shot.seconds
        self._count_unseen(shot.time, reason)
        self._count_alarms(shot.time, events)
        if reason or not reply:
            return
        self._peaks.add(shot.time, round(reply.score, 3))
        if not self._is_smoky(shot.time):
            result.clear_frames += 1
            result.clear_seconds += min(shot.seconds, (result.onset or float("inf")) - shot.time)
            result.alarmed_frames += any(event.kind != "closed" for event in events)

    def _why_missed(self) -> list[str]:
        if self._result.onset is None or self._result.delay_frames is not None:
            return []
        if not self._smoky_frames:
            return [
                f"No frame was looked at after its onset at {self._result.onset:g} s, so it counts as missed."
            ]
        if self._was_open_at_onset:
            return ["The fire raised no alarm of its own, and a false one was still open at its onset."]
        return []

    def result(self, notes: list[str]) -> RecordingResult:
        notes = [*notes, *self._result.notes, *self._why_missed()]
        changes = {"alarms": list(self._alarms.values()), "scores": self._peaks.points, "notes": notes}
        return self._result.model_copy(update=changes)
