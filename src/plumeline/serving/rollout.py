"""Keeping one model's live version in step with the registry's `champion` alias."""

import asyncio
import logging
import math
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from plumeline.core.errors import BrokenVersion, NotFound, PlumelineError, RegistryUnavailable
from plumeline.core.tasks import in_time
from plumeline.registry.history import History
from plumeline.registry.moves import fallbacks
from plumeline.registry.versions import Registry
from plumeline.schema.aliases import ModelState
from plumeline.schema.status import RolloutFailure
from plumeline.serving.pool import Pool, Slot
from plumeline.serving.reporter import Report, Reporter
from plumeline.serving.store import Store, VersionKey

log = logging.getLogger(__name__)
_RETRY_SECONDS = 5
_PATIENCE_SECONDS = 2
_HISTORY_SECONDS = 10
_FRESH_SECONDS = 2
_HUNG_SECONDS = 10


class Rollout:
    def __init__(self, model: str, registry: Registry, pool: Pool, store: Store) -> None:
        self.model = model
        self._registry = registry
        self._pool = pool
        self._store = store
        self.state = ModelState(model, 0, {})
        self.failure: RolloutFailure | None = None
        self.registry_problem: str | None = f"MLflow has not answered yet at {registry.address}."
        self._retry_at = 0.0
        self._failure_is_firm = False
        self.reporter = Reporter(registry)
        self._reading: asyncio.Task[None] | None = None
        self._asked_at = 0.0
        self._requested_at: dict[str, float] = {}
        self._threads = ThreadPoolExecutor(4)  # a registry that hangs must not take requests' threads

    @property
    def live(self) -> Slot | None:
        return self._pool.champion_of(self.model)

    def forget_failure(self) -> None:
        """After the runtime has restarted, the champion is tried again at once."""
        self.failure = None

    def key_of(self, version: int) -> VersionKey:
        return VersionKey(self.model, version, self.state.generation)

    async def _read(self) -> None:
        try:
            self.state = await asyncio.wrap_future(self._threads.submit(self._registry.state, self.model))
            self.registry_problem = None
        except PlumelineError as error:
            self.registry_problem = str(error)

    def learn(self, state: ModelState) -> None:
        """From a listing of all imported models, which saves asking for each."""
        self.state = state
        self.registry_problem = None
        self._asked_at = time.monotonic()

    def _knows(self, ref: str) -> bool:
        """Only a stream of requests relies on the poll, which pauses while a champion loads."""
        if ref.isdigit():
            return bool(self.state.generation)
        oldest = min(self._asked_at, self._requested_at.get(ref, -math.inf))
        return ref in self.state.aliases and time.monotonic() - oldest < _FRESH_SECONDS

    def _problem_after(self, seconds: float) -> str | None:
        """The last read's, or that the present one has taken this long."""
        if self._reading and not self._reading.done() and time.monotonic() - self._asked_at >= seconds:
            return self.registry_problem or f"MLflow is slow to answer at {self._registry.address}."
        return self.registry_problem

    @property
    def reported_problem(self) -> str | None:
        return self._problem_after(_HUNG_SECONDS)

    async def resolve(self, ref: str) -> VersionKey:
        """After a lull the registry is asked, so whoever has just moved an alias gets its new version."""
        if not self.registry_problem and not self._knows(ref):
            await self.refresh()
        if ref in self.state.aliases:
            self._requested_at[ref] = time.monotonic()
        elif (problem := self._problem_after(_PATIENCE_SECONDS / 2)) and not self._knows(ref):
            raise RegistryUnavailable(problem)
        return self.key_of(self.state.number_of(ref))

    async def refresh(self) -> None:
        """Read the aliases. If MLflow is down or slow, the last ones stay until it answers."""
        if not self._reading or self._reading.done():
            self._reading = asyncio.create_task(self._read())
            self._asked_at = time.monotonic()
        await asyncio.wait([self._reading], timeout=self._asked_at + _PATIENCE_SECONDS - time.monotonic())

    async def _switch(self, key: VersionKey) -> None:
        await self._pool.make_champion(key)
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
        reading = asyncio.wrap_future(self._threads.submit(History(self._registry, self.state).moves))
        try:
            moves = await in_time(reading, _HISTORY_SECONDS)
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

    def _report(self, state: ModelState, wanted: VersionKey) -> None:
        failure = self.failure if self._failure_is_firm else None
        reason = failure.reason if failure and failure.version == wanted.version else None
        self.reporter.tell(Report(state, served=self._is_live(wanted), failure=reason))

    async def reconcile(self) -> None:
        await self.refresh()
        state = self.state  # a request for an alias may refresh it while the champion loads
        wanted = self.key_of(state.champion) if state.champion and not self.registry_problem else None
        if wanted and not self._is_live(wanted):
            self._report(state, wanted)
            await self._roll_out(wanted)
        if not self.registry_problem and (not wanted or self._is_live(wanted)):
            self.failure = None
        if not self.live:
            await self._fall_back()
        if wanted:
            self._report(state, wanted)
