"""`/predictions`: one image in, one reply out."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from plumeline.api.queries import ImageQuery
from plumeline.api.service import FILE_BODIES, add_model_routes, service_of
from plumeline.api.uploads import read_image
from plumeline.core.errors import BrokenMedia
from plumeline.core.prediction import Reply
from plumeline.media import images, overlay
from plumeline.serving.wire import Options

_MEDIA_TYPES = {"json": "application/json", "overlay": "image/jpeg", "mask": "image/png"}
_JPEG_MAX_SIDE = 65500


def _draw(image: bytes, body: bytes, form: str) -> bytes:
    reply = Reply.model_validate_json(body)
    if form == "mask":
        return images.encode(overlay.smoke_mask(reply) * 255, ".png")
    return images.encode(
        overlay.annotate(images.shrink(images.decode(image).pixels, _JPEG_MAX_SIDE), reply), ".jpg"
    )


async def predict(request: Request, query: Annotated[ImageQuery, Query()]) -> Response:
    """Look for smoke in one image. Coordinates are pixels of the upright original."""
    service, model = service_of(request), request.path_params["model"]
    service.node.serves(model)
    with service.metrics.request("predictions", model) as labels, service.images.place():
        if not (image := await read_image(request)):
            raise BrokenMedia(images.EMPTY)
        with await service.node.lease(model, request.path_params.get("ref")) as lease:
            labels.version = str(lease.slot.key.version)
            answer = await lease.predict(image, Options(confidence=query.confidence, tile=query.tile))
        service.metrics.looked(labels, answer.outcome.smoke, answer.outcome.cannot_see)
        body = answer.body
        if answer.outcome.cannot_see:
            Reply.model_validate_json(body).answered()
        if query.format != "json":
            async with service.drawing:
                body = await asyncio.to_thread(_draw, image, body, query.format)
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
