"""The watcher: it holds its share of the cameras, follows their file, and keeps the store in bounds."""

import asyncio
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from plumeline.cameras.asking import Asker
from plumeline.cameras.config.reader import DEMO, ConfigFile
from plumeline.cameras.delivery.courier import Courier
from plumeline.cameras.recorder import Recorder
from plumeline.cameras.runner import Runner
from plumeline.cameras.store.cameras import Cameras
from plumeline.cameras.store.database import Database, StoreUnavailable
from plumeline.cameras.store.leases import LEASE_SECONDS, Lease, Standing
from plumeline.cameras.store.outbox import Outbox
from plumeline.cameras.store.retention import prune
from plumeline.core.settings import Settings

log = logging.getLogger(__name__)

_BEAT_SECONDS = 1
_PRUNE_SECONDS = 60
_MOST_THREADS = 4096
"""They start as needed. With fewer, cameras that hang could take them all."""
_ALIVE = "watcher.alive"
"""Touched at each beat, in the home folder, for a container's health check."""


class _Watcher:
    def __init__(
        self, settings: Settings, database: Database, file: ConfigFile, tasks: asyncio.TaskGroup
    ) -> None:
        self._alive = settings.home / _ALIVE
        self._file = file
        self._tasks = tasks
        self._database = database
        self._lease = Lease(self._database, str(file.path))
        self._asker = Asker(settings)
        self._courier = Courier(Outbox(self._database), tasks)
        self._runners: dict[str, Runner] = {}
        self._problems: dict[str, str] = {}
        self._takes_over_from = 0.0
        """After an outage of the database every lease has lapsed, and living watchers get time to renew."""

    def _report(self, topic: str, problem: str | None, over: str) -> None:
        """Say a problem once, and its end."""
        if problem and problem != self._problems.get(topic):
            log.warning("%s", problem)
            self._problems[topic] = problem
        elif not problem and topic in self._problems:
            log.info("%s", over)
            del self._problems[topic]

    async def _follow_file(self) -> None:
        before = self._file.config
        await asyncio.to_thread(self._file.refresh)
        config = self._file.config
        self._report("file", self._file.problem, f"{self._file.path} is valid again.")
        if config != before:
            log.info("Took up the changes to %s.", self._file.path)
        self._courier.serve(config.notify)
        await self._drop(self._runners.keys() - config.cameras.keys())
        for name, runner in self._runners.items():
            await runner.use(config.cameras[name])

    async def _drop(self, names: set[str]) -> None:
        await asyncio.gather(*(self._runners.pop(name).stop() for name in names))

    async def _take(self, name: str, former: str | None) -> None:
        if claim := await asyncio.to_thread(self._lease.claim, name, former):
            camera = self._file.config.cameras[name]
            recorder = Recorder(name, camera, claim, time.time(), lambda: self._courier.destinations)
            runner = Runner(recorder, self._asker, Cameras(self._database), self._courier, self._lease.id)
            self._runners[name] = runner
            runner.start(self._tasks)
            log.info("Watching %s at %s.", name, camera.shown_source)

    async def _take_share(self, standing: Standing) -> None:
        clash = (
            f"Two watchers have different sources for {', '.join(sorted(standing.clashing))}, and only one "
            "is looked at. Give each camera a name of its own."
        )
        self._report("names", clash if standing.clashing else None, "The watchers agree on their cameras.")
        for name in (lost := self._runners.keys() - (standing.held & standing.due)):
            log.info("%s goes to another watcher.", name)
        await self._drop(lost)
        for name in standing.held - standing.due:
            await asyncio.to_thread(self._lease.release, name)
        for name in sorted(standing.due - self._runners.keys()):
            if name in standing.held:  # the answer to its claim was lost
                await self._take(name, self._lease.id)
            elif name in standing.free and time.monotonic() >= self._takes_over_from:
                await self._take(name, standing.free[name])

    async def beat(self) -> None:
        await self._follow_file()
        problems = [text for topic, text in self._problems.items() if topic != "database"]
        offer = (
            {name: camera.shown_source for name, camera in self._file.config.cameras.items()},
            problems + self._courier.problems,
            [str(self._file.path), str(DEMO)],
        )
        outage = None
        try:
            await self._take_share(await asyncio.to_thread(self._lease.renew, *offer))
        except StoreUnavailable as error:
            self._takes_over_from = time.monotonic() + LEASE_SECONDS
            outage = f"{error} Cameras that are being watched go on, and alarms are sent."
        self._report("database", outage, "The cameras' database is back.")
        with suppress(OSError):
            self._alive.parent.mkdir(parents=True, exist_ok=True)
            self._alive.touch()

    async def keep_pruning(self) -> None:
        while True:
            config = self._file.config
            try:
                problem = await asyncio.to_thread(prune, self._database, config.keep, config.notify)
            except StoreUnavailable as error:
                problem = f"Old alarms are not being deleted. {error}"
            self._report("room", problem, "There is room for alarms again.")
            await asyncio.sleep(_PRUNE_SECONDS)

    async def stop(self) -> None:
        """The others take its cameras at once."""
        await self._drop(set(self._runners))
        self._courier.serve([])
        with suppress(StoreUnavailable):
            await asyncio.to_thread(self._lease.end)
        self._database.close()


async def watch(settings: Settings, database: Database, file: ConfigFile, stop: asyncio.Event) -> None:
    """A fault in any task ends them all, so that a watcher is never half alive."""
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_MOST_THREADS))
    if not file.config.notify:
        log.info("%s has no notify section, so alarms are stored and nobody is told.", file.path)
    async with asyncio.TaskGroup() as tasks:
        watcher = _Watcher(settings, database, file, tasks)
        await watcher.beat()
        pruning = tasks.create_task(watcher.keep_pruning())
        while not stop.is_set():
            await asyncio.sleep(_BEAT_SECONDS)
            await watcher.beat()
        pruning.cancel()
        await watcher.stop()
