"""The node's view of TorchServe's workers: which can predict, and which have frozen."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from plumeline.processes import pause
from plumeline.processes.pulse import Pulse
from plumeline.serving.runtime import Workers
from plumeline.serving.torchserve import notes

log = logging.getLogger(__name__)


def _end_if_frozen(pulse: Pulse, owes: bool) -> None:
    if pulse.is_frozen(owes):
        log.warning("A worker is frozen. Replacing it.")
        pulse.process.kill()


class Crew:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._pulses: dict[Path, Pulse] = {}
        self._newcomers: dict[int, Pulse] = {}
        self._paused: set[str] = set()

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

    @contextmanager
    def paused(self, model: str) -> Iterator[None]:
        """Meanwhile its pulse is not taken, or it would be doubted when it goes on."""
        with ExitStack() as held:
            self._paused.add(model)
            held.callback(self._paused.discard, model)
            for name, pid, file in notes.states(self._folder):
                with suppress(psutil.NoSuchProcess):
                    if name == model:
                        held.enter_context(pause.paused(self._pulse(pid, file).process))
            yield

    def forget_failure(self, model: str) -> None:
        notes.failure_file(self._folder, model).unlink(missing_ok=True)

    def retirements(self, model: str) -> int:
        file = notes.retirements_file(self._folder, model)
        return file.stat().st_size if file.exists() else 0

    def _end_frozen_newcomers(self, newcomers: set[int]) -> None:
        """They are still importing, and have written no note."""
        self._newcomers = {pid: pulse for pid, pulse in self._newcomers.items() if pid in newcomers}
        for pid in newcomers:
            with suppress(psutil.NoSuchProcess):
                _end_if_frozen(self._newcomers.setdefault(pid, Pulse(pid)), owes=True)

    def end_frozen(self, jvm: psutil.Process, expected: int) -> None:
        """TorchServe then starts another."""
        noted = set()
        for model, pid, file in notes.states(self._folder):
            with self._unless_ended(file):
                if model not in self._paused:
                    _end_if_frozen(self._pulse(pid, file), owes=file.stat().st_size != notes.State.IDLE)
                noted.add(pid)
        if len(noted) < expected:  # only then, because it reads every process of the machine
            self._end_frozen_newcomers({child.pid for child in jvm.children()} - noted)
