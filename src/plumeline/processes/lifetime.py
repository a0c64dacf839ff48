"""Being the only process on a folder, and hearing when to stop."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType

from filelock import FileLock, Timeout

from plumeline.core.errors import InvalidRequest


def on_stop_signal(handler: Callable[[int, FrameType | None], object]) -> None:
    """Ctrl-C, SIGTERM and a closed terminal, unless nohup has said to outlive that."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, handler)


@contextmanager
def sole_user(folder: Path, advice: str) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise InvalidRequest(
            f"Plumeline is already running on {folder}. Stop it first, or {advice}."
        ) from None
    try:
        yield
    finally:
        lock.release()
