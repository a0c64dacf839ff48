"""`/videos`: frames are decoded here and sent through TorchServe, and the lines stream back."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, aclosing, suppress
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from plumeline.api.bodies import VIDEO
from plumeline.api.clip import ClipRun, Viewer
from plumeline.api.departure import while_connected
from plumeline.api.memory import FrameMemory
from plumeline.api.metrics import Labels
from plumeline.api.queries import Version, VideoQuery
from plumeline.api.service import FILE_BODIES, Service, add_model_routes, service_of
from plumeline.api.spool import Upload
from plumeline.core.errors import Abandoned, InvalidRequest
from plumeline.core.tasks import in_time, to_the_end
from plumeline.schema.prediction import ModelId
from plumeline.schema.video_lines import ErrorLine, FrameLine, Summary, VideoLine, model_of
from plumeline.serving.pool import Lease
from plumeline.video.reader import Video

_NDJSON = "application/x-ndjson"
_STALL_SECONDS = 60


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
    first: VideoLine, rest: AsyncIterator[VideoLine], service: Service, labels: dict[str, Labels]
) -> AsyncIterator[str]:
    """`labels` are by the version that a line names."""
    line: VideoLine | None = first
    for own in labels.values():
        own.status = Abandoned.status  # until its last line is reached
    while line:
        own = labels[str(model_of(line))]
        if isinstance(line, FrameLine):
            service.metrics.looked(own, line.smoke, line.cannot_see)
        else:
            own.status = line.error().status if isinstance(line, ErrorLine) else 200
        yield line.model_dump_json(exclude_none=True) + "\n"
        line = await anext(rest, None)


async def _lease_all(service: Service, versions: Sequence[Version], held: AsyncExitStack) -> list[Lease]:
    for model, _ in versions:
        await service.node.find(model)
    extras = [(model, ref) for model, ref in versions if ref and not service.node.is_live(model, ref)]
    if len(extras) > service.max_loaded:
        raise InvalidRequest(
            f"This node holds {service.max_loaded} versions beside the champions. "
            "Name fewer, or raise PLUMELINE_MAX_LOADED."
        )
    leases: list[Lease] = []
    for model, ref in versions:
        lease = held.enter_context(await service.node.lease(model, ref))
        if any(lease.slot is earlier.slot for earlier in leases):
            raise InvalidRequest(f"{model} version {lease.slot.key.version} is named twice. Name it once.")
        leases.append(lease)
    return leases


async def _start(
    service: Service, upload: Upload, query: VideoQuery, leases: Sequence[Lease], held: AsyncExitStack
) -> AsyncIterator[VideoLine]:
    """What the analysis needs goes into `held`."""
    memory = await held.enter_async_context(aclosing(FrameMemory(service.memory, upload.size)))
    video = held.enter_context(await to_the_end(asyncio.to_thread(Video, upload.file.file, query.interval)))
    decoder = ThreadPoolExecutor(1)
    held.push_async_callback(asyncio.to_thread, decoder.shutdown)  # before the file closes under it
    held.callback(video.interrupt)
    viewers = [Viewer(lease, service.node.shadow_of(lease.slot.key.model), query) for lease in leases]
    return await held.enter_async_context(aclosing(ClipRun(video, query, viewers, decoder, memory).lines()))


async def analyse(request: Request, query: Annotated[VideoQuery, Query()]) -> Response:
    """Look for smoke in a video. One JSON line for each sampled frame; the last is a summary or an error."""
    service, model = service_of(request), request.path_params["model"]
    named = model, request.path_params.get("ref")
    await service.node.find(model)
    async with AsyncExitStack() as held:
        first = held.enter_context(service.metrics.request("videos", model))
        service.video_places.refuse_if_full()
        async with AsyncExitStack() as briefly:
            # A wrong version is refused before a long upload, which then holds none.
            await _lease_all(service, [named, *query.others], briefly)
        upload = await held.enter_async_context(service.video_spool.receive(request, VIDEO))
        query = VideoQuery.of([*request.query_params.multi_items(), *upload.fields])
        async with while_connected(request):
            leases = await _lease_all(service, [named, *query.others], held)
            others = [held.enter_context(service.metrics.request("videos", name)) for name, _ in query.others]
            labels = {}
            for lease, own in zip(leases, [first, *others], strict=True):
                own.version = str(lease.slot.key.version)
                labels[str(ModelId(name=own.model, version=lease.slot.key.version))] = own
            await held.enter_async_context(service.video_places.claim())
            lines = await _start(service, upload, query, leases, held)
            text = _as_text(await anext(lines), lines, service, labels)
        return _Lines(text, held.pop_all(), {"X-Model-Name": model, "X-Model-Version": first.version})


router = APIRouter(tags=["Videos"])
_LINE = {
    "oneOf": [{"$ref": f"#/components/schemas/{kind.__name__}"} for kind in (FrameLine, Summary, ErrorLine)]
}
add_model_routes(
    router, "/videos", analyse, FILE_BODIES, {"model": VideoLine, "content": {_NDJSON: {"schema": _LINE}}}
)
