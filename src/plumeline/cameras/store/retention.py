"""Deleting what is too old, and the oldest of what is too much."""

import logging
from collections.abc import Sequence

from sqlalchemy import and_, delete, func, or_, select, update

from plumeline.cameras.config.model import Destination, Keep
from plumeline.cameras.delivery import messages
from plumeline.cameras.store.alarms import record_of
from plumeline.cameras.store.database import Database
from plumeline.cameras.store.outbox import Outbox
from plumeline.cameras.store.tables import alarms, cameras, outbox, pictures, watchers

log = logging.getLogger(__name__)

_DAY = 86400
_MESSAGE_DAYS = 3
_PUT_BACK_SECONDS = 1800
_BATCH = 50
"""Few enough that no camera waits long for the database."""
_DISPENSABLE = and_(
    alarms.c.closed.is_not(None), or_(alarms.c.verdict.is_(None), alarms.c.exported.is_not(None))
)


def _prune_the_rest(database: Database) -> None:
    stale = delete(outbox).where(outbox.c.created < database.now - _MESSAGE_DAYS * _DAY)
    with database.transaction() as connection:
        if given_up := connection.execute(stale).rowcount:
            log.warning("%d messages could not be delivered in %d days.", given_up, _MESSAGE_DAYS)
        connection.execute(delete(watchers).where(watchers.c.until < database.now - _DAY))


def _forget_cameras(database: Database, keep: Keep, destinations: Sequence[Destination]) -> None:
    """Those that were removed, or are long unwatched. Nobody else is left to close their alarms."""
    unwatched = func.coalesce(cameras.c.watcher, "").not_in(select(watchers.c.id))
    removed = and_(cameras.c.status.is_(None), cameras.c.saved < database.now - _PUT_BACK_SECONDS)
    gone = delete(cameras).where(unwatched, or_(removed, cameras.c.saved < database.now - keep.days * _DAY))
    with database.transaction() as connection:
        names = connection.scalars(gone.returning(cameras.c.name)).all()
        still_open = update(alarms).where(alarms.c.camera.in_(names), alarms.c.closed.is_(None))
        for row in connection.execute(still_open.values(closed=database.now).returning(alarms)).all():
            for message in messages.of_alarm(destinations, "alarm.closed", record_of(row)):
                Outbox(database).write(connection, message)


def prune(database: Database, keep: Keep, destinations: Sequence[Destination] = ()) -> str | None:
    """Spares open alarms, and those reviewed and not yet exported. Says so if they leave little room."""
    _prune_the_rest(database)
    _forget_cameras(database, keep, destinations)
    size = select(func.sum(pictures.c.bytes)).where(pictures.c.alarm == alarms.c.id).scalar_subquery()
    is_old = alarms.c.closed < database.now - keep.days * _DAY
    query = select(alarms.c.id, func.coalesce(size, 0), _DISPENSABLE, is_old)
    query = query.order_by(alarms.c.shadow.desc(), "id")  # in the order in which they give way
    with database.transaction() as connection:
        rows = connection.execute(query).all()
    limit = keep.gigabytes * 1e9
    doomed = [alarm for alarm, _, is_dispensable, old in rows if is_dispensable and old]
    spared = sum(size for _, size, is_dispensable, _ in rows if not is_dispensable)
    total = spared
    for alarm, size, is_dispensable, old in reversed(rows):
        if is_dispensable and not old:
            total += size
            if total > limit:
                doomed.append(alarm)
    for start in range(0, len(doomed), _BATCH):
        with database.transaction() as connection:  # which checks again, for a review made meanwhile
            connection.execute(
                delete(alarms).where(alarms.c.id.in_(doomed[start : start + _BATCH]), _DISPENSABLE)
            )
    if spared < 0.8 * limit:
        return None
    return (
        f"Open and reviewed alarms take {spared / limit:.0%} of the room, so others are deleted early. "
        "Run plumeline alarms export, or raise keep.gigabytes."
    )
