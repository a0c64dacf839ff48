"""The most memory that a request can need, in the front door and in its worker together."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress

from plumeline.api.admission import Budget
from plumeline.core.allocator import return_freed_memory
from plumeline.core.errors import PlumelineError, TooLarge
from plumeline.core.geometry import Size
from plumeline.core.limits import MAX_ANIMATION_BYTES
from plumeline.inference.views import Framing
from plumeline.media import images

_MEGABYTE = 2**20
_SHARE_FOR_BODIES = 1 / 7
_WORTH_RETURNING = 400 * _MEGABYTE
_BODY_COPIES = 5
"""While base64 is taken out of JSON."""
_FILE_COPIES = 4
"""On the way to a worker and through its decoder."""
_PIXEL_BYTES = 24
"""At the peak of decoding 16-bit colour with alpha. Other files, and overlays, take 16 or fewer."""
_RGB_BYTES = 3
_VIEW_PIXEL_BYTES = 4
_FRAME_PIXEL_BYTES = 64
"""A video decoder keeps up to 16 frames, and several more are on their way to a worker."""


def for_image(data: bytes, image_size: int, tile: int | None) -> int:
    """From the header alone. A file without one will be refused by its worker."""
    decoding = 0
    with suppress(PlumelineError):
        width, height = size = images.stored_size(data)
        framing = Framing.of(size, image_size, tile)
        views = 1 + len(framing.scouts) + len(framing.parts)
        decoding = max(
            _PIXEL_BYTES * width * height,
            _RGB_BYTES * width * height + _VIEW_PIXEL_BYTES * views * image_size**2,
        )
    return _FILE_COPIES * len(data) + decoding


def for_video(frame: Size, file_bytes: int) -> int:
    """An animation is read whole."""
    return _FRAME_PIXEL_BYTES * frame[0] * frame[1] + min(file_bytes, MAX_ANIMATION_BYTES)


class Memory:
    """A body is claimed first, since only it can tell what its picture needs. Each has a budget of its
    own, so that requests which wait to be decoded cannot hold what they are waiting for."""

    def __init__(self, megabytes: int) -> None:
        total, refusal = megabytes * _MEGABYTE, "This node's memory is taken up by large files."
        self._bodies = Budget(round(total * _SHARE_FOR_BODIES), refusal)
        self._decoding = Budget(total - self._bodies.capacity, refusal)

    def for_body(self, length: int) -> AbstractAsyncContextManager[None]:
        return self._bodies.claim(_BODY_COPIES * length)

    @asynccontextmanager
    async def for_decoding(self, needed: int) -> AsyncIterator[None]:
        if needed > self._decoding.capacity:
            raise TooLarge(
                f"It could need {needed // _MEGABYTE} MB to decode, and this node sets aside "
                f"{self._decoding.capacity // _MEGABYTE}. "
                "Send fewer pixels, or raise PLUMELINE_REQUEST_MEMORY."
            )
        async with self._decoding.claim(needed):
            try:
                yield
            finally:
                if needed > _WORTH_RETURNING:
                    return_freed_memory()


class FrameMemory:
    """A video's claim, which follows the largest of its frames so far."""

    def __init__(self, memory: Memory, file_bytes: int) -> None:
        self._memory = memory
        self._file_bytes = file_bytes
        self._claim = AsyncExitStack()
        self._claimed = 0

    async def cover(self, frame: Size) -> None:
        if (needed := for_video(frame, self._file_bytes)) > self._claimed:
            await self.aclose()  # or two videos could each hold what the other waits for
            await self._claim.enter_async_context(self._memory.for_decoding(needed))
            self._claimed = needed

    async def aclose(self) -> None:
        await self._claim.aclose()
