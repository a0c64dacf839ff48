"""Cameras and their alarms, as `/cameras`, `/alarms` and notifications give them."""

from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, Field

from plumeline.schema.prediction import Box, ImageSize, ModelId

State = Literal["starting", "ok", "blind", "offline", "stalled", "unanswered", "unwatched"]
EventType = Literal["alarm.opened", "alarm.closed", "camera.offline", "camera.blind", "camera.ok"]
Verdict = Literal["smoke", "false"]
Review = Literal["smoke", "false", "unreviewed"]
Raisers = Literal["champion", "shadow", "one"]
"""Whose alarms: the cameras' real ones, the shadows', or those that only one of the two raised."""
Moment = Literal["before", "at", "after"]


def utc(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def local_time(time: datetime) -> str:
    """For people, in this machine's time zone, which it names."""
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S %Z}"


class Counts(BaseModel):
    looks: int = 0
    late: int = Field(default=0, description="Looks that took longer than `every`")
    failures: int = Field(default=0, description="Tries that gave no picture, or no answer to it")
    alarms: int = 0


class Look(BaseModel):
    time: datetime
    seconds: float = Field(description="From the picture's arrival to its verdict")
    image: ImageSize
    version: int | None = Field(description="None if nothing could be seen")
    score: float | None


class ShadowStatus(BaseModel):
    version: int
    alarm: bool = Field(description="Whether an alarm of the shadow's is open")
    looks: int
    missed: int = Field(description="Pictures that the champion answered and the shadow did not")


class CameraStatus(BaseModel):
    name: str
    source: str = Field(description="A path, or a URL's scheme and host")
    every: float
    model: str
    ref: str | None
    ignore: list[Box]
    state: State
    reason: str | None = Field(description="Why the state is not `ok`")
    since: datetime
    alarm: bool = Field(description="Whether an alarm is open")
    late: bool = Field(description="Whether the watcher has lately failed to keep up")
    note: str | None = Field(description="A setting that does not suit the picture")
    last_look: Look | None
    counts: Counts
    shadow: ShadowStatus | None = None
    watcher: str | None = None


class CameraPage(BaseModel):
    cameras: list[CameraStatus] = Field(description="By name")
    next: str | None = Field(description="The next page's `after`, if there is one")
    problems: list[str] = Field(description="A refused edit, a failing destination or a full store")


class AlarmRecord(BaseModel):
    id: str
    camera: str
    model: ModelId = Field(description="The version that confirmed it")
    image: ImageSize
    onset: datetime = Field(description="When the smoke was first seen")
    confirmed: datetime
    end: datetime = Field(description="When it was last seen")
    closed: datetime | None = None
    peak: float = Field(description="Its highest confidence")
    threshold: float = Field(description="The camera's, when it was confirmed")
    region: Box = Field(description="Left, top, right and bottom of everywhere that it was seen")
    pictures: list[Moment] = Field(description="Those that `/alarms/{id}/picture` has")
    shadow: bool = Field(default=False, description="Whether a shadow raised it, so that nobody was told")
    beside: int | None = Field(
        default=None, description="The other version, if a champion and a shadow both watched it begin"
    )
    twin: str | None = Field(default=None, description="The other version's alarm on the same smoke")
    verdict: Verdict | None = None
    reviewer: str | None = None
    reviewed: datetime | None = None
    exported: datetime | None = None


class AlarmPage(BaseModel):
    alarms: list[AlarmRecord] = Field(description="Newest first")
    next: str | None = Field(description="The next page's `after`, if there is one")
