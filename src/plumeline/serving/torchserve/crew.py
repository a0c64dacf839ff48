"""The node's view of TorchServe's workers: which can predict, and which have frozen."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from plumeline.processes.pulse import Pulse
from plumeline.serving.runtime import Workers
from plumeline.serving.torchserve import notes

log = logging.getLogger(__name__)


class Crew:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._pulses: dict[Path, Pulse] = {}

    @contextmanager
    def _unless_ended(self, file: Path) -> Iterator[None]:
        try:
            yield
        except psutil.NoSuchProcess:
            self._pulses.pop(file, None)
            file.unlink()

    def _pulse(self, pid: int, file: Path) -> Pulse:
        if file not in self._pulses:
            self._pulses[file] = Pulse(pid)
        return self._pulses[file]

    def of(self, model: str) -> Workers:
        ready, failure = 0, None
        for name, pid, file in notes.states(self._folder):
            with self._unless_ended(file):
                if name == model and file.stat().st_size != notes.State.LOADING:
                    ready += self._pulse(pid, file).is_sound()
        with suppress(FileNotFoundError):
            failure = notes.failure_file(self._folder, model).read_text("utf-8")
        return Workers(ready, failure)

    def forget_failure(self, model: str) -> None:
        notes.failure_file(self._folder, model).unlink(missing_ok=True)

    def retirements(self, model: str) -> int:
        file = notes.retirements_file(self._folder, model)
        return file.stat().st_size if file.exists() else 0

    def end_frozen(self) -> None:
        """TorchServe then starts another."""
        for name, pid, file in notes.states(self._folder):
            with self._unless_ended(file):
                pulse = self._pulse(pid, file)
                if pulse.is_frozen(owes=file.stat().st_size != notes.State.IDLE):
                    log.warning("A worker of %s is frozen. Replacing it.", name)
                    pulse.process.kill()
