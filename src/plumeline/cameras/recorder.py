"""From a camera's looks to what is stored and sent: its status, alarms, pictures and messages. No I/O."""

import logging
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from plumeline.cameras import drawing
from plumeline.cameras.alarming import Alarming, counted, resized
from plumeline.cameras.config.model import Camera, Destination
from plumeline.cameras.delivery import messages
from plumeline.cameras.frame import Frame, as_jpeg
from plumeline.cameras.health import Health, StateChange
from plumeline.cameras.sources.base import Cursor
from plumeline.cameras.store.alarms import AlarmPicture
from plumeline.cameras.store.cameras import Changes
from plumeline.cameras.store.leases import Claim
from plumeline.core.errors import CannotSee, InvalidRequest
from plumeline.core.geometry import Size
from plumeline.schema import zones
from plumeline.schema.cameras import AlarmRecord, CameraStatus, Counts, Look, Moment, State, utc
from plumeline.schema.prediction import Box, ImageSize, Reply, cannot_see
from plumeline.video.alarms import AlarmEvent

log = logging.getLogger(__name__)

_LOOKS_UNTIL_AFTER = 3
_LOOKS_UNTIL_PUNCTUAL = 5


@dataclass(frozen=True)
class _Zoned:
    ignore: list[Box]
    size: Size
    """Of the first picture that these zones met."""


class Checkpoint(BaseModel):
    """All that another watcher needs to go on from here. Later releases must keep reading it."""

    health: Health
    alarming: Alarming = Alarming()
    cursor: Cursor | None = None
    counts: Counts = Counts()
    last_look: Look | None = None
    open: dict[int, AlarmRecord] = {}
    """By the fire's id."""
    looks_until_after: dict[int, int] = {}
    zoned: _Zoned | None = None


@dataclass(frozen=True)
class _Shot:
    data: bytes
    time: float
    reply: Reply | None


def _all_ignored(camera: Camera, frame: Frame) -> str | None:
    """As when zones drawn on a camera's main stream meet its small one."""
    if not zones.cover(camera.ignore, frame.size):
        return None
    return f"Its ignored zones cover all of its {frame.size[0]}×{frame.size[1]} pixels. Make them smaller."


def zone_problem(camera: Camera, frame: Frame) -> str | None:
    if problem := _all_ignored(camera, frame):
        return problem
    try:
        zones.check_inside(camera.ignore, frame.size)
    except InvalidRequest as error:
        return str(error)
    return None


