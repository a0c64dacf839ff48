"""TorchServe as a node's runtime: starting it, loading versions, predicting, and ending what freezes."""

import asyncio
import json
import logging
import time
from collections import defaultdict
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from urllib.parse import urlencode

import psutil

from plumeline.core.errors import BrokenVersion, PlumelineError, Unavailable, from_body
from plumeline.processes.pulse import Pulse
from plumeline.serving.runtime import RESTARTING, Answer, Workers
from plumeline.serving.sizing import Sizing
from plumeline.serving.store import VersionKey
from plumeline.serving.torchserve.archive import add_handler
from plumeline.serving.torchserve.connection import Connection, Response
from plumeline.serving.torchserve.crew import Crew
from plumeline.serving.torchserve.handover import Handover
from plumeline.serving.torchserve.jvm import Jvm
from plumeline.serving.wire import OPTIONS_HEADER, OUTCOME_HEADER, Options, Outcome

log = logging.getLogger(__name__)
_START_SECONDS = 60
_LOAD_SECONDS = 120
_MOST_DEATHS = 2
_WORKER_DIED = (500, 507)  # it takes a worker that was killed for one that ran out of memory


def _check(response: Response, action: str) -> None:
    if response.status >= 300:
        raise Unavailable(f"TorchServe refused to {action}: {response.body.decode(errors='replace')[:200]}")


class TorchServe:
    """Each version is a TorchServe model of its own, so its rules on default versions never apply."""

    _crew: Crew
    _pulse: Pulse

    def __init__(self, jvm: Jvm, sizing: Sizing) -> None:
        self._jvm = jvm
        self._sizing = sizing
        self._connection = Connection(jvm)
        self._handover = Handover()
        self._started = False
        self._greeting: asyncio.Task[None] | None = None
        self._wanted: dict[VersionKey, int] = {}
        self._waiting: dict[VersionKey, set[asyncio.Timeout]] = defaultdict(set)

    @property
    def up(self) -> bool:
        return self._started and self._jvm.child.running

    async def _answers(self) -> bool:
        with suppress(OSError, ValueError, Unavailable):
            if not self._started:
                self._connection.read_keys()
            await self._connection.call("management", "GET", "/models")
            return True
        return False

    async def _greet(self) -> None:
        if not await self._answers() and not self._jvm.key_file.exists():
            self._started = False  # its token has expired, and it cannot write another

    async def start(self) -> None:
        self._started = False
        self._wanted.clear()
        if self._greeting:
            self._greeting.cancel()
        self._crew = Crew(await asyncio.to_thread(self._jvm.start))
        with suppress(TimeoutError, psutil.NoSuchProcess):
            self._pulse = Pulse(self._jvm.child.pid)
            async with asyncio.timeout(_START_SECONDS):
                while self._jvm.child.running and not await self._answers():
                    await asyncio.sleep(0.05)
            self._started = True
        if not self.up:
            raise Unavailable(f"TorchServe did not start. See {self._jvm.child.log}.")

    async def close(self) -> None:
        self._started = False
        await self._connection.close()
        await asyncio.to_thread(self._jvm.stop)

    async def end_frozen(self) -> None:
        if not self.up:
            return
        owes = self._greeting is not None and not self._greeting.done()
        if not owes:
            self._greeting = asyncio.create_task(self._greet())
        with suppress(psutil.NoSuchProcess):
            self._crew.end_frozen(self._pulse.process, sum(self._wanted.values()))
            if self._pulse.is_frozen(owes):
                log.warning("The model server is frozen.")
                self._pulse.process.kill()

    def workers(self, key: VersionKey) -> Workers:
        """TorchServe's own `/ping` says Healthy even with no worker."""
        with suppress(psutil.NoSuchProcess):
            if self.up and self._pulse.is_sound():
                return self._crew.of(key.name)
        raise Unavailable(RESTARTING)

    def paused(self, key: VersionKey) -> AbstractContextManager[None]:
        return self._crew.paused(key.name)

    async def load(self, key: VersionKey, folder: Path) -> None:
        """Asynchronously: a synchronous registration stalls every other model's predictions."""
        await asyncio.to_thread(add_handler, key, folder)
        self._crew.forget_failure(key.name)
        batching = {"batch_size": self._sizing.batch_size, "max_batch_delay": 2 if self._sizing.gpus else 0}
        settings = {"url": folder.name, "model_name": key.name, "initial_workers": 1, "synchronous": "false"}
        target = f"/models?{urlencode(settings | batching)}"
        _check(await self._connection.call("management", "POST", target), "load it")
        self._wanted[key] = 1
        deadline = time.monotonic() + _LOAD_SECONDS
        while not (workers := self._crew.of(key.name)).ready:
            if not self.up:
                raise Unavailable(RESTARTING)
            if workers.failure or time.monotonic() > deadline:
                raise BrokenVersion(workers.failure or f"Its worker did not start within {_LOAD_SECONDS} s.")
            await asyncio.sleep(0.05)

    async def scale(self, key: VersionKey, folder: Path, workers: int) -> None:
        await asyncio.to_thread(add_handler, key, folder)
        settings = urlencode({"min_worker": workers, "max_worker": workers, "synchronous": "false"})
        response = await self._connection.call("management", "PUT", f"/models/{key.name}?{settings}")
        _check(response, f"give {key.name} {workers} workers")
        self._wanted[key] = workers

    async def unload(self, key: VersionKey) -> None:
        self._wanted.pop(key, None)
        for waiting in self._waiting.pop(key, ()):  # TorchServe would leave them unanswered
            waiting.reschedule(0)
        try:
            response = await self._connection.call("management", "DELETE", f"/models/{key.name}")
        except Unavailable:  # a dead TorchServe has unloaded everything
            return
        if response.status not in (200, 404):
            # It would keep the workers, and refuse to load the version again.
            log.error("TorchServe could not unload %s, and must restart: %s", key.name, response.body[:200])
            self._started = False

    async def predict(self, key: VersionKey, image: bytes, options: Options) -> Answer:
        waiting = self._waiting[key]
        try:
            async with asyncio.timeout(None) as until_unloaded:
                waiting.add(until_unloaded)
                with self._handover.of(image) as file:
                    options = options.model_copy(update={"file": file})
                    return await self._predict(key.name, b"" if file else image, options)
        except TimeoutError:
            raise Unavailable(RESTARTING) from None
        finally:
            waiting.discard(until_unloaded)

    async def _predict(self, name: str, body: bytes, options: Options) -> Answer:
        """A request whose worker died is tried again. Twice in a row points at the input, unless
        workers are retiring, as all those on one broken card do."""
        headers = {OPTIONS_HEADER: options.model_dump_json()}
        if body:
            headers["Content-Type"] = "application/octet-stream"
        retired_before = self._crew.retirements(name)
        deaths = excused = 0
        while deaths - excused < _MOST_DEATHS:
            response = await self._connection.call("inference", "POST", f"/predictions/{name}", headers, body)
            if (outcome := response.headers.get(OUTCOME_HEADER)) is not None:
                if response.status != 200:
                    raise from_body(json.loads(response.body))
                return Answer(response.body, Outcome.model_validate_json(outcome))
            if response.status not in _WORKER_DIED:
                raise Unavailable(RESTARTING)
            deaths += 1
            excused = min(self._crew.retirements(name) - retired_before, self._sizing.workers)
        raise PlumelineError(
            "The worker died twice on this input, so it was not looked at. Try a smaller image."
        )
