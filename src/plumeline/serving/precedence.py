"""Callers come first: shadow work begins only while there is none, and is paused when one arrives.

A low priority would not do. Only root can raise it again, and a promoted shadow keeps its worker.
"""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from plumeline.serving.runtime import Runtime
from plumeline.serving.store import VersionKey

_SETTLE_SECONDS = 0.002
"""For the last reply to be sent."""
_PAUSE_SECONDS = 1.0
_BREATH_SECONDS = 0.05
"""It runs this long between pauses, or under steady load its request would time out in the runtime."""


class Turn:
    """A shadow's work on one picture."""

    def __init__(self, runtime: Runtime, key: VersionKey) -> None:
        self._runtime = runtime
        self._key = key
        self._pause = ExitStack()
        self.was_paused = False

    def _after(self, seconds: float, step: Callable[[], None]) -> None:
        self._pause.callback(asyncio.get_running_loop().call_later(seconds, step).cancel)

    def pause(self) -> None:
        self.was_paused = True
        self._pause.enter_context(self._runtime.paused(self._key))
        self._after(_PAUSE_SECONDS, self._breathe)

    def _breathe(self) -> None:
        self.resume()
        self._after(_BREATH_SECONDS, self.pause)

    def resume(self) -> None:
        self._pause.close()


class Precedence:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._callers = 0
        self._quiet = asyncio.Event()
        self._quiet.set()
        self._turns: dict[VersionKey, Turn] = {}

    def arrive(self, key: VersionKey) -> None:
        """A caller of the shadow's own version needs its worker, which then finishes its picture."""
        if needed := self._turns.pop(key, None):
            needed.resume()
        self._callers += 1
        if self._callers == 1:
            self._quiet.clear()
            for turn in self._turns.values():
                turn.pause()

    def leave(self) -> None:
        self._callers -= 1
        if not self._callers:
            self._quiet.set()
            for turn in self._turns.values():
                turn.resume()

    def may_be_paused(self, key: VersionKey) -> bool:
        return bool(self._callers) and key in self._turns

    async def until_quiet(self) -> None:
        while True:
            await self._quiet.wait()
            await asyncio.sleep(_SETTLE_SECONDS)
            if not self._callers:
                return

    @contextmanager
    def turn(self, key: VersionKey) -> Iterator[Turn]:
        """Straight after `until_quiet`, and one at a time for each version."""
        turn = self._turns[key] = Turn(self._runtime, key)
        try:
            yield turn
        finally:
            self._turns.pop(key, None)
            turn.resume()
