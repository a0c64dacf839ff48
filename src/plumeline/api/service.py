"""What the routes share."""

import asyncio
from dataclasses import dataclass, field
from typing import Any

from fastapi import APIRouter, Request

from plumeline.api.admission import Admission
from plumeline.api.errors import ErrorBody
from plumeline.api.metrics import Metrics
from plumeline.models.catalog import MODELS
from plumeline.serving.node import Node

_FILE = {"type": "string", "format": "binary"}
_FORM = {"type": "object", "properties": {"data": _FILE}, "required": ["data"]}
FILE_BODIES = {"application/octet-stream": {"schema": _FILE}, "multipart/form-data": {"schema": _FORM}}
ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": ErrorBody, "description": "The request is at fault, or the node is overloaded (429)"},
    "5XX": {"model": ErrorBody, "description": "Nothing was looked at"},
}


@dataclass
class Service:
    node: Node
    images: Admission
    videos: Admission
    metrics: Metrics = field(default_factory=Metrics)
    drawing: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(2))
    """A full-size overlay takes hundreds of megabytes."""


def service_of(request: Request) -> Service:
    return request.app.state.service


def add_model_routes(
    router: APIRouter, prefix: str, endpoint: Any, bodies: dict[str, Any], success: dict[str, Any]
) -> None:
    """POST and PUT, with and without a version."""
    model = {
        "name": "model",
        "in": "path",
        "required": True,
        "schema": {"type": "string", "enum": list(MODELS)},
    }
    ref = {
        "name": "ref",
        "in": "path",
        "required": True,
        "schema": {"type": "string"},
        "description": "A version number or an alias",
    }
    for path, parameters in (("/{model}", [model]), ("/{model}/{ref}", [model, ref])):
        for method in ("POST", "PUT"):
            extra = {"parameters": parameters, "requestBody": {"required": True, "content": bodies}}
            responses = {200: success} | ERRORS
            router.add_api_route(
                prefix + path, endpoint, methods=[method], responses=responses, openapi_extra=extra
            )
