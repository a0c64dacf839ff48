"""Awaiting work in ways that treat a cancellation rightly."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

T = TypeVar("T")


async def in_time(work: Awaitable[T], seconds: float) -> T:
    """Raises TimeoutError. Python 3.11's `asyncio.wait_for` loses a cancellation that comes as the work
    ends, and a loop that was told to stop then runs for ever."""
    async with asyncio.timeout(seconds):
        return await work


async def to_the_end(work: Awaitable[T]) -> T:
    """A caller that is cancelled still waits for it, and so keeps its claim on what the work uses."""
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.gather(task, return_exceptions=True)
        raise
