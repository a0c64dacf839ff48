"""The versions that are loaded. Requests hold a lease, so unloading waits for exactly those in flight."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from types import TracebackType
from typing import Self

from plumeline.core.errors import BrokenVersion, Overloaded, PlumelineError, Unavailable
from plumeline.core.tasks import to_the_end
from plumeline.datasets.synthetic import example
from plumeline.media import images
from plumeline.schema.prediction import Reply
from plumeline.schema.spec import Spec
from plumeline.schema.status import LoadedVersion
from plumeline.serving.precedence import Precedence
from plumeline.serving.runtime import Answer, Runtime
from plumeline.serving.sizing import Sizing
from plumeline.serving.store import Store, VersionKey
from plumeline.serving.wire import Options

log = logging.getLogger(__name__)
_ROOM_SECONDS = 15
_RESTAFF_SECONDS = 5
_WORKERLESS_SECONDS = 120
_DOWNLOADS = 16
_RETRY_BROKEN_SECONDS = 30


@cache
def _check_picture() -> bytes:
    return images.encode(example((320, 240)), ".jpg")


@dataclass
class Slot:
    key: VersionKey
    facts: LoadedVersion
    semaphore: asyncio.Semaphore
    """Waiting here instead of in the runtime's queue lets a request be cancelled."""
    champion: bool = False
    shadow: bool = False
    retired: bool = False
    """A former champion or shadow, to be unloaded once its last request has ended."""
    used_at: float = field(default_factory=time.monotonic)
    busy_at: float = -math.inf
    """When it last had several requests at once."""
    workers: int = 1
    staffed_at: float = field(default_factory=time.monotonic)
    ready_at: float = field(default_factory=time.monotonic)
    """When it last had a worker that could predict."""

    @property
    def kept(self) -> bool:
        """Whether it stays loaded, and does not count against the capacity."""
        return self.champion or self.shadow

    @property
    def idle(self) -> bool:
        return not self.kept and not self.facts.in_flight


class Lease:
    def __init__(self, slot: Slot, runtime: Runtime, precedence: Precedence) -> None:
        self.slot = slot
        self._runtime = runtime
        self._precedence = precedence
        precedence.arrive(slot.key)
        slot.facts.in_flight += 1
        if slot.facts.in_flight > 2:
            slot.busy_at = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.slot.facts.in_flight -= 1
        self.slot.used_at = time.monotonic()
        self._precedence.leave()

    async def predict(self, image: bytes, options: Options) -> Answer:
        async with self.slot.semaphore:
            return await to_the_end(self._runtime.predict(self.slot.key, image, options))


