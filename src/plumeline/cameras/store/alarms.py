"""Stored alarms: writing, listing and reviewing them."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, and_, case, func, select, true, update

from plumeline.cameras.store.database import Database
from plumeline.cameras.store.tables import alarms, pictures
from plumeline.core.errors import InvalidRequest, NotFound
from plumeline.schema.cameras import AlarmPage, AlarmRecord, Moment, Raisers, Review, Verdict, utc
from plumeline.schema.prediction import ModelId, Reply

_TIMES = ("onset", "confirmed", "end", "closed", "reviewed", "exported")
_REVIEWERS_COLUMNS = {"verdict", "reviewer", "reviewed", "exported"}
_RAISED_BY = {
    "champion": ~alarms.c.shadow,
    "shadow": alarms.c.shadow,
    "one": and_(alarms.c.beside.is_not(None), alarms.c.twin.is_(None)),
    None: true(),
}


@dataclass(frozen=True)
class AlarmPicture:
    alarm: str
    moment: Moment
    time: float
    jpeg: bytes
    reply: Reply | None
    """At the camera's threshold. None for a picture that is known only by its preview."""
    after_review: bool = False
    """Whether it came after the verdict, which then says nothing of it."""


def record_of(row: Row[Any]) -> AlarmRecord:
    values = row._asdict()
    return AlarmRecord(**values | {name: utc(values[name]) for name in _TIMES if values[name] is not None})


def _picture_of(row: Row[Any]) -> AlarmPicture:
    reply = Reply.model_validate_json(row.reply) if row.reply else None
    return AlarmPicture(row.alarm, row.moment, row.time, row.jpeg, reply, row.after_review)


def _gone(alarm: str) -> NotFound:
    return NotFound(f"There is no alarm {alarm[:40]!r}. It may have been deleted for its age, or for room.")


class Alarms:
    def __init__(self, database: Database) -> None:
        self._database = database

    def write(self, connection: Connection, record: AlarmRecord) -> None:
        """All but its review, which a watcher never touches."""
        values = record.model_dump(exclude=_REVIEWERS_COLUMNS)
        values |= {name: values[name].timestamp() for name in _TIMES if values.get(name)}
        insert = self._database.insert(alarms).values(values)
        connection.execute(insert.on_conflict_do_update(index_elements=["id"], set_=values))

    def write_picture(self, connection: Connection, picture: AlarmPicture) -> None:
        reviewed = select(alarms.c.verdict.is_not(None)).where(alarms.c.id == picture.alarm)
        insert = self._database.insert(pictures).values(
            alarm=picture.alarm,
            moment=picture.moment,
            time=picture.time,
            bytes=len(picture.jpeg),
            after_review=reviewed.scalar_subquery(),
            reply=picture.reply and picture.reply.to_json(),
            jpeg=picture.jpeg,
        )
        connection.execute(insert.on_conflict_do_nothing())

    def page(
        self,
        camera: str | None = None,
        since: datetime | None = None,
        review: Review | None = None,
        after: str | None = None,
        limit: int = 50,
        by: Raisers | None = "champion",
    ) -> AlarmPage:
        query = select(alarms).where(_RAISED_BY[by]).order_by(alarms.c.id.desc()).limit(limit + 1)
        if camera:
            query = query.where(alarms.c.camera == camera)
        if since:
            query = query.where(alarms.c.confirmed >= since.timestamp())
        if review:
            query = query.where(alarms.c.verdict == (None if review == "unreviewed" else review))
        if after:
            query = query.where(alarms.c.id < after)
        with self._database.transaction() as connection:
            rows = connection.execute(query).all()
        last = rows[limit - 1].id if len(rows) > limit else None
        return AlarmPage(alarms=[record_of(row) for row in rows[:limit]], next=last)

    def all(
        self, camera: str | None = None, since: datetime | None = None, by: Raisers | None = "champion"
    ) -> Iterator[AlarmRecord]:
        after = None
        while True:
            page = self.page(camera, since, after=after, limit=1000, by=by)
            yield from page.alarms
            if not (after := page.next):
                return

    def side_by_side(self, model: str, champion: int, shadow: int) -> list[AlarmRecord]:
        """Both versions' alarms, from when one was the other's shadow."""
        query = select(alarms).where(alarms.c.beside == case((alarms.c.shadow, champion), else_=shadow))
        with self._database.transaction() as connection:
            found = [record_of(row) for row in connection.execute(query)]
        return [
            one
            for one in found
            if one.model == ModelId(name=model, version=shadow if one.shadow else champion)
        ]

    def counts(self, by: Raisers = "champion") -> dict[str, dict[Review, int]]:
        """By camera."""
        query = select(alarms.c.camera, alarms.c.verdict, func.count()).where(_RAISED_BY[by])
        counts: dict[str, dict[Review, int]] = {}
        with self._database.transaction() as connection:
            for camera, verdict, count in connection.execute(query.group_by("camera", "verdict")):
                counts.setdefault(camera, {})[verdict or "unreviewed"] = count
        return counts

    def get(self, alarm: str) -> AlarmRecord:
        with self._database.transaction() as connection:
            row = connection.execute(select(alarms).where(alarms.c.id == alarm)).first()
        if not row:
            raise _gone(alarm)
        return record_of(row)

    def picture(self, alarm: str, moment: Moment = "at") -> AlarmPicture:
        query = select(pictures).where(pictures.c.alarm == alarm, pictures.c.moment == moment)
        with self._database.transaction() as connection:
            row = connection.execute(query).first()
        if not row:
            raise NotFound(f"This alarm has only these pictures: {', '.join(self.get(alarm).pictures)}.")
        return _picture_of(row)

    def review(self, alarm: str, verdict: Verdict | None, reviewer: str, seen: Verdict | None) -> None:
        """`seen` is the verdict that the reviewer was shown. Someone else's since then is not overwritten."""
        values = {"verdict": verdict, "reviewer": reviewer, "reviewed": self._database.now, "exported": None}
        change = update(alarms).where(alarms.c.id == alarm, alarms.c.verdict == seen)
        with self._database.transaction() as connection:
            if connection.execute(change.values(values if verdict else dict.fromkeys(values))).rowcount:
                connection.execute(
                    update(pictures).where(pictures.c.alarm == alarm).values(after_review=False)
                )
                return
        if (current := self.get(alarm)).verdict != verdict:
            done = f"marked this alarm {current.verdict}" if current.verdict else "withdrawn its review"
            raise InvalidRequest(f"{current.reviewer or 'Someone'} has just {done}. Look again.")

    def splits(self) -> dict[str, str]:
        """Where earlier exports put each alarm."""
        query = select(alarms.c.id, alarms.c.split).where(alarms.c.split.is_not(None))
        with self._database.transaction() as connection:
            return {row.id: row.split for row in connection.execute(query)}

    def mark_exported(self, record: AlarmRecord, split: str) -> None:
        """Unless its verdict has changed meanwhile."""
        change = update(alarms).where(alarms.c.id == record.id, alarms.c.verdict == record.verdict)
        with self._database.transaction() as connection:
            connection.execute(change.values(exported=self._database.now, split=split))
