"""`/videos`: frames are decoded here and sent through TorchServe, and the lines stream back."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, aclosing, suppress
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from plumeline.api.bodies import VIDEO
from plumeline.api.departure import while_connected
from plumeline.api.memory import FrameMemory
from plumeline.api.metrics import Labels
from plumeline.api.queries import VideoQuery
from plumeline.api.service import FILE_BODIES, Service, add_model_routes, service_of
from plumeline.api.spool import Upload
from plumeline.core.errors import Abandoned, PlumelineError
from plumeline.core.tasks import in_time, to_the_end
from plumeline.inference.views import Framing
from plumeline.media import images
from plumeline.schema import zones
from plumeline.schema.prediction import ModelId, Reply
from plumeline.schema.video_lines import ErrorLine, FrameLine, Summary, VideoLine
from plumeline.serving.pool import Lease
from plumeline.serving.shadow import Shadow
from plumeline.serving.wire import Options
from plumeline.video.analysis import ClipAnalysis
from plumeline.video.reader import Frame, Video
from plumeline.video.thumbnail import Thumbnail, thumbnail_of

_NDJSON = "application/x-ndjson"
_AHEAD = 2
"""Frames in flight. So few keep a worker busy, and leave image requests their turn."""
_STALL_SECONDS = 60

_Seen = tuple[Frame, Thumbnail, Reply]


class _Run:
    def __init__(
        self,
        video: Video,
        query: VideoQuery,
        lease: Lease,
        shadow: Shadow,
        decoder: ThreadPoolExecutor,
        memory: FrameMemory,
    ) -> None:
        self._video = video
        self._query = query
        self._lease = lease
        self._shadow = shadow
        self._decoder = decoder
        self._memory = memory
        threshold = lease.slot.facts.threshold if query.confidence is None else query.confidence
        model = ModelId(name=lease.slot.key.model, version=lease.slot.key.version)
        self._analysis = ClipAnalysis(model, threshold, query.ignore)

    def _encoded(self) -> Iterator[tuple[Frame, Thumbnail, bytes]]:
        """Each sampled frame, no larger than the model needs it, and uncompressed."""
        for frame in self._video.frames(self._query.fps):
            zones.check_inside(self._query.ignore, frame.size)
            detail = Framing.of(frame.size, self._lease.slot.facts.image_size, self._query.tile).detail
            pixels = frame.pixels(detail)
            yield frame, thumbnail_of(pixels), images.encode(pixels, ".bmp")

    async def _predict(self, frame: Frame, thumbnail: Thumbnail, data: bytes) -> _Seen:
        options = Options(confidence=self._analysis.confidence, tile=self._query.tile, size=frame.size)
        answer = await self._shadow.beside(self._lease, data, options)
        return frame, thumbnail, Reply.model_validate_json(answer.body)

    async def _replies(self) -> AsyncGenerator[_Seen, None]:
        frames, loop, damage = self._encoded(), asyncio.get_running_loop(), None
        pending: deque[asyncio.Task[_Seen]] = deque()
        try:
            while True:
                try:
                    sampled = await loop.run_in_executor(self._decoder, next, frames, None)
                except PlumelineError as error:  # the frames before the damage still count
                    sampled, damage = None, error
                if sampled:
                    await self._memory.cover(sampled[0].stored_size)
                    pending.append(asyncio.create_task(self._predict(*sampled)))
                while pending and (not sampled or len(pending) >= _AHEAD or pending[0].done()):
                    yield await pending.popleft()
                if damage:
                    raise damage
                if not sampled:
                    return
        finally:
            for task in pending:
                task.cancel()
            await asyncio.gather(*pending, return_exceptions=True)

    async def lines(self) -> AsyncGenerator[VideoLine, None]:
        """An error before the first frame is raised, and a later one is the last line."""
        reached = 0.0
        try:
            async with aclosing(self._replies()) as replies:
                async for frame, thumbnail, reply in replies:
                    reached = frame.time
                    yield self._analysis.add(reply, frame.time, frame.index, reply.time, thumbnail)
            yield self._analysis.summary(self._video.notes).answered()
        except PlumelineError as error:
            if not self._analysis.frames:
                raise
            partial = self._analysis.summary(self._video.notes)
            yield ErrorLine(code=error.code, message=str(error), stopped_at=reached, partial=partial)


class _Lines(StreamingResponse):
    """Releases what the analysis holds when the stream ends, the client leaves or it stops reading."""

    def __init__(self, lines: AsyncIterator[str], held: AsyncExitStack, headers: dict[str, str]) -> None:
        super().__init__(lines, headers=headers, media_type=_NDJSON)
        self._held = held

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._held:
            streaming = asyncio.create_task(self.stream_response(lambda m: in_time(send(m), _STALL_SECONDS)))
            leaving = asyncio.create_task(self.listen_for_disconnect(receive))
            try:
                await asyncio.wait([streaming, leaving], return_when=asyncio.FIRST_COMPLETED)
            finally:
                leaving.cancel()
                streaming.cancel()
                with suppress(asyncio.CancelledError, OSError):
                    await streaming


async def _as_text(
    first: VideoLine, rest: AsyncIterator[VideoLine], service: Service, labels: Labels
) -> AsyncIterator[str]:
    line: VideoLine | None = first
    labels.status = Abandoned.status  # until the last line is reached
    while line:
        if isinstance(line, FrameLine):
            service.metrics.looked(labels, line.smoke, line.cannot_see)
        else:
            labels.status = line.error().status if isinstance(line, ErrorLine) else 200
        yield line.model_dump_json(exclude_none=True) + "\n"
        line = await anext(rest, None)


async def _start(
    service: Service, upload: Upload, query: VideoQuery, lease: Lease, held: AsyncExitStack
) -> AsyncIterator[VideoLine]:
    """What the analysis needs goes into `held`."""
    memory = await held.enter_async_context(aclosing(FrameMemory(service.memory, upload.size)))
    video = held.enter_context(await to_the_end(asyncio.to_thread(Video, upload.file.file, query.interval)))
    decoder = ThreadPoolExecutor(1)
    held.push_async_callback(asyncio.to_thread, decoder.shutdown)  # before the file closes under it
    held.callback(video.interrupt)
    run = _Run(video, query, lease, service.node.shadow_of(lease.slot.key.model), decoder, memory)
    return await held.enter_async_context(aclosing(run.lines()))


async def analyse(request: Request, query: Annotated[VideoQuery, Query()]) -> Response:
    """Look for smoke in a video. One JSON line for each sampled frame; the last is a summary or an error."""
    service, model = service_of(request), request.path_params["model"]
    await service.node.find(model)
    async with AsyncExitStack() as held:
        labels = held.enter_context(service.metrics.request("videos", model))
        service.video_places.refuse_if_full()
        with await service.node.lease(model, ref := request.path_params.get("ref")):
            pass  # a wrong version is refused before a long upload, which then holds none
        upload = await held.enter_async_context(service.video_spool.receive(request, VIDEO))
        query = VideoQuery.of([*request.query_params.multi_items(), *upload.fields])
        async with while_connected(request):
            lease = held.enter_context(await service.node.lease(model, ref))
            labels.version = str(lease.slot.key.version)
            await held.enter_async_context(service.video_places.claim())
            lines = await _start(service, upload, query, lease, held)
            text = _as_text(await anext(lines), lines, service, labels)
        return _Lines(text, held.pop_all(), {"X-Model-Name": model, "X-Model-Version": labels.version})


router = APIRouter(tags=["Videos"])
_LINE = {
    "oneOf": [{"$ref": f"#/components/schemas/{kind.__name__}"} for kind in (FrameLine, Summary, ErrorLine)]
}
add_model_routes(
    router, "/videos", analyse, FILE_BODIES, {"model": VideoLine, "content": {_NDJSON: {"schema": _LINE}}}
)
