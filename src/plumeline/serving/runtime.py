"""What a node needs from whatever runs its models."""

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


class Runtime(Protocol):
    """Its methods raise Unavailable while it is down."""

    @property
    def up(self) -> bool: ...

    async def start(self) -> None:
        """Start it, or start it again, with nothing loaded."""

    async def close(self) -> None: ...

    async def load(self, key: VersionKey, folder: Path) -> None:
        """Returns once one worker is ready."""

    async def unload(self, key: VersionKey) -> None: ...

    async def scale(self, key: VersionKey, workers: int) -> None: ...

    async def ready_workers(self, key: VersionKey) -> int: ...

    async def predict(self, key: VersionKey, image: bytes, options: Options) -> Answer: ...
