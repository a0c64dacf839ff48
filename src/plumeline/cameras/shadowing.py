"""The shadow's own alarms on one camera, each paired with the champion's on the same smoke. No I/O."""

from dataclasses import dataclass
from datetime import datetime

from plumeline.cameras.alarming import touch
from plumeline.cameras.casebook import Casebook, Cases
from plumeline.cameras.config.model import Camera
from plumeline.cameras.frame import Frame
from plumeline.cameras.store.cameras import Changes
from plumeline.schema.cameras import AlarmRecord, ShadowStatus, utc
from plumeline.schema.prediction import ModelId, Reply, resized
from plumeline.video.memory import Impression


@dataclass(frozen=True)
class ChampionsLook:
    """A look that the champion has answered, and the shadow has yet to take."""

    number: int
    """Among the camera's answered looks, which tells how many the shadow missed."""
    camera: Camera
    frame: Frame
    impression: Impression
    reply: Reply
    alarms: list[AlarmRecord]
    """Those that were open after it."""
    follows_a_break: bool


class ShadowCases(Cases):
    model: ModelId
    looks: int = 0
    missed: int = 0
    last_number: int
    unbroken_since: datetime
    """From then on it has taken every look that the champion answered."""

    def status(self) -> ShadowStatus:
        return ShadowStatus(
            version=self.model.version, alarm=bool(self.open), looks=self.looks, missed=self.missed
        )


def _share_smoke(ours: AlarmRecord, theirs: AlarmRecord) -> bool:
    return touch(ours.region, resized(theirs.region, theirs.image, ours.image))


class Shadowing:
    """It lasts for as long as one version is the shadow."""

    def __init__(self, name: str, cases: ShadowCases) -> None:
        self.cases = cases
        self._casebook = Casebook(name, cases)

    @classmethod
    def starting_at(cls, name: str, look: ChampionsLook, model: ModelId) -> "Shadowing":
        since = utc(look.frame.time)
        return cls(name, ShadowCases(model=model, last_number=look.number - 1, unbroken_since=since))

    def _count(self, look: ChampionsLook) -> None:
        cases = self.cases
        missed = look.number - cases.last_number - 1
        cases.looks += 1
        cases.missed += missed
        cases.last_number = look.number
        if missed:
            cases.unbroken_since = utc(look.frame.time)
        if missed or look.follows_a_break:
            cases.alarming.pause()

    def _pair(self, champions: AlarmRecord, changes: Changes) -> None:
        """The shadow is said to lack an alarm, or to be late, only if it saw each picture from the onset."""
        twins = [own for own in self.cases.open.values() if _share_smoke(own, champions)]
        for own in twins:
            if not own.twin:
                own.twin = champions.id
                changes.note(own)
        version = self.cases.model.version
        if champions.twin or champions.beside not in (None, version):
            return
        if not champions.beside and self.cases.unbroken_since <= champions.onset:
            champions.beside = version
            changes.note(champions)
        if twins:
            champions.twin = twins[0].id
            changes.note(champions)

    def looked(self, look: ChampionsLook, reply: Reply, changes: Changes) -> None:
        self._count(look)
        reply = look.impression.with_novelty(reply)
        for event, record in self._casebook.follow(look.camera, look.frame, reply, changes):
            if event.kind == "opened":
                record.shadow = True
                record.beside = look.reply.model.version
                changes.note(record)
        for champions in look.alarms:
            self._pair(champions, changes)

    def end(self, now: float, changes: Changes) -> None:
        for record in self.cases.open.values():
            record.closed = max(utc(now), record.end)
            changes.note(record)
