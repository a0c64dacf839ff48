"""What a cameras file may say. No message here quotes a value, which could be a password."""

import hashlib
import re
from pathlib import Path
from typing import Annotated, Any, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)
from standardwebhooks import Webhook

from plumeline.cameras.config import urls
from plumeline.schema.cameras import EventType
from plumeline.schema.options import parse_tile, parse_zone
from plumeline.schema.prediction import Box

DEMO_SOURCES = ("demo:clear", "demo:fire", "demo:night")
_SCHEMES = ("rtsp", "rtsps", "http", "https")
_SECONDS_IN = {"": 1, "s": 1, "m": 60, "h": 3600}
_DURATION = re.compile(r"(\d*\.?\d+) ?(s|secs?|seconds?|m|mins?|minutes?|h|hours?|)")
_FOR_PEOPLE: frozenset[EventType] = frozenset({"alarm.opened", "camera.offline", "camera.ok"})
"""Without `camera.blind`, which comes every evening."""


def _seconds(value: Any) -> float:
    if not (match := _DURATION.fullmatch(str(value).lower())):
        raise ValueError("write seconds as a number such as 10 or 0.5, or with a unit, such as 5 min")
    return float(match[1]) * _SECONDS_IN[match[2][:1]]


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | dict) else value


def _zones(value: Any) -> Any:
    """One zone may stand without the list around it."""
    is_one = isinstance(value, list) and value and all(isinstance(v, str) and "," not in v for v in value)
    return [value] if is_one else _listed(value)


def _name(name: str) -> str:
    if not re.fullmatch(r"\w([\w .-]{0,58}[\w.-])?", name):
        raise ValueError("a name has up to 60 letters, digits, spaces, dots, dashes and underscores")
    return name


Seconds = Annotated[float, BeforeValidator(_seconds)]
Name = Annotated[str, AfterValidator(_name)]
Zones = Annotated[list[Annotated[Box, BeforeValidator(parse_zone)]], BeforeValidator(_zones)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True)


class Camera(_Section):
    source: str = Field(repr=False)
    every: Seconds = Field(default=10, ge=0.1, le=86400)
    model: Name = "dcnfyolo"
    ref: Name | None = None
    confidence: float | None = Field(default=None, gt=0, lt=1)
    tile: Annotated[int | None, BeforeValidator(parse_tile)] = None
    ignore: Zones = Field(default=[], max_length=64)
    hold: Seconds = Field(default=1800, le=86400)
    verify_tls: bool = True

    @model_validator(mode="before")
    @classmethod
    def _source_alone(cls, value: Any) -> Any:
        return {"source": value} if isinstance(value, str) else value

    @field_validator("source")
    @classmethod
    def _located(cls, source: str, info: ValidationInfo) -> str:
        """A path is relative to the file."""
        scheme, is_url, _ = source.partition("://")
        if source in DEMO_SOURCES:
            return source
        if is_url and scheme.lower() in _SCHEMES:
            return urls.tidy(source)
        if is_url or re.search(r":.*@|^[^/]+:(/|\d+/)|[?&].*=", source):
            raise ValueError("a URL must start with rtsp://, rtsps://, http:// or https://")
        return str((info.context or Path.cwd()) / Path(source).expanduser())

    @property
    def is_url(self) -> bool:
        return "://" in self.source

    @property
    def shown_source(self) -> str:
        return urls.origin(self.source) if self.is_url else self.source


class Destination(_Section):
    webhook: str | None = Field(default=None, repr=False)
    secret: str | None = Field(default=None, repr=False)
    apprise: str | None = Field(default=None, repr=False)
    events: Annotated[frozenset[EventType], BeforeValidator(_listed)] | None = None

    @field_validator("webhook")
    @classmethod
    def _is_http(cls, url: str) -> str:
        if not url.lower().startswith(("http://", "https://")):
            raise ValueError("a webhook must start with https:// or http://")
        return urls.tidy(url)

    @field_validator("secret")
    @classmethod
    def _can_sign(cls, secret: str) -> str:
        try:
            Webhook(secret)
        except Exception:  # the library's errors have no common class
            raise ValueError("a secret is base64. Make one with: openssl rand -base64 32") from None
        return secret

    @field_validator("apprise")
    @classmethod
    def _is_known(cls, url: str) -> str:
        from apprise import Apprise  # slow, and only some files need it

        if not Apprise.instantiate(url):
            raise ValueError("Apprise cannot use this URL. See its documentation for the service's form")
        return url

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if bool(self.webhook) == bool(self.apprise):
            raise ValueError("give either webhook or apprise, and start each destination with a dash")
        if self.secret and self.apprise:
            raise ValueError("only a webhook takes a secret. Remove it")
        return self

    @property
    def url(self) -> str:
        return self.webhook or self.apprise or ""

    @property
    def key(self) -> str:
        """Its name in the outbox. Waiting messages outlast a change of its password or its secret."""
        return hashlib.sha256(urls.without_password(self.url).encode()).hexdigest()[:16]

    @property
    def label(self) -> str:
        """An Apprise URL may have a token in place of a host."""
        return urls.origin(self.url) if self.webhook else f"{self.url.partition(':')[0]}://"

    @property
    def wanted(self) -> frozenset[EventType]:
        if self.events is not None:
            return self.events
        return frozenset(get_args(EventType)) if self.webhook else _FOR_PEOPLE


class Keep(_Section):
    days: float = Field(default=30, gt=0)
    gigabytes: float = Field(default=5, gt=0)


class Config(_Section):
    cameras: dict[Name, Camera]
    notify: Annotated[list[Destination], BeforeValidator(_listed)] = []
    keep: Keep = Keep()

    @field_validator("notify")
    @classmethod
    def _are_distinct(cls, destinations: list[Destination]) -> list[Destination]:
        if len({destination.key for destination in destinations}) < len(destinations):
            raise ValueError("one URL is listed twice. List it once, with all its events")
        return destinations
