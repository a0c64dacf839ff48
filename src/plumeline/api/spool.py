"""Taking in request bodies. A sender holds only the bytes that it has sent, and must keep sending."""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile

from fastapi import Request
from starlette.datastructures import UploadFile

from plumeline.api.bodies import Limit, form_file, is_form
from plumeline.api.queries import Fields
from plumeline.core.errors import InvalidRequest, Overloaded, Unavailable

log = logging.getLogger(__name__)
_STALL_SECONDS = 30
_LEAST_BYTES_A_SECOND = 4096
_FORM_IN_MEMORY = 2 * 2**20


@dataclass(frozen=True)
class Upload:
    file: UploadFile
    """A form's one file, or else the whole body."""
    fields: Fields
    """A form's other fields."""

    @property
    def size(self) -> int:
        return self.file.size or 0


async def _chunks(request: Request, limit: Limit) -> AsyncIterator[bytes]:
    """Each byte buys time, but never more than a stall's worth ahead."""
    if int(request.headers.get("content-length", 0)) > limit.body_bytes:
        raise limit.refusal()
    clock, stream, received = asyncio.get_running_loop().time, request.stream(), 0
    credit: float = _STALL_SECONDS
    while True:
        asked = clock()
        try:
            async with asyncio.timeout(credit):
                if (chunk := await anext(stream, None)) is None:
                    return
        except TimeoutError:
            raise InvalidRequest(
                f"The upload stalled, or fell {_STALL_SECONDS} s behind a rate of "
                f"{_LEAST_BYTES_A_SECOND // 1024} kB a second. Send it again."
            ) from None
        credit = min(_STALL_SECONDS, credit - (clock() - asked) + len(chunk) / _LEAST_BYTES_A_SECOND)
        if (received := received + len(chunk)) > limit.body_bytes:
            raise limit.refusal()
        yield chunk


async def _discard(file: UploadFile) -> None:
    with suppress(OSError):  # closing writes what a full disk has refused once already
        await file.close()


class Spool:
    """Bodies stay in memory until together they pass `in_memory`. Then they go to files with no name,
    which nothing can leave behind."""

    def __init__(self, capacity: int, in_memory: int) -> None:
        self._capacity = capacity
        self._in_memory = in_memory
        self._held = 0
        self._forms = 0

    async def _form(self, request: Request, chunks: AsyncGenerator[bytes, None]) -> Upload:
        """Its parser must be told beforehand how much it may keep in memory."""
        self._forms += 1
        try:
            in_memory = _FORM_IN_MEMORY if self._forms * _FORM_IN_MEMORY <= self._in_memory else 0
            return Upload(*await form_file(request.headers, chunks, in_memory))
        finally:
            self._forms -= 1

    async def _store(
        self, request: Request, chunks: AsyncGenerator[bytes, None], held: AsyncExitStack
    ) -> Upload:
        if is_form(request.headers):
            upload = await self._form(request, chunks)
            held.push_async_callback(_discard, upload.file)
            return upload
        spooled = SpooledTemporaryFile[bytes]()
        file = UploadFile(spooled, size=0)  # type: ignore[arg-type]
        held.push_async_callback(_discard, file)
        async for chunk in chunks:
            if self._held > self._in_memory:
                spooled.rollover()
            await file.write(chunk)
        await file.seek(0)
        return Upload(file, [])

    @asynccontextmanager
    async def receive(self, request: Request, limit: Limit) -> AsyncIterator[Upload]:
        """Once all of it has arrived."""
        received = 0

        async def counted() -> AsyncGenerator[bytes, None]:
            nonlocal received
            async for chunk in _chunks(request, limit):
                received += len(chunk)
                self._held += len(chunk)
                if self._held > self._capacity:
                    raise Overloaded("This node has no room for more uploads. Try again shortly.")
                yield chunk

        def release() -> None:
            self._held -= received

        async with AsyncExitStack() as held:
            held.callback(release)
            try:
                upload = await self._store(request, counted(), held)
            except OSError as error:
                log.error("An upload could not be written to the temporary folder: %s", error)
                raise Unavailable(
                    f"The server could not hold the upload ({error.strerror}). Try again later."
                ) from None
            yield upload
