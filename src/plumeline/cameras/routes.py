"""`/cameras` and `/alarms`. They only read the store, so any node can answer."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path, Query, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from plumeline.api.service import ERRORS
from plumeline.cameras import drawing
from plumeline.cameras.metrics import metrics_text
from plumeline.cameras.store.alarms import Alarms
from plumeline.cameras.store.cameras import Cameras
from plumeline.cameras.store.database import Database
from plumeline.core.settings import Settings
from plumeline.schema.cameras import AlarmPage, AlarmRecord, CameraPage, Moment, Raisers, Review

_PRINTABLE = r"^[^\x00-\x1f]*$"
_Key = Annotated[str, Path(pattern=_PRINTABLE)]
_JPEG: dict[str, Any] = {"response_class": Response, "responses": {200: {"content": {"image/jpeg": {}}}}}


class PageQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    after: str | None = Field(default=None, pattern=_PRINTABLE, description="The previous page's `next`")
    limit: int = Field(default=100, ge=1, le=1000)


class AlarmQuery(PageQuery):
    camera: str | None = Field(default=None, pattern=_PRINTABLE)
    since: AwareDatetime | None = Field(default=None, description="Such as 2027-01-31T12:00:00Z")
    review: Review | None = None
    by: Raisers = Field(
        default="champion", description="`one` lists those that only the champion or only its shadow raised"
    )


class PictureQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    moment: Moment = "at"
    format: Literal["overlay", "original"] = "overlay"


def _private(jpeg: bytes) -> Response:
    return Response(jpeg, media_type="image/jpeg", headers={"Cache-Control": "private, no-store"})


def camera_routes(settings: Settings) -> APIRouter:
    database = Database(settings)
    router = APIRouter(tags=["Cameras"], responses=ERRORS)

    @router.get("/cameras")
    def cameras(query: Annotated[PageQuery, Query()]) -> CameraPage:
        """Each camera's state."""
        return Cameras(database).page(query.after, query.limit)

    @router.get("/cameras/{name}/picture", **_JPEG)
    def camera_picture(name: _Key) -> Response:
        """A small copy of the latest picture that was looked at."""
        return _private(Cameras(database).preview(name))

    @router.get("/alarms")
    def alarms(query: Annotated[AlarmQuery, Query()]) -> AlarmPage:
        """Stored alarms, newest first."""
        return Alarms(database).page(**dict(query))

    @router.get("/alarms/{id}")
    def alarm(id: _Key) -> AlarmRecord:
        """One alarm."""
        return Alarms(database).get(id)

    @router.get("/alarms/{id}/picture", **_JPEG)
    def alarm_picture(id: _Key, query: Annotated[PictureQuery, Query()]) -> Response:
        """The picture before the smoke, at the alarm's confirmation, or after it."""
        picture = Alarms(database).picture(id, query.moment)
        is_original = query.format == "original"
        return _private(picture.jpeg if is_original else drawing.with_findings(picture.jpeg, picture.reply))

    @router.get("/metrics/cameras", response_class=PlainTextResponse)
    def camera_metrics() -> Response:
        """Prometheus metrics, by camera. Every node gives the same."""
        return Response(metrics_text(Cameras(database).page().cameras), media_type=CONTENT_TYPE_LATEST)

    return router
