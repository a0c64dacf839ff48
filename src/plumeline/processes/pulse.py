"""Telling a process that is frozen from one that is only slow."""

import psutil

CHECK_SECONDS = 0.5
_DOUBTED_AFTER = 3
_FROZEN_AFTER = 16
"""In checks, and not seconds, so that a machine which was suspended as a whole accuses nobody."""
_PROGRESS_SECONDS = 0.02
"""Of processor time. The timers of a process that is stuck take less."""


class Pulse:
    """A process is frozen if it owes an answer, or is stopped, and gets no further.

    Methods raise psutil.NoSuchProcess once it has ended.
    """

    def __init__(self, pid: int) -> None:
        self.process = psutil.Process(pid)
        self._used = 0.0
        self._still = 0

    def _status(self) -> str:
        if (status := self.process.status()) == psutil.STATUS_ZOMBIE:
            raise psutil.ZombieProcess(self.process.pid)
        return status

    def _is_stopped(self) -> bool:
        return self._status() in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP)

    def is_sound(self) -> bool:
        return not self._is_stopped() and self._still < _DOUBTED_AFTER

    def is_frozen(self, owes: bool) -> bool:
        """Ask every CHECK_SECONDS."""
        used = sum(self.process.cpu_times()[:2])
        waits_for_a_core = self._status() == psutil.STATUS_RUNNING
        if waits_for_a_core or used - self._used >= _PROGRESS_SECONDS or not (owes or self._is_stopped()):
            self._used = used
            self._still = 0
        else:
            self._still += 1
        return self._still >= _FROZEN_AFTER
