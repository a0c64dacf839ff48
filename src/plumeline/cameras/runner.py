"""One camera's tasks: looking, saving what the looks produce, and its shadow's. None waits for another."""

import asyncio
import logging
import time
import zlib
from contextlib import suppress

from plumeline.cameras.asking import Asker
from plumeline.cameras.config import urls
from plumeline.cameras.config.model import Camera
from plumeline.cameras.delivery.courier import Courier
from plumeline.cameras.frame import Frame
from plumeline.cameras.recorder import Recorder
from plumeline.cameras.shadow_runner import ShadowRunner
from plumeline.cameras.sources.base import Source
from plumeline.cameras.sources.opening import open_source
from plumeline.cameras.store.cameras import Cameras, Changes
from plumeline.cameras.store.database import StoreUnavailable
from plumeline.core.errors import BrokenMedia, CannotSee, PlumelineError, TooLarge, UnsupportedMedia
from plumeline.schema.cameras import State
from plumeline.schema.prediction import Reply

log = logging.getLogger(__name__)

_LONGEST_BACK_OFF_SECONDS = 16
_SPREAD_SECONDS = 10
_SAVE_RETRY_SECONDS = 2
_HUNG_SECONDS = 75
"""Longer than a source's own time limits."""


class Runner:
    def __init__(
        self, recorder: Recorder, asker: Asker, store: Cameras, courier: Courier, watcher: str
    ) -> None:
        self._recorder = recorder
        self._asker = asker
        self._store = store
        self._courier = courier
        self._watcher = watcher
        self._source: Source | None = None
        self._unsaved = asyncio.Event()
        self._stopping = False
        self._shadow = ShadowRunner(recorder, asker, self._unsaved.set)

    def start(self, tasks: asyncio.TaskGroup) -> None:
        self._tasks = tasks
        self._looking = tasks.create_task(self._keep_looking())
        self._shadowing = tasks.create_task(self._shadow.run())
        self._saving = tasks.create_task(self._keep_saving())

    async def _stop_looking(self) -> None:
        self._looking.cancel()
        await asyncio.wait([self._looking])

    async def use(self, camera: Camera) -> None:
        """Take up changed settings. Its alarms and its state go on."""
        if camera != self._recorder.camera:
            await self._stop_looking()
            self._recorder.camera = camera
            self._looking = self._tasks.create_task(self._keep_looking())

    async def stop(self) -> None:
        """After one last try to save."""
        await self._stop_looking()
        self._shadowing.cancel()
        self._stopping = True
        self._unsaved.set()
        await asyncio.wait([self._saving])

    def _failed(self, state: State, reason: str, waited: float = 0) -> None:
        self._recorder.failed(time.time(), state, reason, waited)
        self._unsaved.set()

    def _idle(self) -> None:
        if self._recorder.idle(time.time()):
            self._unsaved.set()

    async def _count_as_idle(self) -> None:
        while True:
            await asyncio.sleep(_HUNG_SECONDS)
            self._idle()

    async def _next(self) -> tuple[Source, Frame | None]:
        """A read from a dead network share neither returns nor can be ended. Its camera stalls meanwhile."""
        checkpoint = self._recorder.checkpoint
        hanging = self._tasks.create_task(self._count_as_idle())
        try:
            self._source = self._source or await open_source(self._recorder.camera, checkpoint.cursor)
            frame = await self._source.next()
        finally:
            hanging.cancel()
        checkpoint.cursor = self._source.cursor
        return self._source, frame

    async def _judge(self, source: Source, frame: Frame) -> bool:
        answer: Reply | CannotSee
        asked = time.monotonic()
        try:
            answer = await self._asker.ask(self._recorder.camera, frame.data)
        except CannotSee as error:
            answer = error.with_traceback(None)
        except PlumelineError as error:
            if isinstance(error, BrokenMedia | UnsupportedMedia | TooLarge):  # and would be again
                source.done(frame)
            self._failed(
                "unanswered", f"The API cannot judge its pictures. {error}", time.monotonic() - asked
            )
            return False
        source.done(frame)
        self._recorder.checkpoint.cursor = source.cursor
        if look := self._recorder.looked(time.time(), frame, answer, time.monotonic() - frame.arrived):
            self._shadow.offer(look)
        self._unsaved.set()
        return True

    async def _look(self) -> bool:
        """Whether it went well."""
        camera = self._recorder.camera
        try:
            source, frame = await self._next()
            if frame:
                return await self._judge(source, frame)
            self._idle()
            return True
        except PlumelineError as error:
            self._failed("offline", str(error))
        except Exception as error:  # a camera that is no longer watched must say so, whatever the cause
            cause = urls.explain(error, camera.source)
            self._failed("offline", f"It cannot be read ({type(error).__name__}: {cause}).")
        return False

    async def _keep_looking(self) -> None:
        """A look that overruns its turn is followed by one of the newest picture, and by no backlog."""
        self._unsaved.set()
        every = self._recorder.camera.every
        phase = zlib.crc32(self._recorder.name.encode()) / 2**32  # so that cameras do not all look at once
        due = time.monotonic() + phase * min(every, _SPREAD_SECONDS)
        step = every * (1 - phase) if every > _SPREAD_SECONDS else every
        back_off = 1
        try:
            while True:
                await asyncio.sleep(due - time.monotonic())
                if not await self._look():
                    due = time.monotonic() + back_off
                    back_off = min(2 * back_off, _LONGEST_BACK_OFF_SECONDS)
                    continue
                back_off = 1
                if not (self._source and self._source.sets_pace):
                    due = max(due + step, time.monotonic())
                    step = every
        finally:
            source, self._source = self._source, None
            if source:
                await source.aclose()

    async def _save(self) -> bool:
        recorder = self._recorder
        changes, recorder.changes = recorder.changes, Changes()
        state = recorder.status(), recorder.checkpoint.model_dump_json()
        with suppress(StoreUnavailable):  # the watcher says so
            if not await asyncio.to_thread(self._store.save, self._watcher, *state, changes):
                self._looking.cancel()  # another watcher has the camera
            elif changes.messages:
                self._courier.wake()
            return True
        sent = await self._courier.send_unstored(changes.messages)
        changes.messages = [message for message in changes.messages if message not in sent]
        recorder.changes = changes.then(recorder.changes)
        return False

    async def _keep_saving(self) -> None:
        is_last = False
        while not is_last:
            await self._unsaved.wait()
            self._unsaved.clear()
            is_last = self._stopping
            if not await self._save() and not is_last:
                await asyncio.sleep(_SAVE_RETRY_SECONDS)
                self._unsaved.set()
