"""`/shadow`: the shadow's answer to a picture that the champion has judged, which the watcher needs."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from plumeline.api import memory
from plumeline.api.bodies import IMAGE
from plumeline.api.queries import ShadowQuery
from plumeline.api.service import ERRORS, FILE_BODIES, MODEL_IN_PATH, service_of
from plumeline.core.errors import BrokenMedia
from plumeline.media import images
from plumeline.schema.prediction import Reply
from plumeline.schema.shadow import Judgement
from plumeline.serving.wire import Options

router = APIRouter(tags=["Cameras"], responses=ERRORS)
_EXTRA = {"parameters": [MODEL_IN_PATH], "requestBody": {"required": True, "content": FILE_BODIES}}


@router.post("/shadow/{model}", response_model=Reply, openapi_extra=_EXTRA)
async def ask_shadow(request: Request, query: Annotated[ShadowQuery, Query()]) -> Response:
    """As shadow work: it takes no caller's place, waits for them all, and gets 429 if it is dropped."""
    service, model = service_of(request), request.path_params["model"]
    await service.node.find(model)
    async with service.shadow_spool.receive(request, IMAGE) as upload:
        if not (image := await upload.file.read()):
            raise BrokenMedia(images.EMPTY)
        shadow = service.node.shadow_of(model)
        image_size = shadow.slot.facts.image_size if shadow.slot else None
        needed = await asyncio.to_thread(memory.for_image, image, image_size, query.tile) if image_size else 0
        options = Options(confidence=query.confidence, tile=query.tile)
        champion = Judgement(query.champion_smoke, query.champion_seconds)
        answer = await shadow.ask(image, options, champion, needed, query.dropped)
    return Response(answer.body, headers={"X-Model-Name": model}, media_type="application/json")