class Pool:
    def __init__(self, runtime: Runtime, store: Store, sizing: Sizing, capacity: int) -> None:
        self._runtime = runtime
        self._store = store
        self._sizing = sizing
        self._capacity = capacity
        self.precedence = Precedence(runtime)
        self.slots: dict[VersionKey, Slot] = {}
        self._changing: dict[VersionKey, asyncio.Task[None]] = {}
        """Loads and unloads under way. They are tasks, so a caller who leaves does not cut one short."""
        self._reserved: set[VersionKey] = set()
        self._broken: dict[VersionKey, tuple[float, str]] = {}
        self._downloads = ThreadPoolExecutor(_DOWNLOADS)
        """Its own, so that a registry which hangs does not take the threads that requests need."""

    def lease_of(self, slot: Slot) -> Lease:
        return Lease(slot, self._runtime, self.precedence)

    async def lease(self, key: VersionKey) -> Lease:
        """Loads the version if need be."""
        return await self._lease(key, to_keep=False)

    async def _lease(self, key: VersionKey, to_keep: bool) -> Lease:
        while key not in self.slots:
            since, reason = self._broken.get(key, (0, ""))
            if reason and time.monotonic() - since < _RETRY_BROKEN_SECONDS:
                raise BrokenVersion(reason)
            if key not in self._changing:
                self._begin(key, self._load(key, to_keep))
            await asyncio.shield(self._changing[key])
        self.slots[key].retired = False  # someone still wants it, so it stays until its place is needed
        return self.lease_of(self.slots[key])

    def champion_of(self, model: str) -> Slot | None:
        return next((slot for slot in self.slots.values() if slot.champion and slot.key.model == model), None)

    async def make_champion(self, key: VersionKey) -> None:
        """Load, warm and check it; then switch. The model's last champion is retired."""
        with await self._lease(key, to_keep=True) as lease:
            if previous := self.champion_of(key.model):
                previous.champion = False
                previous.retired = True
            lease.slot.champion = True
            lease.slot.shadow = False
            lease.slot.retired = False

    async def make_shadow(self, key: VersionKey) -> None:
        with await self._lease(key, to_keep=True) as lease:
            lease.slot.shadow = not lease.slot.champion  # it may have been promoted while it loaded

    def retire_shadow(self, model: str) -> None:
        for slot in self.slots.values():
            if slot.shadow and slot.key.model == model:
                slot.shadow = False
                slot.retired = True

    async def predict_behind_callers(self, slot: Slot, image: bytes, options: Options) -> Answer:
        """Without a lease, which is a caller's."""
        slot.facts.in_flight += 1
        try:
            return await self._runtime.predict(slot.key, image, options)
        finally:
            slot.facts.in_flight -= 1

    def _begin(self, key: VersionKey, change: Awaitable[None]) -> asyncio.Task[None]:
        async def run() -> None:
            try:
                await change
            finally:
                del self._changing[key]
                self._reserved.discard(key)

        task = self._changing[key] = asyncio.create_task(run())
        task.add_done_callback(lambda done: done.cancelled() or done.exception())  # nobody may be waiting
        return task

    def _evict(self, slot: Slot) -> asyncio.Task[None]:
        del self.slots[slot.key]
        return self._begin(slot.key, self._runtime.unload(slot.key))

    async def _make_room(self, key: VersionKey) -> None:
        deadline = time.monotonic() + _ROOM_SECONDS
        while len(self._reserved) + sum(not slot.kept for slot in self.slots.values()) >= self._capacity:
            if idle := [slot for slot in self.slots.values() if slot.idle]:
                await self._evict(min(idle, key=lambda slot: slot.used_at))
            elif time.monotonic() > deadline:
                raise Overloaded(
                    f"All {self._capacity} places for other versions are busy. Try again shortly."
                )
            else:
                await asyncio.sleep(0.1)
        self._reserved.add(key)

    async def _start_and_check(self, key: VersionKey) -> Answer:
        try:
            await self._runtime.load(key, self._store.folder_of(key))
            return await self._runtime.predict(key, _check_picture(), Options())
        except PlumelineError as error:
            await self._runtime.unload(key)
            if isinstance(error, Unavailable):
                raise
            raise BrokenVersion(f"{key.model} version {key.version} failed its check. {error}") from None

    async def _fetch(self, key: VersionKey) -> Spec:
        return await asyncio.wrap_future(self._downloads.submit(self._store.fetch, key))

    async def _load(self, key: VersionKey, to_keep: bool) -> None:
        try:
            spec = await self._fetch(key)
            self._store.prune([*self.slots, *self._changing])
            if not to_keep:
                await self._make_room(key)
            answer = await self._start_and_check(key)
        except BrokenVersion as error:
            self._broken[key] = time.monotonic(), str(error)
            raise
        facts = LoadedVersion(
            version=key.version,
            device=answer.outcome.device,
            precision=answer.outcome.precision,
            image_size=spec.image_size,
            threshold=Reply.model_validate_json(answer.body).threshold,
            in_flight=0,
        )
        semaphore = asyncio.Semaphore((self._sizing.workers + 1) * self._sizing.batch_size)
        self.slots[key] = Slot(key, facts, semaphore)

    def unload_drained(self) -> None:
        for slot in [slot for slot in self.slots.values() if slot.retired and slot.idle]:
            self._evict(slot)

    async def _staff(self, slot: Slot, wanted: int) -> None:
        """Its files are checked first, because a new worker reads them again."""
        slot.staffed_at = time.monotonic()
        if wanted >= slot.workers:
            await self._fetch(slot.key)
        if self.slots.get(slot.key) is slot:
            await self._runtime.scale(slot.key, self._store.folder_of(slot.key), wanted)
            slot.workers = wanted

    async def _tend(self, slot: Slot, quiet_seconds: float) -> None:
        now, workers = time.monotonic(), self._runtime.workers(slot.key)
        if workers.ready:
            slot.ready_at = now
        elif workers.failure or now - slot.ready_at > _WORKERLESS_SECONDS:
            log.warning("%s has no worker left, and is unloaded. %s", slot.key.name, workers.failure or "")
            self._evict(slot)
            return
        busy = slot.champion and now - slot.busy_at < quiet_seconds
        wanted = self._sizing.workers if busy else 1
        if slot.facts.in_flight:  # a worker that is taken away loses its request
            wanted = max(wanted, slot.workers)
        is_short = workers.ready < slot.workers and now - slot.staffed_at > _RESTAFF_SECONDS
        if wanted != slot.workers or is_short:
            await self._staff(slot, wanted)

    async def fit_workers(self, quiet_seconds: float) -> None:
        """A champion has all its workers only while it is busy, because each holds a copy of it."""
        for slot in list(self.slots.values()):
            if self.slots.get(slot.key) is slot and not self.precedence.may_be_paused(slot.key):
                await self._tend(slot, quiet_seconds)

    async def forget_all(self) -> None:
        """After the runtime has died, and its workers with it."""
        while self._changing:
            await asyncio.wait(self._changing.values())
        self.slots.clear()
