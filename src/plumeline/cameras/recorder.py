"""From a camera's looks to what is stored and sent: its status, alarms, pictures and messages. No I/O."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from plumeline.cameras import drawing
from plumeline.cameras.alarming import counted
from plumeline.cameras.casebook import Casebook, Cases, Shot
from plumeline.cameras.config.model import Camera, Destination
from plumeline.cameras.delivery import messages
from plumeline.cameras.frame import Frame
from plumeline.cameras.health import Health, StateChange
from plumeline.cameras.shadowing import ChampionsLook, ShadowCases, Shadowing
from plumeline.cameras.sources.base import Cursor
from plumeline.cameras.store.cameras import Changes
from plumeline.cameras.store.leases import Claim
from plumeline.core.errors import CannotSee, InvalidRequest
from plumeline.core.geometry import Size
from plumeline.schema import zones
from plumeline.schema.cameras import AlarmRecord, CameraStatus, Counts, Look, State, utc
from plumeline.schema.prediction import Box, ImageSize, Reply, cannot_see
from plumeline.video.alarms import AlarmEvent
from plumeline.video.memory import Memory

log = logging.getLogger(__name__)

_LOOKS_UNTIL_PUNCTUAL = 5


@dataclass(frozen=True)
class _Zoned:
    ignore: list[Box]
    size: Size
    """Of the first picture that these zones met."""


class Checkpoint(Cases):
    """All that another watcher needs to go on from here. Later releases must keep reading it."""

    health: Health
    memory: Memory = Memory()
    """A shadow shares it, or it would start at a disadvantage."""
    cursor: Cursor | None = None
    counts: Counts = Counts()
    last_look: Look | None = None
    answered: int = 0
    """How many looks got a reply."""
    zoned: _Zoned | None = None
    shadow: ShadowCases | None = None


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
        previous = Shot(claim.preview, last.time.timestamp(), None) if claim.preview and last else None
        self._casebook = Casebook(name, self.checkpoint, previous)
        self._shadowing = Shadowing(name, self.checkpoint.shadow) if self.checkpoint.shadow else None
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
            shadow=self._shadowing.cases.status() if self._shadowing else None,
        )

    def _tell(self, change: StateChange | None) -> None:
        if change:
            status = self.status()
            log.info("%s is %s. %s", self.name, status.state, status.reason or "")
            self.changes.messages += messages.of_camera(self._destinations(), change, status)

    def _announce(self, event: AlarmEvent, record: AlarmRecord) -> None:
        if event.kind == "opened":
            self.checkpoint.counts.alarms += 1
            log.warning("Smoke at %s: alarm %s.", self.name, record.id)
            shot = self._casebook.latest
            assert shot
            drawn = drawing.with_findings(shot.data, shot.reply)
            self.changes.messages += messages.of_alarm(self._destinations(), "alarm.opened", record, drawn)
        elif event.kind == "closed":
            log.info("No more smoke at %s: alarm %s is closed.", self.name, record.id)
            self.changes.messages += messages.of_alarm(self._destinations(), "alarm.closed", record)

    def _follow(self, frame: Frame, reply: Reply) -> ChampionsLook:
        checkpoint = self.checkpoint
        follows_a_break = checkpoint.alarming.time is None
        impression = checkpoint.memory.take_in(frame.time, frame.thumbnail, reply.blind is not None)
        reply = impression.with_novelty(reply)
        for event, record in self._casebook.follow(self.camera, frame, reply, self.changes):
            self._announce(event, record)
        checkpoint.answered += 1
        alarms = list(checkpoint.open.values())
        return ChampionsLook(
            checkpoint.answered, self.camera, frame, impression, reply, alarms, follows_a_break
        )

    def _why_blind(self, answer: Reply | CannotSee) -> str | None:
        if isinstance(answer, CannotSee):
            return str(answer)
        if answer.blind and counted(self.camera, answer).cannot_see:
            return str(cannot_see("the picture", [answer.blind]))
        return None

    def shadow_looked(self, look: ChampionsLook, reply: Reply) -> None:
        if self._shadowing and self._shadowing.cases.model != reply.model:
            self.end_shadow(look.frame.time)
        if reply.model == look.reply.model:  # from two nodes, in the middle of a promotion
            return
        self._shadowing = self._shadowing or Shadowing.starting_at(self.name, look, reply.model)
        self.checkpoint.shadow = self._shadowing.cases
        self._shadowing.looked(look, reply, self.changes)

    def end_shadow(self, now: float) -> None:
        if self._shadowing:
            self._shadowing.end(now, self.changes)
        self._shadowing = self.checkpoint.shadow = None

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

    def looked(
        self, now: float, frame: Frame, answer: Reply | CannotSee, seconds: float
    ) -> ChampionsLook | None:
        """`seconds` passed between the frame's arrival and its answer. Returns what a shadow is to see."""
        reply = answer if isinstance(answer, Reply) else None
        look = self._follow(frame, reply) if reply else None
        blind = self._why_blind(answer)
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
        else:
            self._tell(self.checkpoint.health.saw(self.camera, now, frame.digest, blind))
            self._pause_if_stalled()
        return look

    def idle(self, now: float) -> bool:
        """Whether that changed its state."""
        health = self.checkpoint.health
        before = health.state
        self._tell(health.idle(self.camera, now))
        self._pause_if_stalled()
        return health.state != before

    def failed(self, now: float, state: State, reason: str, waited: float = 0) -> None:
        self.checkpoint.alarming.pause()
        self.checkpoint.counts.failures += 1
        self._tell(self.checkpoint.health.failed(now, state, reason, waited))
