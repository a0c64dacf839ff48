"""A node's tallies of one model's shadows, and writing them to the registry, where they are summed."""

import asyncio
import secrets
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime

from plumeline.core.errors import NotFound, PlumelineError, RegistryUnavailable
from plumeline.core.tasks import in_time
from plumeline.registry.tallies import write_tally
from plumeline.registry.versions import Registry
from plumeline.schema.shadow import NodeTally
from plumeline.serving.store import VersionKey

_WRITE_SECONDS = 5
_LAST_WRITE_SECONDS = 2
_LONGEST_FAILURE = 1000


class Tallies:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._node = f"{socket.gethostname()}/{secrets.token_hex(4)}"
        self.all: dict[tuple[VersionKey, VersionKey], NodeTally] = {}
        """By champion and shadow."""
        self._written: dict[str, NodeTally] = {}
        self._current: NodeTally | None = None
        self._has_news = asyncio.Event()
        self._thread = ThreadPoolExecutor(1)

    def of(self, champion: VersionKey, shadow: VersionKey) -> NodeTally:
        if (champion, shadow) not in self.all:
            self.all[champion, shadow] = NodeTally(
                id=secrets.token_hex(8),
                node=self._node,
                champion=champion.version,
                shadow=shadow.version,
                since=(now := datetime.now(UTC)),
                until=now,
            )
        return self.all[champion, shadow]

    def note(self, current: NodeTally | None, running: bool, failure: str | None) -> None:
        """A change is written at once, since `plumeline shadow` may be waiting for it."""
        failure = failure and failure[:_LONGEST_FAILURE]
        if self._current and self._current is not current:
            self._current.running = False
            self._current.failure = None
            self._has_news.set()
        self._current = current
        if current:
            if (current.running, current.failure) != (running, failure):
                self._has_news.set()
            current.running = running
            current.failure = failure
            current.until = datetime.now(UTC)

    def _write(self, shadow: VersionKey, tally: NodeTally) -> None:
        """A version that was deleted, alone or with its model, takes its figures along."""
        with suppress(NotFound):
            if self._registry.state(shadow.model).generation == shadow.generation:
                write_tally(self._registry, shadow.model, tally)

    async def flush(self) -> None:
        for (_, shadow), tally in list(self.all.items()):
            if tally != self._written.get(tally.id):
                copy = tally.model_copy(deep=True)
                await asyncio.wrap_future(self._thread.submit(self._write, shadow, copy))
                self._written[tally.id] = copy

    async def write(self) -> None:
        with suppress(TimeoutError):
            await in_time(self._has_news.wait(), _WRITE_SECONDS)
        self._has_news.clear()
        with suppress(RegistryUnavailable):  # the rollout tells of it, and the counts keep until it is back
            await self.flush()

    async def close(self) -> None:
        self.note(None, running=False, failure=None)
        with suppress(PlumelineError, TimeoutError):
            await in_time(self.flush(), _LAST_WRITE_SECONDS)
