"""What the routes share."""

import asyncio
from typing import Any

from fastapi import APIRouter, Request

from plumeline.api.admission import Budget
from plumeline.api.bodies import IMAGE, JSON_IMAGE, VIDEO
from plumeline.api.errors import ErrorBody
from plumeline.api.memory import Memory
from plumeline.api.metrics import Metrics
from plumeline.api.spool import Spool
from plumeline.core.settings import Settings
from plumeline.models.catalog import MODELS
from plumeline.serving.node import Node

_FILE = {"type": "string", "format": "binary"}
_FORM = {"type": "object", "properties": {"data": _FILE}, "required": ["data"]}
FILE_BODIES = {"application/octet-stream": {"schema": _FILE}, "multipart/form-data": {"schema": _FORM}}
ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": ErrorBody, "description": "The request is at fault, or the node is overloaded (429)"},
    "5XX": {"model": ErrorBody, "description": "Nothing was looked at"},
}
MODEL_IN_PATH = {
    "name": "model",
    "in": "path",
    "required": True,
    "schema": {"type": "string", "anyOf": [{"enum": list(MODELS)}, {"pattern": "^[a-z][a-z0-9_-]*$"}]},
    "description": f"{', '.join(MODELS)} or an imported model",
}
REF_IN_PATH = {
    "name": "ref",
    "in": "path",
    "required": True,
    "schema": {"type": "string"},
    "description": "A version number or an alias",
}
_IMAGES_IN_MEMORY = 64 * 2**20


def _places(count: int, what: str) -> Budget:
    return Budget(count, f"This node is already working on {count} {what}.")


class Service:
    def __init__(self, settings: Settings, node: Node) -> None:
        self.node = node
        self.max_loaded = settings.max_loaded
        self.metrics = Metrics(node)
        self.memory = Memory(settings.request_memory)
        self.image_places = _places(settings.max_requests, "images")
        self.video_places = _places(settings.max_videos, "videos")
        self.image_spool = Spool(settings.max_requests * JSON_IMAGE.body_bytes, _IMAGES_IN_MEMORY)
        self.strangers_spool = Spool(4 * IMAGE.body_bytes, _IMAGES_IN_MEMORY // 4)
        """For forms whose key is inside them, so that those with a wrong one take no room from others."""
        self.shadow_spool = Spool(IMAGE.body_bytes, _IMAGES_IN_MEMORY // 4)
        self.video_spool = Spool(settings.max_videos * VIDEO.body_bytes, in_memory=0)
        self.drawing = asyncio.Semaphore(2)
        """So that overlays leave cores to the workers."""


def service_of(request: Request) -> Service:
    return request.app.state.service


def add_model_routes(
    router: APIRouter, prefix: str, endpoint: Any, bodies: dict[str, Any], success: dict[str, Any]
) -> None:
    """POST and PUT, with and without a version."""
    for path, parameters in (("/{model}", [MODEL_IN_PATH]), ("/{model}/{ref}", [MODEL_IN_PATH, REF_IN_PATH])):
        for method in ("POST", "PUT"):
            extra = {"parameters": parameters, "requestBody": {"required": True, "content": bodies}}
            responses = {200: success} | ERRORS
            router.add_api_route(
                prefix + path, endpoint, methods=[method], responses=responses, openapi_extra=extra
            )
