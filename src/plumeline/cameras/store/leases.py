"""Which watcher has which camera. A watcher keeps its cameras for as long as it renews its lease."""

import hashlib
import math
import secrets
import socket
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, delete, select, update

from plumeline.cameras.store.database import Database
from plumeline.cameras.store.tables import cameras, previews, watchers

LEASE_SECONDS = 15


def share_out(offers: Mapping[str, Collection[str]]) -> dict[str, str]:
    """Each camera's watcher, from the cameras that each watcher knows. Every watcher works out the same.

    Rendezvous hashing with bounded loads: shares are even, and few cameras move when anything changes.
    """
    names = sorted({name for offered in offers.values() for name in offered})
    load: Counter[str] = Counter()
    shares = {}
    for name in names:
        able = [watcher for watcher, offered in offers.items() if name in offered]
        able.sort(key=lambda watcher: hashlib.sha256(f"{watcher}/{name}".encode()).digest())
        most = math.ceil(len(names) / len(offers))
        shares[name] = next((watcher for watcher in able if load[watcher] < most), able[0])
        load[shares[name]] += 1
    return shares


def _set_aside(connection: Connection, database: Database, *which: ColumnElement[bool]) -> None:
    """Take cameras off the list. Their checkpoints stay until they are pruned, in case they are put back."""
    listed = update(cameras).where(cameras.c.status.is_not(None), *which)
    aside = listed.values(status=None, watcher=None, saved=database.now).returning(cameras.c.name)
    if names := connection.scalars(aside).all():
        connection.execute(delete(previews).where(previews.c.camera.in_(names)))


@dataclass(frozen=True)
class Standing:
    held: set[str]
    due: set[str]
    """This watcher's share."""
    free: dict[str, str | None]
    """The cameras that no living watcher has, each with the dead one that had it, if any."""
    clashing: set[str]
    """The names that another watcher has for another source."""


@dataclass(frozen=True)
class Claim:
    checkpoint: str | None
    preview: bytes | None


class Lease:
    def __init__(self, database: Database, file: str) -> None:
        self._database = database
        self._file = file
        self.id = f"{socket.gethostname()}-{secrets.token_hex(3)}"

    def renew(
        self, sources: Mapping[str, str], problems: list[str], former_files: Collection[str]
    ) -> Standing:
        """Also sets aside each camera that came from one of `former_files`, if no watcher knows it now.

        `sources` has each camera's source as it may be shown.
        """
        database = self._database
        own = {"until": database.now + LEASE_SECONDS, "cameras": dict(sources), "problems": problems}
        insert = database.insert(watchers).values(id=self.id, **own)
        alive = select(watchers.c.id, watchers.c.cameras).where(watchers.c.until > database.now)
        with database.transaction() as connection:
            connection.execute(insert.on_conflict_do_update(index_elements=["id"], set_=own))
            offers = {row.id: row.cameras for row in connection.execute(alive)}
            shares = share_out(offers)
            unknown = cameras.c.name.not_in(shares), cameras.c.file.in_(former_files)
            _set_aside(connection, database, *unknown)
            owners = {
                row.name: row.watcher for row in connection.execute(select(*cameras.c["name", "watcher"]))
            }
        return Standing(
            held={name for name, owner in owners.items() if owner == self.id},
            due={name for name, watcher in shares.items() if watcher == self.id},
            free={name: owners.get(name) for name in sources if owners.get(name) not in offers},
            clashing={
                name
                for offered in offers.values()
                for name in sources.keys() & offered.keys()
                if offered[name] != sources[name]
            },
        )

    def claim(self, name: str, former: str | None) -> Claim | None:
        """None if another watcher was quicker."""
        database = self._database
        new = database.insert(cameras).values(name=name, file=self._file, saved=database.now)
        take = update(cameras).where(cameras.c.name == name, cameras.c.watcher == former)
        take = take.values(watcher=self.id, file=self._file).returning(cameras.c.checkpoint)
        with database.transaction() as connection:
            connection.execute(new.on_conflict_do_nothing())
            if not (row := connection.execute(take).first()):
                return None
            return Claim(
                row.checkpoint, connection.scalar(select(previews.c.jpeg).where(previews.c.camera == name))
            )

    def release(self, name: str) -> None:
        own = update(cameras).where(cameras.c.name == name, cameras.c.watcher == self.id)
        with self._database.transaction() as connection:
            connection.execute(own.values(watcher=None))

    def end(self) -> None:
        with self._database.transaction() as connection:
            connection.execute(update(cameras).where(cameras.c.watcher == self.id).values(watcher=None))
            connection.execute(delete(watchers).where(watchers.c.id == self.id))
