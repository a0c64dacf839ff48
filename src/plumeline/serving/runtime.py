"""What a node needs from whatever runs its models."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from plumeline.serving.store import VersionKey
from plumeline.serving.wire import Options, Outcome

RESTARTING = "The model server is restarting. Try again in a few seconds."


@dataclass(frozen=True)
class Answer:
    body: bytes
    """A reply, as JSON."""
    outcome: Outcome


@dataclass(frozen=True)
class Workers:
    """Of one version."""

    ready: int
    failure: str | None = None
    """Why the last one did not load, until another tries."""


class Runtime(Protocol):
    """Its methods raise Unavailable while it is down."""

    @property
    def up(self) -> bool: ...

    async def start(self) -> None:
        """Start it, or start it again, with nothing loaded."""

    async def close(self) -> None: ...

    async def load(self, key: VersionKey, folder: Path) -> None:
        """Returns once one worker is ready."""

    async def unload(self, key: VersionKey) -> None:
        """Requests that still wait for it raise Unavailable."""

    async def scale(self, key: VersionKey, folder: Path, workers: int) -> None:
        """Returns before new workers are ready. The folder may have been fetched again."""

    def workers(self, key: VersionKey) -> Workers:
        """At once, even while it is frozen."""

    def paused(self, key: VersionKey) -> AbstractContextManager[None]:
        """Its workers stand still meanwhile, and do not count as ready. This never raises."""

    async def end_frozen(self) -> None:
        """Called every `pulse.CHECK_SECONDS`. It is no longer up if it was frozen as a whole."""

    async def predict(self, key: VersionKey, image: bytes, options: Options) -> Answer: ...
