"""DeepStack's protocol, which Frigate, Blue Iris and Home Assistant speak."""

import time
from contextlib import AsyncExitStack
from typing import Self

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from plumeline.api.bodies import IMAGE
from plumeline.api.guard import owes_key, settle_key
from plumeline.api.jobs import admitted
from plumeline.api.queries import Fields, ImageQuery
from plumeline.api.service import ERRORS, MODEL_IN_PATH, service_of
from plumeline.core.errors import InvalidRequest
from plumeline.schema.prediction import Prediction, with_odds

_MOST_ROWS = 20
"""Frigate's detector fails on more."""
_LONGEST_FIELD = 4096


class Detection(BaseModel):
    label: str
    confidence: float
    x_min: int
    y_min: int
    x_max: int
    y_max: int

    @classmethod
    def of(cls, found: Prediction, odds: float) -> Self:
        left, top, right, bottom = map(round, found.xyxy)
        confidence = round(with_odds(found.confidence, odds), 6)
        return cls(
            label=found.class_name, confidence=confidence, x_min=left, y_min=top, x_max=right, y_max=bottom
        )


class Detections(BaseModel):
    success: bool = True
    predictions: list[Detection]
    duration: int


class ModelList(BaseModel):
    success: bool = True
    models: list[str]


def _min_confidence(fields: Fields) -> float | None:
    """Camera software sends fields of its own too, which are passed over."""
    if not (text := dict(fields).get("min_confidence", "").strip()):
        return None
    try:
        if 0 <= (value := float(text)) <= 1:
            return value
    except ValueError:
        pass
    raise InvalidRequest(f"min_confidence={text[:60]!r}: give a number from 0 to 1, such as 0.5.")


async def detect(request: Request) -> Response:
    """Look for smoke in the form's `image`. On the scale of these confidences, the threshold is 0.5."""
    service, started, upload = service_of(request), time.perf_counter(), None
    model = request.path_params.get("model") or service.node.models[0]
    async with AsyncExitStack() as held:
        if owes_key(request):
            upload = await held.enter_async_context(service.strangers_spool.receive(request, IMAGE))
            settle_key(request, dict(upload.fields).get("api_key"))
        job = await held.enter_async_context(admitted(request, "deepstack", model, None, IMAGE, upload))
        # Frigate drops all under 0.4, and an imported or early version's threshold may lie lower.
        odds = max(1 - job.threshold, 1e-9) / job.threshold
        least = _min_confidence(job.fields)
        confidence = None if least is None else with_odds(least, 1 / odds)
        reply = await job.reply(job.body, ImageQuery.for_json(request, [("confidence", confidence)]))
        # Clients ask for weak rows and then drop them, and this protocol has no place for `blind`.
        reply.at(max(reply.threshold, job.threshold)).answered()
        found = Detections(
            predictions=[Detection.of(prediction, odds) for prediction in reply.predictions[:_MOST_ROWS]],
            duration=round(1000 * (time.perf_counter() - started)),
        )
        return Response(found.model_dump_json(), headers=job.headers, media_type="application/json")


async def list_models(request: Request) -> ModelList:
    """The names that `/v1/vision/custom/{model}` takes."""
    if owes_key(request):
        async with request.form(max_files=0, max_fields=16, max_part_size=_LONGEST_FIELD) as form:
            settle_key(request, form.get("api_key"))
    return ModelList(models=service_of(request).node.models)


router = APIRouter(prefix="/v1/vision", tags=["Camera software"], responses=ERRORS)
_FORM = {
    "type": "object",
    "properties": {
        "image": {"type": "string", "format": "binary"},
        "min_confidence": {"type": "number", "minimum": 0, "maximum": 1},
        "api_key": {"type": "string"},
    },
    "required": ["image"],
}
_BODY = {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FORM}}}}
router.get("/custom/list")(list_models)
router.post("/custom/list")(list_models)
router.post("/detection", response_model=Detections, openapi_extra=_BODY)(detect)
router.post(
    "/custom/{model}", response_model=Detections, openapi_extra=_BODY | {"parameters": [MODEL_IN_PATH]}
)(detect)
