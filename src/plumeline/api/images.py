"""`/predictions`: one image in, one reply out."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from plumeline.api.bodies import image_in, image_limit
from plumeline.api.jobs import admitted
from plumeline.api.queries import ImageQuery
from plumeline.api.service import FILE_BODIES, add_model_routes, service_of
from plumeline.core.tasks import to_the_end
from plumeline.media import images, overlay
from plumeline.schema.prediction import Format, Reply

_MEDIA_TYPES = {"json": "application/json", "overlay": "image/jpeg", "mask": "image/png"}
_JPEG_MAX_SIDE = 65500


def _draw(image: bytes, reply: Reply, form: Format) -> bytes:
    if form == "mask":
        return images.encode(overlay.smoke_mask(reply) * 255, ".png")
    return images.encode(
        overlay.annotate(images.shrink(images.decode(image).pixels, _JPEG_MAX_SIDE), reply), ".jpg"
    )


async def predict(request: Request, query: Annotated[ImageQuery, Query()]) -> Response:
    """Look for smoke in one image. Coordinates are pixels of the upright original."""
    model, ref = request.path_params["model"], request.path_params.get("ref")
    async with admitted(request, "predictions", model, ref, image_limit(request.headers)) as job:
        image, fields = await image_in(job.body)
        if given := [*request.query_params.multi_items(), *job.fields, *fields]:
            query = ImageQuery.of(given)
        if query.format == "json":
            body, verdict = await job.reply_json(image, query), {}
        else:
            reply = await job.reply(image, query)
            verdict = {"X-Smoke": str(reply.smoke).lower(), "X-Smoke-Score": str(reply.score)}
            async with service_of(request).drawing:
                body = await to_the_end(asyncio.to_thread(_draw, image, reply, query.format))
        return Response(body, headers=job.headers | verdict, media_type=_MEDIA_TYPES[query.format])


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
