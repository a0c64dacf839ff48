"""Options as users write them, read alike by the API, the client and the command line."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from plumeline.core.errors import InvalidRequest
from plumeline.schema.prediction import Box

DEFAULT_TILE = 1024
_TILE_WORDS = {"auto": None, "true": DEFAULT_TILE, "false": 0, "0": 0}
_TILE_SIDES = range(96, 65536 + 1)


def parse_tile(value: bool | int | str) -> int | None:
    """The side of a tile in pixels, 0 for one pass, or None for a closer look at large frames."""
    text = str(value).strip().lower()
    if text in _TILE_WORDS:
        return _TILE_WORDS[text]
    if not (text.isdecimal() and len(text) < 10 and int(text) in _TILE_SIDES):
        raise ValueError(f"a tile is auto, true, false, or from {_TILE_SIDES[0]} to {_TILE_SIDES[-1]} pixels")
    return int(text)


def parse_zone(zone: str | Sequence[float]) -> Box:
    try:
        left, top, right, bottom = map(float, zone.split(",") if isinstance(zone, str) else zone)
    except (ValueError, TypeError, OverflowError):
        raise ValueError("a zone is left,top,right,bottom in pixels") from None
    if not (left < right and top < bottom and math.isfinite(left + top + right + bottom)):
        raise ValueError("a zone needs left < right and top < bottom")
    if right <= 0 or bottom <= 0:
        raise ValueError("a zone that ends left of the picture or above it covers nothing")
    if right <= 1 and bottom <= 1:
        raise ValueError("a zone is in pixels, and not in shares of the picture's width and height")
    return max(left, 0), max(top, 0), min(right, 1e6), min(bottom, 1e6)


def parse_options(given: Mapping[str, Any]) -> tuple[float | None, int | None]:
    """`confidence` and `tile`, for a version that runs with no front door to check them."""
    try:
        confidence = None if given.get("confidence") is None else float(given["confidence"])
        if confidence is not None and not 0 <= confidence <= 1:
            raise ValueError("confidence is from 0 to 1")
        return confidence, parse_tile(given.get("tile", "auto"))
    except ValueError as error:
        raise InvalidRequest(f"An option is not valid: {str(error)[:200]}.") from None
