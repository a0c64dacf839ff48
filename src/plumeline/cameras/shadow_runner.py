"""Showing a camera's pictures to the shadow, in order and apart from the looks, which never wait for it."""

import asyncio
import logging
import time
from collections.abc import Callable

from plumeline.cameras.asking import Asker
from plumeline.cameras.recorder import Recorder
from plumeline.cameras.shadowing import ChampionsLook
from plumeline.core.errors import NotFound, PlumelineError

log = logging.getLogger(__name__)

_MOST_WAITING = 8
_PATIENCE_SECONDS = 600
"""A shadow that answers nothing for this long has ended, as when its successor never loads."""


class ShadowRunner:
    def __init__(self, recorder: Recorder, asker: Asker, save: Callable[[], None]) -> None:
        self._recorder = recorder
        self._asker = asker
        self._save = save
        self._waiting: asyncio.Queue[ChampionsLook] = asyncio.Queue(_MOST_WAITING)
        self._dropped = 0
        """Since the last request. The next one tells the node, which keeps the shadow's figures."""
        self._failing_since: float | None = None

    def offer(self, look: ChampionsLook) -> None:
        if self._waiting.full():
            self._waiting.get_nowait()
            self._dropped += 1
        self._waiting.put_nowait(look)

    async def _take(self, look: ChampionsLook) -> None:
        dropped, self._dropped = self._dropped, 0
        try:
            reply = await self._asker.ask_shadow(look.camera, look.frame.data, look.reply, dropped)
        except NotFound:
            self._failing_since = None
            self._recorder.end_shadow(time.time())
        except PlumelineError:  # the node has counted it, and the next look finds the gap
            self._failing_since = self._failing_since or look.frame.time
            if look.frame.time - self._failing_since >= _PATIENCE_SECONDS:
                self._recorder.end_shadow(time.time())
        else:
            self._failing_since = None
            self._recorder.shadow_looked(look, reply)
        if self._recorder.changes.alarms:
            self._save()

    async def run(self) -> None:
        while True:
            try:
                await self._take(await self._waiting.get())
            except Exception:  # any other task's fault ends the watcher
                log.exception("The shadow's look at %s failed.", self._recorder.name)
