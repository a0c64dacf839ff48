"""What the readers of recordings and of animations give to `Video`."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from fractions import Fraction
from typing import Protocol

import av

from plumeline.core.errors import TooLarge
from plumeline.core.limits import MAX_FRAME_PIXELS


@dataclass(frozen=True)
class Timing:
    stamp: float | None
    """In seconds, by the file's own clock."""
    step: float
    """The seconds for each frame that the file declares, or a guess."""


@dataclass(frozen=True)
class Decoded:
    picture: av.VideoFrame
    timing: Timing
    pixel_aspect: Fraction = Fraction(1)


@dataclass(frozen=True)
class Skipped:
    """Stands for a frame that was not wanted, and so not decoded."""

    timing: Timing


Wanted = Callable[[Timing], bool]
"""Is asked of each frame from the first, in the order shown, and ahead of its decoding."""


class Damage:
    """Stands among the frames where some could not be read."""


class Source(Protocol):
    duration: float
    """As the file declares it; 0 if it does not."""
    notes: list[str]
    """What a user should know of how it is read."""
    assumed_pace: str | None
    """In words, for a file without a clock."""

    def timings(self) -> Generator[Timing, None, None]:
        """Of each frame, with as little decoding as possible."""
        ...

    def frames(self, wanted: Wanted) -> Generator[Decoded | Skipped | Damage, None, None]:
        """In the order shown. Raises EOFError if the file holds less than it declares."""
        ...

    def close(self) -> None: ...


def check_frame_size(width: int, height: int) -> None:
    if width * height > MAX_FRAME_PIXELS:
        raise TooLarge(
            f"The frames have {width}×{height} pixels and the limit is 8192×4320. Scale the video down."
        )
