"""A request's options. Those in the query are checked before any body is read."""

from collections.abc import Iterable
from typing import Annotated, Any, Self

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, WithJsonSchema

from plumeline.core.errors import InvalidRequest
from plumeline.core.limits import MAX_VIDEO_VERSIONS
from plumeline.schema.options import DEFAULT_TILE, parse_tile, parse_zone
from plumeline.schema.prediction import Box, Format

Fields = Iterable[tuple[str, Any]]
"""Names and values from a query, a form or a JSON body."""
Version = tuple[str, str | None]
"""A model, and a number or an alias. None is the live champion."""

_TEXT = WithJsonSchema({"type": "string"})


def _zones_in(value: Any) -> list[Any]:
    """JSON gives one zone or a list of them, each as text or as four numbers."""
    several = isinstance(value, list) and all(isinstance(zone, str | list) for zone in value)
    return value if several else [value]


class _Looking(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)  # a misspelt name must not pass unnoticed

    confidence: float | None = Field(
        default=None, ge=0, le=1, description="The version's own threshold by default"
    )
    tile: Annotated[int | None, BeforeValidator(parse_tile), _TEXT] | None = Field(
        default=None,
        description="`auto`, the default, looks closer at a large frame, and `false` is one pass. "
        f"A number adds overlapping tiles of that many pixels; `true` means {DEFAULT_TILE}",
    )


class _Query(_Looking):
    ignore: list[Annotated[Box, BeforeValidator(parse_zone), _TEXT]] = Field(
        default=[],
        max_length=64,
        description="Zones in which smoke does not count, each left,top,right,bottom",
    )

    @classmethod
    def of(cls, fields: Fields) -> Self:
        """Lists add up. Any other option that comes twice must have one value, or one would be dropped."""
        values: dict[str, Any] = {"ignore": []}
        for name, value in fields:
            if value is None and name in cls.model_fields:
                continue
            if name == "ignore":
                values[name] += _zones_in(value)
            elif name == "also":
                values.setdefault(name, []).append(value)
            elif str(values.setdefault(name, value)).lower() != str(value).lower():
                raise InvalidRequest(f"{name[:60]} is given twice, with different values. Give it once.")
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise RequestValidationError(
                [e | {"loc": ("query", *e["loc"])} for e in error.errors()]
            ) from None


class ImageQuery(_Query):
    format: Format = Field(default="json", description="`overlay` is a JPEG, and `mask` a 0/255 PNG")
    shadow: bool = Field(default=True, description="`false` keeps this picture from the model's shadow")

    @classmethod
    def for_json(cls, request: Request, fields: Fields) -> Self:
        """The URL's options and these, for a protocol that has no place for a picture in its reply."""
        query = cls.of([*request.query_params.multi_items(), *fields])
        if query.format != "json":
            raise InvalidRequest(f"format={query.format} is a picture, which only /predictions gives.")
        return query


class ShadowQuery(_Looking):
    champion_smoke: bool = Field(description="Whether the champion's score reached its own threshold")
    champion_seconds: float = Field(ge=0, description="The `time` in the champion's reply")
    dropped: int = Field(
        default=0, ge=0, le=10**6, description="Pictures that the sender has dropped since its last request"
    )


class VideoQuery(_Query):
    fps: float | None = Field(
        default=None,
        ge=0.001,
        le=120,
        description="Frames to look at in each second. 2 by default, and more in a clip of under 15 s",
    )
    interval: float | None = Field(
        default=None,
        ge=0.001,
        le=86400,
        description="The real seconds between frames, for a time-lapse or a stream without a clock",
    )
    also: list[Annotated[str, Field(pattern="^[^/]+(/[^/]+)?$")]] = Field(
        default=[],
        max_length=MAX_VIDEO_VERSIONS - 1,
        description="Further versions to look at the same frames, each `model` or `model/ref`",
    )

    @property
    def others(self) -> list[Version]:
        return [(model, ref or None) for model, _, ref in (name.partition("/") for name in self.also)]
