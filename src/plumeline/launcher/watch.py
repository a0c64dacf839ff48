"""`plumeline watch`: the watcher, until it is told to stop."""

import asyncio
from pathlib import Path

import cv2

from plumeline.cameras import watcher
from plumeline.cameras.config.reader import ConfigFile
from plumeline.cameras.store.database import Database
from plumeline.cameras.trial import Finding, try_out
from plumeline.core.settings import Settings
from plumeline.processes.lifetime import on_stop_signal


def watch(settings: Settings, path: Path) -> None:
    """It does not start on a bad file or without its database. Later it outlasts both."""
    file = ConfigFile(path)
    database = Database(settings)
    database.check()
    cv2.setNumThreads(1)  # each camera has a thread already

    async def main() -> None:
        stop = asyncio.Event()
        loop = asyncio.get_running_loop()
        on_stop_signal(lambda *_: loop.call_soon_threadsafe(stop.set))
        await watcher.watch(settings, database, file, stop)

    asyncio.run(main())


def try_cameras(settings: Settings, path: Path) -> list[Finding]:
    return asyncio.run(try_out(settings, ConfigFile(path).config))
