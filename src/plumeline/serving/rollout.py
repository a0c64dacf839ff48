"""Keeping one model's live version in step with the registry's `champion` alias."""

import asyncio
import logging
import time
from contextlib import suppress

from plumeline.core.catalog import ModelState
from plumeline.core.errors import BrokenVersion, NotFound, PlumelineError
from plumeline.core.history import fallbacks
from plumeline.core.status import RolloutFailure
from plumeline.registry.history import History
from plumeline.registry.versions import Registry
from plumeline.serving.pool import Pool, Slot
from plumeline.serving.reporter import Report, Reporter
from plumeline.serving.store import Store, VersionKey

log = logging.getLogger(__name__)
_RETRY_SECONDS = 5
_PATIENCE_SECONDS = 2
_HISTORY_SECONDS = 10


class Rollout:
    def __init__(self, model: str, registry: Registry, pool: Pool, store: Store) -> None:
        self.model, self._registry, self._pool, self._store = model, registry, pool, store
        self.state = ModelState(model, 0, {})
        self.live: Slot | None = None
        self.failure: RolloutFailure | None = None
        self.registry_problem: str | None = f"MLflow has not answered yet at {registry.address}."
        self._retry_at, self._failure_is_firm = 0.0, False
        self.reporter = Reporter(registry)
        self._reading: asyncio.Task[None] | None = None

    def key_of(self, version: int) -> VersionKey:
        return VersionKey(self.model, version, self.state.generation)

    async def _read(self) -> None:
        try:
            self.state, self.registry_problem = (
                await asyncio.to_thread(self._registry.state, self.model),
                None,
            )
        except PlumelineError as error:
            self.registry_problem = str(error)

    async def refresh(self) -> None:
        """Read the aliases. A registry that is down leaves the last ones, and a slow one is heard late."""
        if not self._reading or self._reading.done():
            self._reading = asyncio.create_task(self._read())
        await asyncio.wait([self._reading], timeout=_PATIENCE_SECONDS)

    async def _switch(self, key: VersionKey) -> None:
        """Load, warm and check; then switch. The old version is unloaded once its last lease ends."""
        with await self._pool.lease(key, as_champion=True) as lease:
            if self.live:
                self.live.champion, self.live.retired = False, True
            self.live = lease.slot
            self.live.champion, self.live.retired = True, False
        self._store.note_live(key)
        log.info("%s version %d is live.", self.model, key.version)

    async def _roll_out(self, key: VersionKey) -> None:
        if self.failure and self.failure.version == key.version and time.monotonic() < self._retry_at:
            return
        try:
            await self._switch(key)
        except PlumelineError as error:
            failure = RolloutFailure(version=key.version, reason=str(error))
            # An outage or a restart may pass, so it goes into the history only if it happens again.
            self._failure_is_firm = isinstance(error, BrokenVersion | NotFound) or failure == self.failure
            if failure != self.failure:
                log.warning("Rollout failed: %s", error)
            self.failure, self._retry_at = failure, time.monotonic() + _RETRY_SECONDS

    async def _served_before(self) -> list[VersionKey]:
        """Empty if the history cannot be read in time, for whatever reason."""
        if self.registry_problem:
            return []
        reading = asyncio.to_thread(History(self._registry, self.state).moves)
        try:
            moves = await asyncio.wait_for(reading, _HISTORY_SECONDS)
        except Exception:
            return []
        return [self.key_of(version) for version in fallbacks(moves)]

    async def _fall_back(self) -> None:
        """To the last champion that served anywhere, or else to the last that served here."""
        keys = await self._served_before()
        for key in filter(None, [*keys, self._store.last_live(self.model)]):
            with suppress(PlumelineError):
                await self._switch(key)
                return

    def _is_live(self, key: VersionKey) -> bool:
        return self.live is not None and self.live.key == key

    def _report(self, wanted: VersionKey) -> None:
        failure = self.failure if self._failure_is_firm else None
        reason = failure.reason if failure and failure.version == wanted.version else None
        self.reporter.tell(Report(self.state, served=self._is_live(wanted), failure=reason))

    async def reconcile(self) -> None:
        await self.refresh()
        wanted = (
            self.key_of(self.state.champion) if self.state.champion and not self.registry_problem else None
        )
        if wanted and not self._is_live(wanted):
            self._report(wanted)
            await self._roll_out(wanted)
        if not self.registry_problem and (not wanted or self._is_live(wanted)):
            self.failure = None
        if not self.live:
            await self._fall_back()
        if wanted:
            self._report(wanted)
