"""The pictures that wait for a shadow. There are few, none waits long, and the oldest is dropped first."""

import asyncio
from dataclasses import dataclass, field

from plumeline.core.errors import Overloaded, PlumelineError
from plumeline.schema.shadow import Judgement, Tally
from plumeline.serving.runtime import Answer
from plumeline.serving.wire import Options

_MOST_PICTURES = 32
_MOST_BYTES = 64 * 2**20
_LONGEST_WAIT_SECONDS = 10


@dataclass(eq=False)
class ShadowJob:
    image: bytes
    options: Options
    champion: Answer | Judgement
    """An answer is parsed only when the shadow has its turn."""
    tally: Tally
    result: asyncio.Future[Answer | PlumelineError] = field(default_factory=asyncio.Future)

    def drop(self) -> None:
        self.tally.dropped += 1
        self.result.set_result(Overloaded("The shadow had no time or room for it. Callers come first."))

    def fail(self, error: PlumelineError) -> None:
        self.tally.shadow_errors += 1
        self.result.set_result(error)


class Backlog:
    def __init__(self) -> None:
        self._expiries: dict[ShadowJob, asyncio.TimerHandle] = {}
        """Oldest first."""
        self._filled = asyncio.Event()

    def __len__(self) -> int:
        return len(self._expiries)

    def _remove(self, job: ShadowJob) -> ShadowJob:
        self._expiries.pop(job).cancel()
        if not self._expiries:
            self._filled.clear()
        return job

    def add(self, job: ShadowJob) -> None:
        loop = asyncio.get_running_loop()
        self._expiries[job] = loop.call_later(_LONGEST_WAIT_SECONDS, lambda: self._remove(job).drop())
        self._filled.set()
        while len(self) > _MOST_PICTURES or sum(len(one.image) for one in self._expiries) > _MOST_BYTES:
            self.take().drop()

    async def until_filled(self) -> None:
        await self._filled.wait()

    def take(self) -> ShadowJob:
        """The oldest."""
        return self._remove(next(iter(self._expiries)))

    def drop_all(self) -> None:
        while self._expiries:
            self.take().drop()
