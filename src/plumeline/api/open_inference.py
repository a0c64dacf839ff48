"""The Open Inference Protocol (KServe v2) over HTTP."""

import asyncio
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from plumeline import __version__
from plumeline.api import tensors
from plumeline.api.bodies import JSON_IMAGE
from plumeline.api.jobs import admitted
from plumeline.api.queries import ImageQuery
from plumeline.api.service import ERRORS, MODEL_IN_PATH, REF_IN_PATH, service_of
from plumeline.core.errors import PlumelineError, UnsupportedMedia
from plumeline.core.tasks import to_the_end
from plumeline.schema.status import ModelStatus

router = APIRouter(prefix="/v2", tags=["Open Inference Protocol"], responses=ERRORS)
_QUICK_TO_PARSE = 2**20


class ModelMetadata(BaseModel):
    name: str
    versions: list[str]
    platform: str = "plumeline"
    inputs: list[tensors.TensorMetadata] = tensors.INPUTS
    outputs: list[tensors.TensorMetadata] = tensors.OUTPUTS


def _readiness(problem: str | None, **facts: str) -> Response:
    """The protocol says no with a 4xx."""
    if problem:
        return JSONResponse(
            facts | {"ready": False, "error": problem, "code": "unavailable", "message": problem}, 400
        )
    return JSONResponse(facts | {"ready": True})


@router.get("")
async def server_metadata() -> dict[str, Any]:
    return {"name": "plumeline", "version": __version__, "extensions": ["binary_tensor_data"]}


@router.get("/health/live")
async def server_live() -> dict[str, bool]:
    return {"live": True}


@router.get("/health/ready")
async def server_ready(request: Request) -> Response:
    """As `/ping`."""
    return _readiness((await service_of(request).node.status()).problem)


async def _status_of(request: Request) -> ModelStatus:
    node, model = service_of(request).node, request.path_params["model"]
    await node.find(model)
    return next(status for status in (await node.status()).models if status.name == model)


async def _loaded_version(request: Request) -> int:
    """Only loading it shows that a version exists and works."""
    path = request.path_params
    with await service_of(request).node.lease(path["model"], path["ref"]) as lease:
        return lease.slot.key.version


async def model_metadata(request: Request) -> ModelMetadata:
    """`versions` are the one that is named, or else those that are loaded or have an alias."""
    status = await _status_of(request)
    versions = {*status.aliases.values(), *(loaded.version for loaded in status.loaded)}
    if "ref" in request.path_params:
        versions = {await _loaded_version(request)}
    return ModelMetadata(name=status.name, versions=[str(version) for version in sorted(versions)])


async def model_ready(request: Request) -> Response:
    """Asking for a version loads it."""
    status = await _status_of(request)
    if "ref" not in request.path_params:
        return _readiness(
            None if status.ready else "It has no live version. /models says why.", name=status.name
        )
    try:
        await _loaded_version(request)
    except PlumelineError as error:
        return _readiness(str(error), name=status.name)
    return _readiness(None, name=status.name)


async def infer(request: Request) -> Response:
    """Look for smoke in one image. The request's `parameters` are those of `/predictions`."""
    if request.headers.get("content-encoding", "identity") != "identity":
        raise UnsupportedMedia("Send the request without compression. An image file has its own.")
    model, ref = request.path_params["model"], request.path_params.get("ref")
    json_length = request.headers.get(tensors.JSON_LENGTH)
    async with admitted(request, "open_inference", model, ref, JSON_IMAGE) as job:
        if len(job.body) < _QUICK_TO_PARSE:
            asked = tensors.Inference.parse(job.body, json_length)
        else:
            asked = await to_the_end(asyncio.to_thread(tensors.Inference.parse, job.body, json_length))
        query = ImageQuery.for_json(request, asked.options)
        body, headers = asked.response(await job.reply(asked.image, query))
        return Response(body, headers={**job.headers, **headers})


_EXAMPLE = {
    "inputs": [{"name": "image", "datatype": "BYTES", "shape": [1], "data": ["<the file in base64>"]}]
}
_BODY = {
    "required": True,
    "content": {"application/json": {"schema": {"type": "object"}, "example": _EXAMPLE}},
}
for _path, _parameters in (
    ("/models/{model}", [MODEL_IN_PATH]),
    ("/models/{model}/versions/{ref}", [MODEL_IN_PATH, REF_IN_PATH]),
):
    _extra = {"parameters": _parameters}
    router.get(_path, openapi_extra=_extra)(model_metadata)
    router.get(f"{_path}/ready", openapi_extra=_extra)(model_ready)
    router.post(
        f"{_path}/infer",
        responses={200: {"content": {"application/octet-stream": {}}}},
        openapi_extra=_extra | {"requestBody": _BODY},
    )(infer)