class Recorder:
    def __init__(
        self,
        name: str,
        camera: Camera,
        claim: Claim,
        now: float,
        destinations: Callable[[], Sequence[Destination]],
    ) -> None:
        self.name = name
        self.camera = camera
        self._destinations = destinations
        self.changes = Changes()
        stored = claim.checkpoint and Checkpoint.model_validate_json(claim.checkpoint)
        self.checkpoint = stored or Checkpoint(health=Health(since=now))
        self.checkpoint.health.pause()
        self.checkpoint.alarming.pause()
        last = self.checkpoint.last_look
        self._previous = _Shot(claim.preview, last.time.timestamp(), None) if claim.preview and last else None
        self._before: dict[float, _Shot] = {}
        """The picture before each onset that may yet be confirmed."""
        self._looks_until_punctual = 0
        self._note: str | None = None

    def status(self) -> CameraStatus:
        health = self.checkpoint.health
        return CameraStatus(
            name=self.name,
            source=self.camera.shown_source,
            **self.camera.model_dump(include={"every", "model", "ref", "ignore"}),
            state=health.state,
            reason=health.reason,
            since=utc(health.since),
            alarm=bool(self.checkpoint.open),
            late=self._looks_until_punctual > 0,
            note=self._note,
            last_look=self.checkpoint.last_look,
            counts=self.checkpoint.counts.model_copy(),
        )

    def _tell(self, change: StateChange | None) -> None:
        if change:
            status = self.status()
            log.info("%s is %s. %s", self.name, status.state, status.reason or "")
            self.changes.messages += messages.of_camera(self._destinations(), change, status)

    def _keep(self, record: AlarmRecord, moment: Moment, shot: _Shot) -> None:
        record.pictures.append(moment)
        self.changes.pictures.append(
            AlarmPicture(record.id, moment, shot.time, as_jpeg(shot.data), shot.reply)
        )

    def _open(self, event: AlarmEvent, shot: _Shot) -> None:
        assert shot.reply
        alarm = event.alarm
        record = AlarmRecord(
            id=f"{round(alarm.confirmed * 1000):011x}{secrets.token_hex(4)}",
            camera=self.name,
            model=shot.reply.model,
            image=shot.reply.image,
            onset=utc(alarm.onset),
            confirmed=utc(alarm.confirmed),
            end=utc(alarm.end),
            peak=alarm.peak,
            region=alarm.region,
            pictures=[],
        )
        if before := self._before.get(alarm.onset, self._previous):
            self._keep(record, "before", before)
        self._keep(record, "at", shot)
        self.checkpoint.open[event.id] = record
        self.checkpoint.looks_until_after[event.id] = _LOOKS_UNTIL_AFTER
        self.checkpoint.counts.alarms += 1
        log.warning("Smoke at %s: alarm %s.", self.name, record.id)
        drawn = drawing.with_findings(shot.data, shot.reply)
        self.changes.messages += messages.of_alarm(self._destinations(), "alarm.opened", record, drawn)

    def _apply(self, event: AlarmEvent, shot: _Shot) -> None:
        assert shot.reply
        if event.kind == "opened":
            self._open(event, shot)
        record = self.checkpoint.open[event.id]
        record.end = utc(event.alarm.end)
        record.peak = event.alarm.peak
        record.region = resized(event.alarm.region, shot.reply.image, record.image)
        if event.kind == "closed":
            record.closed = max(utc(shot.time), record.end)
            del self.checkpoint.open[event.id]
            self.checkpoint.looks_until_after.pop(event.id, None)
            log.info("No more smoke at %s: alarm %s is closed.", self.name, record.id)
            self.changes.messages += messages.of_alarm(self._destinations(), "alarm.closed", record)
        self.changes.alarms[record.id] = record.model_copy(deep=True)

    def _keep_afters(self, shot: _Shot) -> None:
        waiting = self.checkpoint.looks_until_after
        for fire in list(waiting):
            waiting[fire] -= 1
            if not waiting[fire]:
                del waiting[fire]
                self._keep(record := self.checkpoint.open[fire], "after", shot)
                self.changes.alarms[record.id] = record.model_copy(deep=True)

    def _follow(self, frame: Frame, reply: Reply) -> str | None:
        """Returns why nothing could be seen, if so."""
        alarming = self.checkpoint.alarming
        verdict = counted(self.camera, reply)
        shot = _Shot(frame.data, frame.time, verdict)
        self._keep_afters(shot)
        for event in alarming.look(self.camera, frame.time, reply, frame.thumbnail):
            self._apply(event, shot)
        if self._previous:
            self._before = {onset: self._before.get(onset, self._previous) for onset in alarming.onsets}
        self._previous = shot
        return str(cannot_see("the picture", [reply.blind])) if reply.blind and verdict.cannot_see else None

    def _time(self, seconds: float) -> None:
        is_late = seconds > self.camera.every
        if is_late and not self._looks_until_punctual:
            log.warning("Cannot keep up with %s: a look took %.1f s. Look less often.", self.name, seconds)
        self.checkpoint.counts.late += is_late
        self._looks_until_punctual = (
            _LOOKS_UNTIL_PUNCTUAL if is_late else max(0, self._looks_until_punctual - 1)
        )

    def _check_zones(self, frame: Frame) -> None:
        zoned = self.checkpoint.zoned
        if not zoned or zoned.ignore != self.camera.ignore:
            zoned = self.checkpoint.zoned = _Zoned(self.camera.ignore, frame.size)
        note = zone_problem(self.camera, frame)
        if not note and zoned.ignore and zoned.size != frame.size:
            note = (
                f"Its pictures have gone from {zoned.size[0]}×{zoned.size[1]} to {frame.size[0]}×"
                f"{frame.size[1]} pixels, so its ignored zones cover other places. Edit them."
            )
        if note and note != self._note:
            log.warning("%s: %s", self.name, note)
        self._note = note

    def _pause_if_stalled(self) -> None:
        if self.checkpoint.health.is_stalled(self.camera):
            self.checkpoint.alarming.pause()

    def looked(self, now: float, frame: Frame, answer: Reply | CannotSee, seconds: float) -> None:
        """`seconds` passed between the frame's arrival and its answer."""
        reply = answer if isinstance(answer, Reply) else None
        blind = self._follow(frame, reply) if reply else str(answer)
        if not reply:
            self.checkpoint.alarming.pause()
        self.checkpoint.counts.looks += 1
        self.checkpoint.last_look = Look(
            time=utc(frame.time),
            seconds=round(seconds, 3),
            image=ImageSize(width=frame.size[0], height=frame.size[1]),
            version=reply.model.version if reply else None,
            score=reply.score if reply and not blind else None,
        )
        self._time(seconds)
        self.changes.preview = frame.preview
        self._check_zones(frame)
        if problem := _all_ignored(self.camera, frame):
            self._tell(self.checkpoint.health.hidden(now, problem))
            return
        self._tell(self.checkpoint.health.saw(self.camera, now, frame.digest, blind))
        self._pause_if_stalled()

    def idle(self, now: float) -> bool:
        """Whether that changed its state."""
        health = self.checkpoint.health
        before = health.state
        self._tell(health.idle(self.camera, now))
        self._pause_if_stalled()
        return health.state != before

    def failed(self, now: float, state: State, reason: str) -> None:
        self.checkpoint.alarming.pause()
        self.checkpoint.counts.failures += 1
        self._tell(self.checkpoint.health.failed(now, state, reason))
