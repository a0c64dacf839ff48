"""The frames of an animated GIF, PNG or WebP, and the pages of a TIFF or HEIC."""

from collections.abc import Generator, Iterator
from contextlib import suppress

import av
from PIL import Image

from plumeline.core.errors import BrokenMedia
from plumeline.media import images
from plumeline.video.sources import Damage, Decoded, Timing, Wanted, check_frame_size

_PAGE_SECONDS = 1.0
_UNTIMED_FRAME_SECONDS = 0.1  # as browsers show them


class Animation:
    duration = 0.0

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._format = images.open_image(data).format
        self._paged = self._format in ("TIFF", "HEIF")
        self.notes: list[str] = []
        self.assumed_pace = "one page a second" if self._paged else None

    def _pages(self) -> Iterator[tuple[Image.Image, Timing]]:
        image = images.open_image(self._data)
        stamp = 0.0
        with images.damage_reported():
            for number in images.pages(image):
                if not number and image.info.get("default_image"):
                    continue  # what viewers without APNG show
                check_frame_size(*image.size)
                step = _PAGE_SECONDS
                if not self._paged:
                    image.load()  # WebP tells a frame's duration only then
                    if not (step := image.info.get("duration", 0) / 1000):
                        step = _UNTIMED_FRAME_SECONDS
                        self.assumed_pace = self.assumed_pace if number else f"{1 / step:g} frames a second"
                yield image, Timing(stamp, step)
                stamp += step

    def timings(self) -> Generator[Timing, None, None]:
        with suppress(BrokenMedia):
            yield from (timing for _, timing in self._pages())

    def frames(self, wanted: Wanted) -> Generator[Decoded | Damage, None, None]:
        """All of them, since each may be drawn over the last."""
        if images.has_lost_data(self._data):
            yield Damage()
        try:
            for image, timing in self._pages():
                try:
                    pixels = images.decode_page(image, self._data).pixels
                except BrokenMedia:
                    yield Damage()
                else:
                    yield Decoded(av.VideoFrame.from_ndarray(pixels, "rgb24"), timing)
        except BrokenMedia:
            raise EOFError from None
        if self._format == "GIF" and images.lacks_trailer(self._data):
            raise EOFError

    def close(self) -> None:
        """It holds nothing but memory."""
