"""The front door's application, and its health and status routes."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.types import ASGIApp

from plumeline.api import deepstack, images, open_inference, shadow, videos
from plumeline.api.errors import handle_errors
from plumeline.api.guard import guarded
from plumeline.api.service import ERRORS, Service, service_of
from plumeline.core.errors import Unavailable
from plumeline.core.settings import Settings
from plumeline.schema.status import NodeStatus
from plumeline.serving.node import Node

router = APIRouter(tags=["Status"], responses=ERRORS)


@router.get("/ping")
async def ping(request: Request) -> dict[str, str]:
    """200 if each model has a version that can predict, or else 503 with the reason."""
    if problem := (await service_of(request).node.status()).problem:
        raise Unavailable(problem)
    return {"status": "Healthy"}


@router.get("/live")
async def live() -> dict[str, str]:
    """200 while the process runs."""
    return {"status": "Alive"}


@router.get("/models")
async def models(request: Request) -> NodeStatus:
    """What is served, and why a rollout failed."""
    return await service_of(request).node.status()


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request) -> Response:
    """Prometheus metrics, by model and version."""
    return Response(service_of(request).metrics.text(), media_type=CONTENT_TYPE_LATEST)


def _complete(schema: dict[str, Any]) -> None:
    """What FastAPI cannot see: the guard's keys, and that a video's reply is never plain JSON."""
    schema["components"]["securitySchemes"] = {"apiKey": {"type": "http", "scheme": "bearer"}}
    schema["security"] = [{"apiKey": []}, {}]
    for path, operations in schema["paths"].items():
        for operation in operations.values() if path.startswith("/videos") else ():
            del operation["responses"]["200"]["content"]["application/json"]


def create_app(settings: Settings, node: Node, more: Sequence[APIRouter] = ()) -> ASGIApp:
    """`more` are the routes of the layers above this one."""
    app = FastAPIOffline(  # serves the scripts of /docs itself, where FastAPI would fetch them from a CDN
        title="Plumeline",
        summary="Finds smoke in images and video.",
        version=version("plumeline"),
        redoc_url=None,
        static_url="/docs/assets",
        swagger_ui_parameters={"validatorUrl": None},
    )
    app.state.service = Service(settings, node)
    own = (images.router, videos.router, deepstack.router, open_inference.router, router, shadow.router)
    for part in (*own, *more):
        app.include_router(part)
    handle_errors(app)
    _complete(app.openapi())
    return guarded(app, settings.api_key, settings.allowed_origins)
