"""Sharing out what a node has little of, which is places and memory, by waiting or a 429."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from plumeline.core.errors import Overloaded

_PATIENCE_SECONDS = 60


@dataclass(eq=False)
class _Claim:
    size: int
    granted: asyncio.Event = field(default_factory=asyncio.Event)


class Budget:
    """Claims are granted in order of arrival. One may pass another only if it leaves room for it."""

    def __init__(self, capacity: int, refusal: str) -> None:
        self.capacity = capacity
        self._refusal = f"{refusal} Try again shortly."
        self._claims: list[_Claim] = []

    def _held(self, start: int = 0) -> int:
        return sum(claim.size for claim in self._claims[start:] if claim.granted.is_set())

    def _grant(self) -> None:
        room = self.capacity - self._held()
        for position, claim in enumerate(self._claims):
            if claim.granted.is_set():
                continue
            if claim.size <= room:
                claim.granted.set()
                room -= claim.size
            else:
                room = min(room, self.capacity - claim.size - self._held(position))

    def refuse_if_full(self) -> None:
        if self._held() >= self.capacity:
            raise Overloaded(self._refusal)

    @asynccontextmanager
    async def claim(self, size: int = 1) -> AsyncIterator[None]:
        """One that is larger than the whole budget waits until it is alone."""
        self._claims.append(claim := _Claim(min(size, self.capacity)))
        try:
            self._grant()
            try:
                async with asyncio.timeout(_PATIENCE_SECONDS):
                    await claim.granted.wait()
            except TimeoutError:
                raise Overloaded(self._refusal) from None
            yield
        finally:
            self._claims.remove(claim)
            self._grant()
