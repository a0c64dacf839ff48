"""Stored cameras: what a watcher saves after each look, and what others read of it."""

from dataclasses import dataclass, field

from sqlalchemy import select, update

from plumeline.cameras.store.alarms import AlarmPicture, Alarms
from plumeline.cameras.store.database import Database
from plumeline.cameras.store.outbox import Message, Outbox
from plumeline.cameras.store.tables import cameras, previews, watchers
from plumeline.core.errors import NotFound
from plumeline.schema.cameras import AlarmRecord, CameraPage, CameraStatus, utc

_UNWATCHED = "No watcher is running for it. Start plumeline watch."


@dataclass
class Changes:
    """What a camera's looks have produced since it was last saved. Saving it twice does no harm."""

    alarms: dict[str, AlarmRecord] = field(default_factory=dict)
    pictures: list[AlarmPicture] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    preview: bytes | None = None

    def note(self, record: AlarmRecord) -> None:
        """A copy, since it is saved in another thread."""
        self.alarms[record.id] = record.model_copy(deep=True)

    def then(self, later: "Changes") -> "Changes":
        return Changes(
            self.alarms | later.alarms,
            self.pictures + later.pictures,
            self.messages + later.messages,
            later.preview or self.preview,
        )


class Cameras:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, watcher: str, status: CameraStatus, checkpoint: str, changes: Changes) -> bool:
        """All in one transaction, or nothing and False if the camera is no longer this watcher's."""
        database, name = self._database, status.name
        own = update(cameras).where(cameras.c.name == name, cameras.c.watcher == watcher)
        own = own.values(status=status.model_dump_json(), checkpoint=checkpoint, saved=database.now)
        with database.transaction() as connection:
            if not connection.execute(own).rowcount:
                return False
            for record in changes.alarms.values():
                Alarms(database).write(connection, record)
            for picture in changes.pictures:
                Alarms(database).write_picture(connection, picture)
            for message in changes.messages:
                Outbox(database).write(connection, message)
            if changes.preview:
                insert = database.insert(previews).values(camera=name, jpeg=changes.preview)
                newer = {"jpeg": insert.excluded.jpeg}
                connection.execute(insert.on_conflict_do_update(index_elements=["camera"], set_=newer))
        return True

    def page(self, after: str | None = None, limit: int | None = None) -> CameraPage:
        """A camera whose watcher has died is `unwatched`, whatever that last said of it."""
        columns = cameras.c.name, cameras.c.watcher, cameras.c.saved, cameras.c.status
        query = select(*columns).where(cameras.c.status.is_not(None), cameras.c.name > (after or ""))
        alive = select(watchers.c.id, watchers.c.problems).where(watchers.c.until > self._database.now)
        with self._database.transaction() as connection:
            rows = connection.execute(query.order_by("name").limit(limit and limit + 1)).all()
            problems = {row.id: row.problems for row in connection.execute(alive)}
        statuses = []
        for row in rows[:limit]:
            unwatched = {"state": "unwatched", "reason": _UNWATCHED, "since": utc(row.saved), "late": False}
            watching = {"watcher": row.watcher} if row.watcher in problems else unwatched
            statuses.append(CameraStatus.model_validate_json(row.status).model_copy(update=watching))
        return CameraPage(
            cameras=statuses,
            next=statuses[-1].name if len(rows) > len(statuses) else None,
            problems=sorted({problem for own in problems.values() for problem in own}),
        )

    def preview(self, camera: str) -> bytes:
        with self._database.transaction() as connection:
            jpeg = connection.scalar(select(previews.c.jpeg).where(previews.c.camera == camera))
        if not jpeg:
            raise NotFound(f"There is no picture from a camera {camera[:60]!r}. /cameras lists them.")
        return jpeg
