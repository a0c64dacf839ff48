"""Writing what a node has seen into the history, apart from the rollout, which never waits for it."""

import asyncio
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

from plumeline.core.errors import BrokenVersion, NotFound, PlumelineError
from plumeline.registry.history import History
from plumeline.registry.moves import fallbacks
from plumeline.registry.versions import Registry
from plumeline.schema.aliases import ModelState

_MOST_WAITING = 100
_RETRY_SECONDS = 1


@dataclass(frozen=True)
class Report:
    """On the champion in `state`. Neither served nor failed means that it is still loading."""

    state: ModelState
    served: bool
    failure: str | None


class Reporter:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._last: Report | None = None
        self._waiting: deque[Report] = deque(maxlen=_MOST_WAITING)
        self._told = asyncio.Event()
        self._preserved: set[tuple[int, int]] = set()
        self._thread = ThreadPoolExecutor(1)

    def tell(self, report: Report) -> None:
        if report != self._last:
            self._last = report
            self._waiting.append(report)
            self._told.set()

    def _preserve(self, state: ModelState, versions: list[int]) -> None:
        """So that the champion and those that a rollback could return to outlive their runs."""
        for version in versions:
            if (state.generation, version) not in self._preserved:
                with suppress(BrokenVersion, NotFound):
                    self._registry.preserve(state.name, version)
                self._preserved.add((state.generation, version))

    def _write(self, report: Report) -> None:
        state = report.state
        if not state.champion or self._registry.state(state.name).generation != state.generation:
            return
        history = History(self._registry, state)
        if report.served or report.failure:
            history.report(state.champion, None if report.served else report.failure)
            with suppress(PlumelineError):  # tried again after the next move
                self._preserve(state, fallbacks(history.moves()))
        else:
            history.observe()

    async def write_next(self) -> None:
        await self._told.wait()
        report = self._waiting.popleft()
        try:
            await asyncio.wrap_future(self._thread.submit(self._write, report))
        except Exception as error:
            self._waiting.appendleft(report)
            if not isinstance(error, PlumelineError):
                raise
            await asyncio.sleep(_RETRY_SECONDS)
        finally:
            if not self._waiting:
                self._told.clear()
