"""Dropping the work of a caller who has left."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import Request

from plumeline.core.errors import Abandoned


@asynccontextmanager
async def while_connected(request: Request) -> AsyncIterator[None]:
    """For use once the body has been read, when the only message left to come is the disconnection."""
    scope = asyncio.timeout(None)

    async def watch() -> None:
        await request.receive()
        scope.reschedule(0)

    try:
        async with scope:
            watcher = asyncio.create_task(watch())
            try:
                yield
            finally:
                watcher.cancel()
    except TimeoutError:
        if scope.expired():
            raise Abandoned("The caller left before the reply.") from None
        raise
