"""The query parameters, checked before any body is read."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator

from plumeline.core.prediction import Format, parse_zone

DEFAULT_TILE = 1024


def _tile_switch(value: Any) -> Any:
    return {"true": DEFAULT_TILE, "false": None, "0": None}.get(str(value).lower(), value)


class _Query(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)  # a misspelt name must not pass unnoticed

    confidence: float | None = Field(
        default=None, ge=0, le=1, description="The version's own threshold by default"
    )
    tile: Annotated[Annotated[int, Field(ge=96, le=65536)] | None, BeforeValidator(_tile_switch)] = Field(
        default=None,
        description=f"Also look at overlapping tiles of this many pixels; `true` means {DEFAULT_TILE}",
    )


class ImageQuery(_Query):
    format: Format = Field(default="json", description="`overlay` is a JPEG, and `mask` a 0/255 PNG")


class VideoQuery(_Query):
    fps: float = Field(default=2, ge=0.001, le=120, description="Frames to look at in each second")
    ignore: list[str] = Field(
        default=[], max_length=64, description="Zones that raise no alarm, each left,top,right,bottom"
    )

    @field_validator("ignore")
    @classmethod
    def _are_zones(cls, zones: list[str]) -> list[str]:
        for zone in zones:
            parse_zone(zone)
        return zones
