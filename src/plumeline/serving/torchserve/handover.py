"""Passing an image to a worker in shared memory, because TorchServe takes 2 ms over each megabyte of body."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_CLOSE_ON_EXEC = 1


def _file_in_memory() -> int:
    """From the C library, because conda's builds of Python lack `os.memfd_create`."""
    if (file := ctypes.CDLL(None, use_errno=True).memfd_create(b"plumeline-image", _CLOSE_ON_EXEC)) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return int(file)


class Handover:
    """Lends out files that live in memory and have no name, so a killed node leaves none behind.

    They are never closed: a worker may still open that of a cancelled request, whose number must not
    have come to mean a socket or a pipe.
    """

    def __init__(self) -> None:
        self._folder, self._spare = Path(f"/proc/{os.getpid()}/fd"), list[int]()
        # Linux gives the folder to root, and so hides it from workers, if Python has file capabilities.
        self._possible = self._folder.exists() and self._folder.stat().st_uid == os.geteuid()

    @contextmanager
    def of(self, image: bytes) -> Iterator[str | None]:
        """The path at which workers can read it, or None where it has to go in the request's body."""
        if not self._possible:
            yield None
            return
        file = self._spare.pop() if self._spare else _file_in_memory()
        try:
            if os.pwrite(file, image, 0) < len(image):
                raise MemoryError
            yield f"{self._folder}/{file}"
        finally:
            os.ftruncate(file, 0)
            self._spare.append(file)
