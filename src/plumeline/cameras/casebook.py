"""One version's alarms on one camera, as records with their three pictures. No I/O, and nobody is told."""

import secrets
from dataclasses import dataclass

from pydantic import BaseModel

from plumeline.cameras.alarming import Alarming, with_sightings
from plumeline.cameras.config.model import Camera
from plumeline.cameras.frame import Frame, as_jpeg
from plumeline.cameras.store.alarms import AlarmPicture
from plumeline.cameras.store.cameras import Changes
from plumeline.schema.cameras import AlarmRecord, Moment, utc
from plumeline.schema.prediction import Reply, resized
from plumeline.video.alarms import AlarmEvent

_LOOKS_UNTIL_AFTER = 3


@dataclass(frozen=True)
class Shot:
    data: bytes
    time: float
    reply: Reply | None


class Cases(BaseModel):
    """The part of a checkpoint that a casebook goes on from."""

    alarming: Alarming = Alarming()
    open: dict[int, AlarmRecord] = {}
    """By the fire's id."""
    looks_until_after: dict[int, int] = {}


class Casebook:
    def __init__(self, name: str, cases: Cases, previous: Shot | None = None) -> None:
        self._name = name
        self._cases = cases
        self.latest = previous
        self._before: dict[float, Shot] = {}
        """The picture before each onset that may yet be confirmed."""

    def _keep(self, record: AlarmRecord, moment: Moment, shot: Shot, changes: Changes) -> None:
        record.pictures.append(moment)
        changes.pictures.append(AlarmPicture(record.id, moment, shot.time, as_jpeg(shot.data), shot.reply))

    def _open(self, event: AlarmEvent, shot: Shot, changes: Changes) -> None:
        assert shot.reply
        alarm = event.alarm
        record = AlarmRecord(
            id=f"{round(alarm.confirmed * 1000):011x}{secrets.token_hex(4)}",
            camera=self._name,
            model=shot.reply.model,
            image=shot.reply.image,
            onset=utc(alarm.onset),
            confirmed=utc(alarm.confirmed),
            end=utc(alarm.end),
            peak=alarm.peak,
            threshold=shot.reply.threshold,
            region=alarm.region,
            pictures=[],
        )
        if before := self._before.get(alarm.onset, self.latest):
            self._keep(record, "before", before, changes)
        self._keep(record, "at", shot, changes)
        self._cases.open[event.id] = record
        self._cases.looks_until_after[event.id] = _LOOKS_UNTIL_AFTER

    def _apply(self, event: AlarmEvent, shot: Shot, changes: Changes) -> AlarmRecord:
        assert shot.reply
        if event.kind == "opened":
            self._open(event, shot, changes)
        record = self._cases.open[event.id]
        record.end = utc(event.alarm.end)
        record.peak = event.alarm.peak
        record.region = resized(event.alarm.region, shot.reply.image, record.image)
        if event.kind == "closed":
            record.closed = max(utc(shot.time), record.end)
            del self._cases.open[event.id]
            self._cases.looks_until_after.pop(event.id, None)
        changes.note(record)
        return record

    def _keep_afters(self, shot: Shot, changes: Changes) -> None:
        waiting = self._cases.looks_until_after
        for fire in list(waiting):
            waiting[fire] -= 1
            if not waiting[fire]:
                del waiting[fire]
                self._keep(record := self._cases.open[fire], "after", shot, changes)
                changes.note(record)

    def follow(
        self, camera: Camera, frame: Frame, reply: Reply, changes: Changes
    ) -> list[tuple[AlarmEvent, AlarmRecord]]:
        """Take the next look's reply, with its novelties, and add what it produces to `changes`."""
        alarming = self._cases.alarming
        shot = Shot(frame.data, frame.time, with_sightings(camera, reply))
        self._keep_afters(shot, changes)
        events = alarming.look(camera, frame.time, reply)
        records = [(event, self._apply(event, shot, changes)) for event in events]
        if self.latest:
            self._before = {onset: self._before.get(onset, self.latest) for onset in alarming.onsets}
        self.latest = shot
        return records
