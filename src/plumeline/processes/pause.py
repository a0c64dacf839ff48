"""Pausing another process, for no longer than this one lives."""

import fcntl
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import psutil


def _continue_on_close(pid: int, held: ExitStack) -> None:
    """When one end of this pipe closes, the kernel sends the other's signal, even if we were killed."""
    for end in os.pipe():
        held.callback(os.close, end)
        fcntl.fcntl(end, fcntl.F_SETOWN, pid)
        fcntl.fcntl(end, fcntl.F_SETSIG, signal.SIGCONT)
        fcntl.fcntl(end, fcntl.F_SETFL, os.O_ASYNC)


@contextmanager
def paused(process: psutil.Process) -> Iterator[None]:
    """One that has ended is passed over."""
    with ExitStack() as held:
        with suppress(psutil.NoSuchProcess, ProcessLookupError):
            if sys.platform == "linux":
                _continue_on_close(process.pid, held)
            process.suspend()
        try:
            yield
        finally:
            with suppress(psutil.NoSuchProcess):
                process.resume()
