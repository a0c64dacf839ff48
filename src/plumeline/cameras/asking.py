"""Asking the API about a camera's picture."""

import asyncio
from collections import defaultdict

from plumeline.cameras.config.model import Camera
from plumeline.client import Client
from plumeline.core.errors import Unavailable
from plumeline.core.settings import Settings
from plumeline.schema.prediction import Reply
from plumeline.video.alarms import lowest_confidence

_AT_ONCE = 4
"""For each version, so that one that is slow to load holds up no other."""
_PATIENCE_SECONDS = 30
_USUAL_THRESHOLD = 0.5


class Asker:
    def __init__(self, settings: Settings) -> None:
        self._client = Client(settings.url, timeout=_PATIENCE_SECONDS, retries=1)
        self._semaphores: dict[object, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(_AT_ONCE))
        self._thresholds: dict[object, float] = {}

    def _predict(self, camera: Camera, image: bytes) -> Reply:
        """A version's own threshold is known only from its reply, and may fall with a promotion."""
        version = camera.model, camera.ref
        while True:
            threshold = camera.confidence or self._thresholds.get(version, _USUAL_THRESHOLD)
            reply = self._client.predict(
                camera.model, image, camera.ref, confidence=lowest_confidence(threshold), tile=camera.tile
            )
            self._thresholds[version] = reply.own_threshold
            if camera.confidence or reply.own_threshold >= threshold:
                return reply

    async def ask(self, camera: Camera, image: bytes) -> Reply:
        """A reply that reaches down as far as the tracker follows smoke. Raises as the client does."""
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS), self._semaphores[camera.model, camera.ref]:
                return await asyncio.to_thread(self._predict, camera, image)
        except TimeoutError:
            raise Unavailable(f"It gave no answer in {_PATIENCE_SECONDS} s.") from None
