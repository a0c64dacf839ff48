"""One picture from a camera."""

import hashlib
import time
from dataclasses import dataclass, field
from typing import Self

from plumeline.core.geometry import Pixels, Size
from plumeline.media import images, jpeg
from plumeline.video.thumbnail import Thumbnail, thumbnail_of

_PREVIEW_SIDE = 640


@dataclass(frozen=True)
class Frame:
    data: bytes
    """An image file, as the API gets it."""
    size: Size
    preview: bytes
    thumbnail: Thumbnail = field(compare=False)
    digest: str
    """Of its pixels, so that a frozen picture is known whatever its metadata say."""
    time: float
    """When it arrived, in seconds since 1970."""
    arrived: float
    """When it could first be looked at, by the monotonic clock."""

    @classmethod
    def _of(cls, data: bytes, picture: images.Picture, arrived: float, taken: float | None) -> Self:
        small = images.shrink(picture.pixels, _PREVIEW_SIDE)
        digest = hashlib.sha256(small.tobytes()).hexdigest()[:16]
        taken = taken or time.time() - (time.monotonic() - arrived)
        return cls(
            data, picture.size, images.encode(small, ".jpg"), thumbnail_of(small), digest, taken, arrived
        )

    @classmethod
    def from_file(cls, data: bytes, arrived: float, taken: float | None = None) -> Self:
        """Raises unless it is one whole picture."""
        return cls._of(data, images.decode(data, _PREVIEW_SIDE), arrived, taken)

    @classmethod
    def from_pixels(cls, pixels: Pixels, arrived: float) -> Self:
        picture = images.Picture(pixels, images.size_of(pixels))
        return cls._of(images.encode(pixels, ".jpg"), picture, arrived, None)


def as_jpeg(data: bytes) -> bytes:
    return data if data.startswith(jpeg.START) else images.encode(images.decode(data).pixels, ".jpg")
