"""`/predictions`: one image in, one reply out."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from plumeline.api.queries import ImageQuery
from plumeline.api.service import FILE_BODIES, Service, add_model_routes, service_of
from plumeline.api.uploads import read_image
from plumeline.core.errors import BrokenMedia
from plumeline.media import images, overlay
from plumeline.schema import zones
from plumeline.schema.prediction import Format, Reply
from plumeline.serving.wire import Options

_MEDIA_TYPES = {"json": "application/json", "overlay": "image/jpeg", "mask": "image/png"}
_JPEG_MAX_SIDE = 65500


def _draw(image: bytes, reply: Reply, form: Format) -> bytes:
    if form == "mask":
        return images.encode(overlay.smoke_mask(reply) * 255, ".png")
    return images.encode(
        overlay.annotate(images.shrink(images.decode(image).pixels, _JPEG_MAX_SIDE), reply), ".jpg"
    )


async def _rendered(service: Service, image: bytes, reply: Reply, form: Format) -> bytes:
    if form == "json":
        return reply.to_json().encode()
    async with service.drawing:
        return await asyncio.to_thread(_draw, image, reply, form)


async def predict(request: Request, query: Annotated[ImageQuery, Query()]) -> Response:
    """Look for smoke in one image. Coordinates are pixels of the upright original."""
    service, model = service_of(request), request.path_params["model"]
    service.node.serves(model)
    with service.metrics.request("predictions", model) as labels, service.images.place():
        image, fields = await read_image(request)
        if fields or request.query_params:
            query = ImageQuery.of([*request.query_params.multi_items(), *fields])
        if not image:
            raise BrokenMedia(images.EMPTY)
        with await service.node.lease(model, request.path_params.get("ref")) as lease:
            labels.version = str(lease.slot.key.version)
            answer = await lease.predict(image, Options(confidence=query.confidence, tile=query.tile))
        if query.format == "json" and not query.ignore and not answer.outcome.cannot_see:
            service.metrics.looked(labels, answer.outcome.smoke, cannot_see=False)
            body = answer.body  # as the handler wrote it, which saves parsing it
        else:
            reply = Reply.model_validate_json(answer.body)
            zones.check_inside(query.ignore, (reply.image.width, reply.image.height))
            reply = zones.outside(reply, query.ignore)
            service.metrics.looked(labels, reply.smoke, reply.cannot_see)
            body = await _rendered(service, image, reply.answered(), query.format)
        headers = {"X-Model-Name": model, "X-Model-Version": labels.version}
        return Response(body, headers=headers, media_type=_MEDIA_TYPES[query.format])


router = APIRouter(tags=["Images"])
_BASE64 = {
    "type": "object",
    "properties": {"image": {"type": "string", "format": "byte"}},
    "required": ["image"],
}
add_model_routes(
    router,
    "/predictions",
    predict,
    FILE_BODIES | {"application/json": {"schema": _BASE64}},
    {"model": Reply, "content": {"image/jpeg": {}, "image/png": {}}},
)
