"""Asking the API about a camera's picture."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from plumeline.cameras.config.model import Camera
from plumeline.client import Client
from plumeline.core.errors import NotFound, Unavailable
from plumeline.core.settings import Settings
from plumeline.schema.aliases import CHAMPION
from plumeline.schema.prediction import Reply
from plumeline.video.alarms import lowest_confidence

_AT_ONCE = 4
"""For each version, so that one that is slow to load holds up no other."""
_PATIENCE_SECONDS = 30
_USUAL_THRESHOLD = 0.5
_NO_SHADOW_SECONDS = 3
"""For this long, the API's word that a model has no shadow saves sending each picture twice."""


class Asker:
    def __init__(self, settings: Settings) -> None:
        self._client = Client(settings.url, timeout=_PATIENCE_SECONDS, retries=1)
        self._shadows_client = Client(settings.url, timeout=_PATIENCE_SECONDS, retries=0)
        self._semaphores: dict[object, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(_AT_ONCE))
        self._thresholds: dict[object, float] = {}
        self._no_shadow_until: dict[str, float] = {}

    def _predict(self, camera: Camera, version: object, send: Callable[..., Reply]) -> Reply:
        """A version's own threshold is known only from its reply, and may fall with a promotion."""
        while True:
            threshold = camera.confidence or self._thresholds.get(version, _USUAL_THRESHOLD)
            reply = send(confidence=lowest_confidence(threshold), tile=camera.tile)
            self._thresholds[version] = reply.own_threshold
            if camera.confidence or reply.own_threshold >= threshold:
                return reply

    async def ask(self, camera: Camera, image: bytes) -> Reply:
        """A reply that reaches down as far as the tracker follows smoke. Raises as the client does."""
        send = partial(self._client.predict, camera.model, image, camera.ref, shadow=False)
        version = camera.model, camera.ref
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS), self._semaphores[version]:
                return await asyncio.to_thread(self._predict, camera, version, send)
        except TimeoutError:
            raise Unavailable(f"It gave no answer in {_PATIENCE_SECONDS} s.") from None

    async def ask_shadow(self, camera: Camera, image: bytes, champion: Reply, dropped: int) -> Reply:
        """The same from the shadow. Raises NotFound if the camera has none.

        It waits for its turn however long that takes, since a picture that is not sent is not counted.
        """
        model = camera.model
        if camera.ref not in (None, CHAMPION) or time.monotonic() < self._no_shadow_until.get(model, 0):
            raise NotFound("This camera has no shadow.")
        send = partial(self._shadows_client.ask_shadow, image, champion, dropped=dropped)
        version = f"the shadow of {model}"
        try:
            async with self._semaphores[version]:
                return await asyncio.to_thread(self._predict, camera, version, send)
        except NotFound:
            self._no_shadow_until[model] = time.monotonic() + _NO_SHADOW_SECONDS
            raise
