"""Connecting, migrating, and the little that differs between SQLite and PostgreSQL."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, ColumnElement, Connection, Double, Engine, Table, create_engine, event, make_url
from sqlalchemy import literal_column as sql
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from plumeline.cameras.config import urls
from plumeline.core.errors import InvalidRequest, Unavailable
from plumeline.core.settings import Settings

_POSTGRESQL = {
    "connect_timeout": 5,
    "tcp_user_timeout": 10_000,
    "keepalives_idle": 5,
    # A watcher that is paused in mid-transaction must not keep its cameras locked.
    "options": "-c idle_in_transaction_session_timeout=10000",
}
_MIGRATION_LOCK = 0x706C756D65


class StoreUnavailable(Unavailable):
    pass


def _sqlite(file: Path) -> Engine:
    engine = create_engine(URL.create("sqlite", database=str(file)), connect_args={"timeout": 10})

    @event.listens_for(engine, "do_connect")
    def create_private(*_: Any) -> None:
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch(0o600)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        for pragma in ("journal_mode=WAL", "synchronous=NORMAL", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _postgresql(url: str) -> Engine:
    try:
        parsed = make_url(url)
    except (ArgumentError, ValueError):
        parsed = None
    if not parsed or not parsed.drivername.startswith("postgres"):
        raise InvalidRequest("Write PLUMELINE_DATABASE as postgresql://user@host/name, and set PGPASSWORD.")
    parsed = parsed.set(drivername="postgresql+psycopg2")
    return create_engine(parsed, connect_args=_POSTGRESQL, pool_pre_ping=True, pool_timeout=10)


class Database:
    """It connects, and brings the tables up to date, when it is first used."""

    def __init__(self, settings: Settings) -> None:
        self._url = settings.database
        self._engine = _postgresql(self._url) if self._url else _sqlite(settings.home / "cameras.db")
        self._migrating = threading.Lock()
        self._is_migrated = False

    @property
    def now(self) -> ColumnElement[float]:
        """The one clock that all watchers agree on."""
        if self._url:
            return sql("CAST(EXTRACT(EPOCH FROM clock_timestamp()) AS DOUBLE PRECISION)", Double)
        return sql("((julianday('now') - 2440587.5) * 86400)", Double)

    def insert(self, table: Table) -> postgresql.Insert | sqlite.Insert:
        """One that can be told what to do on a conflict."""
        return postgresql.insert(table) if self._url else sqlite.insert(table)

    def _migrate(self) -> None:
        from alembic import command, config, util

        alembic = config.Config()
        location = Path(__file__).with_name("migrations")
        alembic.set_main_option("script_location", str(location).replace("%", "%%"))
        with self._engine.begin() as connection, self._migrating:
            lock = f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})" if self._url else "BEGIN IMMEDIATE"
            connection.exec_driver_sql(lock)
            alembic.attributes["connection"] = connection
            try:
                command.upgrade(alembic, "head")
            except util.CommandError:
                raise InvalidRequest("The cameras' database is from a later Plumeline. Upgrade.") from None
        self._is_migrated = True

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        try:
            if not self._is_migrated:
                self._migrate()
            with self._engine.begin() as connection:
                yield connection
        except (SQLAlchemyError, OSError) as error:
            cause = urls.scrub(str(getattr(error, "orig", error)).partition("\n")[0], self._url)
            raise StoreUnavailable(f"The cameras' database cannot be used: {cause}.") from None

    def check(self) -> None:
        with self.transaction():
            pass

    def close(self) -> None:
        self._engine.dispose()
