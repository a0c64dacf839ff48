"""The one path of an image through the front door, whichever route it comes by."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from fastapi import Request

from plumeline.api import memory
from plumeline.api.bodies import IMAGE, Limit
from plumeline.api.departure import while_connected
from plumeline.api.metrics import Labels
from plumeline.api.queries import Fields, ImageQuery
from plumeline.api.service import Service, service_of
from plumeline.api.spool import Upload
from plumeline.core.errors import BrokenMedia
from plumeline.media import images
from plumeline.schema import zones
from plumeline.schema.prediction import Reply
from plumeline.serving.pool import Lease
from plumeline.serving.runtime import Answer
from plumeline.serving.wire import Options


@dataclass(frozen=True)
class ImageJob:
    """A request that has arrived whole, and has a version and a place."""

    body: bytes
    """A form's file, or else the whole body."""
    fields: Fields
    _service: Service
    _lease: Lease
    _labels: Labels
    _held: AsyncExitStack

    @property
    def headers(self) -> dict[str, str]:
        return {"X-Model-Name": self._labels.model, "X-Model-Version": self._labels.version}

    @property
    def threshold(self) -> float:
        """The version's own."""
        return self._lease.slot.facts.threshold

    async def _answer(self, image: bytes, query: ImageQuery) -> Answer:
        if not image:
            raise BrokenMedia(images.EMPTY)
        if len(image) > IMAGE.file_bytes:
            raise IMAGE.refusal()
        needed = await asyncio.to_thread(
            memory.for_image, image, self._lease.slot.facts.image_size, query.tile
        )
        await self._held.enter_async_context(self._service.memory.for_decoding(needed))
        shadow = self._service.node.shadow_of(self._labels.model)
        options = Options(confidence=query.confidence, tile=query.tile)
        return await shadow.beside(self._lease, image, options, needed, mirrored=query.shadow)

    def _verdict(self, answer: Answer, query: ImageQuery) -> Reply:
        reply = Reply.model_validate_json(answer.body)
        zones.check_inside(query.ignore, (reply.image.width, reply.image.height))
        reply = zones.outside(reply, query.ignore)
        self._service.metrics.looked(self._labels, reply.smoke, reply.cannot_see)
        return reply.answered()

    async def reply(self, image: bytes, query: ImageQuery) -> Reply:
        """Call it once. The memory to decode the image stays claimed until the job ends."""
        return self._verdict(await self._answer(image, query), query)

    async def reply_json(self, image: bytes, query: ImageQuery) -> bytes:
        """The same, without parsing what the handler wrote where nothing changes it."""
        answer = await self._answer(image, query)
        if query.ignore or answer.outcome.cannot_see:
            return self._verdict(answer, query).to_json().encode()
        self._service.metrics.looked(self._labels, answer.outcome.smoke, cannot_see=False)
        return answer.body


@asynccontextmanager
async def admitted(
    request: Request, route: str, model: str, ref: str | None, limit: Limit, received: Upload | None = None
) -> AsyncIterator[ImageJob]:
    """Neither a slow sender nor a version that is slow to load holds a place."""
    service = service_of(request)
    await service.node.find(model)
    async with AsyncExitStack() as held:
        labels = held.enter_context(service.metrics.request(route, model))
        service.image_places.refuse_if_full()
        upload = received or await held.enter_async_context(service.image_spool.receive(request, limit))
        async with while_connected(request):
            lease = held.enter_context(await service.node.lease(model, ref))
            labels.version = str(lease.slot.key.version)
            await held.enter_async_context(service.image_places.claim())
            await held.enter_async_context(service.memory.for_body(upload.size))
            yield ImageJob(await upload.file.read(), upload.fields, service, lease, labels, held)
