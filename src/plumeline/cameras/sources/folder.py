"""A folder into which a camera drops pictures. It is listed, since network shares send no file events."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from plumeline.cameras.frame import Frame
from plumeline.cameras.sources.base import Cursor, Source, SourceError
from plumeline.core.errors import PlumelineError, TooLarge
from plumeline.core.files import IMAGE_SUFFIXES, VIDEO_SUFFIXES, visible_files
from plumeline.core.limits import MAX_IMAGE_BYTES

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 0.25
_PAUSE_PER_LISTING = 20
"""So that listing a large folder takes a twentieth of a core at most."""
_WRITING_SECONDS = 30
_RECENT_SECONDS = 900
"""Of what a folder holds when it is first watched, older files are history, and raise no alarm."""


@dataclass
class _File:
    name: str
    size: int
    modified: int
    arrived: int
    """Its ctime, which no camera's clock sets, and which a copy does not keep."""
    noticed: float = field(default_factory=time.monotonic)
    settled: float | None = None
    """When a second listing found it unchanged."""
    is_done: bool = False


class FolderSource(Source):
    sets_pace = True

    def __init__(self, folder: Path, cursor: Cursor | None) -> None:
        self._folder = folder
        self.cursor = cursor if cursor and cursor.folder == str(folder) else None
        self._files: dict[str, _File] | None = None
        self._queue: list[_File] = []
        """The next one is last."""
        self._recent: list[_File] = []
        """Those that are waiting, or done but later than the cursor."""
        self._pause = 0.0
        self._has_videos = False

    def _pictures(self) -> dict[str, _File]:
        if not self._folder.is_dir():
            raise SourceError(f"The folder {self._folder} is gone.")
        files = {}
        for path in visible_files(self._folder):
            if path.suffix.lower() in IMAGE_SUFFIXES:
                with suppress(FileNotFoundError):
                    facts = path.stat()
                    name = str(path.relative_to(self._folder))
                    files[name] = _File(name, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns)
            elif path.suffix.lower() in VIDEO_SUFFIXES and not self._has_videos:
                self._has_videos = True
                log.warning("Only pictures are looked at in %s, and not its videos.", self._folder)
        return files

    def _resume(self, files: dict[str, _File]) -> None:
        cursor = self.cursor or Cursor(str(self._folder), time.time_ns() - _RECENT_SECONDS * 10**9)
        also = set(cursor.also)
        for file in files.values():
            file.is_done = file.arrived <= cursor.until or ascii(file.name) in also
        if not self.cursor and (old := sum(file.is_done for file in files.values())):
            log.info("%d older pictures in %s are passed over.", old, self._folder)
        self.cursor = cursor

    def _list(self) -> None:
        """Files are known by name, so one that comes late or out of order is looked at like any other."""
        started = time.monotonic()
        files = self._pictures()
        if self._files is None:
            self._resume(files)
        for name, old in (self._files or {}).items():
            new = files.get(name)
            if new and (new.size, new.modified) == (old.size, old.modified):
                old.settled = old.settled or started
                files[name] = old
            elif old.is_done and not files:  # a share that is unmounted comes back with its files
                return
        assert self.cursor
        self._files = files
        self._recent = [f for f in files.values() if not f.is_done or f.arrived > self.cursor.until]
        ready = [file for file in self._recent if file.settled and not file.is_done]
        self._queue = sorted(ready, key=lambda file: file.name, reverse=True)
        self._pause = max(_PAUSE_SECONDS, _PAUSE_PER_LISTING * (time.monotonic() - started))

    def _finish(self) -> None:
        assert self.cursor
        self._queue.pop().is_done = True
        waiting = [file.arrived for file in self._recent if not file.is_done]
        until = min(waiting) - 1 if waiting else max(file.arrived for file in self._recent)
        until = max(until, self.cursor.until)
        self._recent = [file for file in self._recent if not file.is_done or file.arrived > until]
        self.cursor = Cursor(
            str(self._folder), until, [ascii(file.name) for file in self._recent if file.is_done]
        )

    def _read(self, file: _File) -> Frame:
        if file.size > MAX_IMAGE_BYTES:
            raise TooLarge(f"It is over the limit of {MAX_IMAGE_BYTES // 2**20} MB.")
        data = (self._folder / file.name).read_bytes()
        return Frame.from_file(data, file.settled or file.noticed, min(file.arrived / 1e9, time.time()))

    def _first_whole(self) -> Frame | None:
        """A file that cannot be read may still be growing. It holds up no other, and is tried again."""
        failure = None
        while self._queue:
            file = self._queue[-1]
            try:
                return self._read(file)
            except (PlumelineError, OSError) as error:
                if time.monotonic() - file.noticed < _WRITING_SECONDS:
                    self._queue.pop()
                    continue
                self._finish()
                log.warning("%s is passed over. %s", self._folder / file.name, error)
                failure = f"{file.name!r} cannot be read. {error}"
        if failure:
            raise SourceError(failure)
        return None

    async def next(self) -> Frame | None:
        if not self._queue:
            await asyncio.sleep(self._pause)
            await asyncio.to_thread(self._list)
        return await asyncio.to_thread(self._first_whole)

    def done(self, frame: Frame) -> None:
        self._finish()

    def newest(self) -> Frame:
        """However old it is."""
        if not (files := self._pictures()):
            raise SourceError(f"There are no pictures in {self._folder}.")
        return self._read(max(files.values(), key=lambda file: (file.arrived, file.name)))
