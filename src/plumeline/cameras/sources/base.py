"""What every kind of source does."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

from plumeline.cameras.frame import Frame
from plumeline.core.errors import Unavailable

TIMEOUT_SECONDS = 10


class SourceError(Unavailable):
    """Its message holds nothing of the source's URL."""


@dataclass
class Cursor:
    """How far a folder has been looked at."""

    folder: str
    until: int
    """Every file that arrived up to this time, in nanoseconds, is done."""
    also: list[str] = field(default_factory=list)
    """Later ones that are done too, each as `ascii` writes its name, which may not be UTF-8."""


class Source(ABC):
    sets_pace = False
    """Whether `next` waits for the next picture, and should be called again at once."""
    cursor: Cursor | None = None

    @abstractmethod
    async def next(self) -> Frame | None:
        """The newest picture, or None if nothing is new. After a PlumelineError it may be called again."""

    def done(self, frame: Frame) -> None:  # noqa: B027
        """The frame has been looked at, and is not wanted again."""

    async def aclose(self) -> None:  # noqa: B027
        """Let go of the camera."""
