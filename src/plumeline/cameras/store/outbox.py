"""Messages that wait to be delivered. Each is written with what it tells of, and deleted once it is sent."""

from dataclasses import asdict, dataclass

from sqlalchemy import Connection, delete, exists, select, update

from plumeline.cameras.store.database import Database
from plumeline.cameras.store.tables import outbox

_CLAIM_SECONDS = 30
"""Longer than a send may take. After it, a dead watcher's message is sent by another."""
_LONGEST_WAIT_SECONDS = 30


@dataclass(frozen=True)
class Message:
    id: str
    destination: str
    subject: str
    """An alarm's id or a camera's name. Messages on one subject arrive in order."""
    type: str
    body: str
    picture: bytes | None = None
    attempts: int = 0


class Outbox:
    def __init__(self, database: Database) -> None:
        self._database = database

    def write(self, connection: Connection, message: Message) -> None:
        now = self._database.now
        insert = self._database.insert(outbox).values(**asdict(message), created=now, due=now)
        connection.execute(insert.on_conflict_do_nothing())

    def claim(self, destination: str) -> Message | None:
        """The next one that is due, new alarms first."""
        earlier = outbox.alias()
        is_behind = exists().where(
            earlier.c.destination == outbox.c.destination,
            earlier.c.subject == outbox.c.subject,
            earlier.c.number < outbox.c.number,
        )
        query = (
            select(outbox)
            .where(outbox.c.destination == destination, outbox.c.due <= self._database.now, ~is_behind)
            .order_by(outbox.c.type != "alarm.opened", outbox.c.due)
            .limit(1)
        )
        with self._database.transaction() as connection:
            while row := connection.execute(query).first():
                claim = update(outbox).where(outbox.c.number == row.number, outbox.c.attempts == row.attempts)
                claim = claim.values(due=self._database.now + _CLAIM_SECONDS, attempts=row.attempts + 1)
                if connection.execute(claim).rowcount:
                    return Message(
                        row.id, destination, row.subject, row.type, row.body, row.picture, row.attempts
                    )
        return None

    def settle(self, message: Message, is_sent: bool) -> None:
        same = outbox.c.destination == message.destination, outbox.c.id == message.id
        due = self._database.now + min(2**message.attempts, _LONGEST_WAIT_SECONDS)
        with self._database.transaction() as connection:
            connection.execute((delete(outbox) if is_sent else update(outbox).values(due=due)).where(*same))
