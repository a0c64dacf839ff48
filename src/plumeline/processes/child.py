"""Child processes that leave nothing behind, even after their parent is killed."""

import logging
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import IO

import psutil


def _copy_to_log(stream: IO[bytes], file: Path) -> None:
    log = RotatingFileHandler(file, maxBytes=2**21, backupCount=1, encoding="utf-8", delay=True)
    log.handleError = lambda record: None  # type: ignore[method-assign]  # a full disk must not stop the child
    with stream:
        for line in stream:
            log.emit(logging.makeLogRecord({"msg": line.decode(errors="replace").rstrip()}))
    with suppress(OSError):
        log.close()


class Child:
    """A process with its descendants, known by a mark in their environment.

    The mark names `folder` by its inode. So `start` and `stop` also end what a killed parent left, even
    after the folder has moved, and never what runs on a copy of it.
    """

    _MARK = "PLUMELINE_CHILD"

    def __init__(self, name: str, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.name = name
        self.log = folder / f"{name}.log"
        self.mark = f"{name}-{folder.stat().st_dev:x}-{folder.stat().st_ino:x}"
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def pid(self) -> int:
        assert self._process
        return self._process.pid

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self, command: Sequence[str], environment: Mapping[str, str], cwd: Path) -> None:
        self.stop(patience=1)
        self._process = subprocess.Popen(
            command,
            env={**environment, self._MARK: self.mark},
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # Ctrl-C reaches only the parent, which stops things in order
        )
        threading.Thread(target=_copy_to_log, args=(self._process.stdout, self.log), daemon=True).start()

    def _family(self) -> list[psutil.Process]:
        everyone = psutil.process_iter(["environ"])
        return [
            process for process in everyone if (process.info["environ"] or {}).get(self._MARK) == self.mark
        ]

    def stop(self, patience: float = 5) -> None:
        deadline, asked = time.monotonic() + patience, set()
        while (family := self._family()) and time.monotonic() < deadline + 10:
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    if time.monotonic() > deadline:
                        process.kill()
                    elif process.pid not in asked:
                        process.terminate()
                asked.add(process.pid)
            time.sleep(0.05)
        if self._process:
            self._process.kill()
            self._process.wait()
        self._process = None
