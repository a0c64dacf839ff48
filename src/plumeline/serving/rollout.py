"""Keeping one model's live version in step with the registry's `champion` alias."""

import asyncio
import logging
import time
from contextlib import suppress

from plumeline.core.catalog import ModelState
from plumeline.core.errors import PlumelineError
from plumeline.core.history import fallbacks
from plumeline.core.status import RolloutFailure
from plumeline.registry.history import History
from plumeline.registry.versions import Registry
from plumeline.serving.pool import Pool, Slot
from plumeline.serving.sizing import Sizing
from plumeline.serving.store import Store, VersionKey
from plumeline.serving.torchserve import TorchServe

log = logging.getLogger(__name__)
_RETRY_SECONDS = 5


class Rollout:
    def __init__(
        self, model: str, registry: Registry, pool: Pool, store: Store, torchserve: TorchServe, sizing: Sizing
    ) -> None:
        self.model, self._registry, self._pool, self._store = model, registry, pool, store
        self._torchserve, self._sizing = torchserve, sizing
        self.state = ModelState(model, 0, {})
        self.live: Slot | None = None
        self.failure: RolloutFailure | None = None
        self.registry_problem: str | None = None
        self._retry_at = 0.0
        self._observed: tuple[VersionKey, str] | None = None
        self._reported: tuple[VersionKey, str | None] | None = None
        self._reading: asyncio.Task[ModelState] | None = None

    def key_of(self, version: int) -> VersionKey:
        return VersionKey(self.model, version, self.state.generation)

    async def refresh(self, patience: float = 2) -> None:
        """Read the aliases. A registry that is down or hangs leaves the last ones in place."""
        if not self._reading or self._reading.done():
            self._reading = asyncio.create_task(asyncio.to_thread(self._registry.state, self.model))
            self._reading.add_done_callback(lambda done: done.cancelled() or done.exception())
        try:
            self.state = await asyncio.wait_for(asyncio.shield(self._reading), patience)
            self.registry_problem = None
        except (PlumelineError, TimeoutError) as error:
            self.registry_problem = str(error) or f"MLflow is not answering at {self._registry.address}."

    async def _switch(self, key: VersionKey) -> None:
        """Load, warm and check; then switch. The old version is unloaded once its last lease ends."""
        with await self._pool.lease(key, as_champion=True) as lease:
            if self.live:
                self.live.champion, self.live.retired = False, True
            self.live = lease.slot
            self.live.champion, self.live.retired = True, False
        self._store.note_live(key)
        log.info("%s version %d is live.", self.model, key.version)
        if self._sizing.workers > 1:
            await self._torchserve.scale(key.name, self._sizing.workers)

    async def _roll_out(self, key: VersionKey) -> None:
        if self.failure and self.failure.version == key.version and time.monotonic() < self._retry_at:
            return
        try:
            await self._switch(key)
        except PlumelineError as error:
            failure = RolloutFailure(version=key.version, reason=str(error))
            if failure != self.failure:
                log.warning("Rollout failed: %s", error)
            self.failure, self._retry_at = failure, time.monotonic() + _RETRY_SECONDS

    async def _fall_back(self) -> None:
        """To the last champion that served anywhere, or else to the last that served here."""
        keys = []
        if not self.registry_problem:
            with suppress(PlumelineError):
                moves = await asyncio.to_thread(History(self._registry, self.state).moves)
                keys = [self.key_of(version) for version in fallbacks(moves)]
        for key in filter(None, [*keys, self._store.last_live(self.model)]):
            with suppress(PlumelineError):
                await self._switch(key)
                return

    async def _record(self, wanted: VersionKey, outcome_known: bool) -> None:
        history = History(self._registry, self.state)
        with suppress(PlumelineError):  # tried again at the next poll
            if self._observed != (seen := (wanted, self.state.revision)):
                await asyncio.to_thread(history.observe)
                self._observed, self._reported = seen, None
            outcome = wanted, self.failure.reason if self.failure else None
            if outcome_known and self._reported != outcome:
                await asyncio.to_thread(history.report, wanted.version, outcome[1])
                self._reported = outcome

    async def reconcile(self) -> None:
        await self.refresh()
        wanted = (
            self.key_of(self.state.champion) if self.state.champion and not self.registry_problem else None
        )
        if wanted:
            await self._record(wanted, outcome_known=False)
            if not self.live or self.live.key != wanted:
                await self._roll_out(wanted)
        if not self.registry_problem and (not wanted or (self.live and self.live.key == wanted)):
            self.failure = None
        if not self.live:
            await self._fall_back()
        if wanted and self._torchserve.jvm.child.running:  # a dead TorchServe is not the version's fault
            await self._record(wanted, outcome_known=True)
