"""What was made of a recording, kept on disk line by line so that its length costs no memory."""

import gzip
import hashlib
import os
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

_KEPT_BYTES = 8 * 2**30
_SUFFIX = ".jsonl.gz"


def _is_whole(file: IO[bytes]) -> bool:
    try:
        with gzip.open(file) as lines:
            while lines.read(2**20):
                pass
    except (EOFError, gzip.BadGzipFile, zlib.error):
        return False
    return file.tell() > 0


class Entry:
    """It holds its file open, so another process that prunes the cache takes nothing from it."""

    def __init__(self, folder: Path, key: str, files: ExitStack) -> None:
        self._path = folder / f"{hashlib.sha256(key.encode()).hexdigest()[:24]}{_SUFFIX}"
        self._files = files
        self._file: IO[bytes] | None = None
        with suppress(FileNotFoundError):
            if _is_whole(file := files.enter_context(self._path.open("rb"))):
                self._file = file
                os.utime(self._path)

    @property
    def is_filled(self) -> bool:
        return self._file is not None

    @contextmanager
    def filling(self) -> Iterator[Callable[[str], object]]:
        """Gives a function that adds a line. Others see the entry only if the block ends well."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        descriptor, name = tempfile.mkstemp(".partial", dir=self._path.parent)
        file = self._files.enter_context(os.fdopen(descriptor, "w+b"))
        try:
            with gzip.open(file, "wb", compresslevel=1) as lines:
                yield lambda line: lines.write(f"{line}\n".encode())
            file.flush()
            with suppress(FileNotFoundError):  # it was pruned meanwhile
                Path(name).replace(self._path)
        finally:
            Path(name).unlink(missing_ok=True)
        self._file = file

    def lines(self, progress: Callable[[float], object] = float) -> Iterator[bytes]:
        assert self._file
        size = os.fstat(self._file.fileno()).st_size
        self._file.seek(0)
        with gzip.open(self._file) as lines:
            for line in lines:
                progress(self._file.tell() / size)
                yield line


def prune(folder: Path) -> None:
    """Keep the entries that were used last."""
    files = []
    for path in folder.glob("*"):
        with suppress(FileNotFoundError):
            files.append((path.stat(), path))
    kept = 0
    for facts, path in sorted(files, key=lambda file: -file[0].st_mtime):
        kept += facts.st_size
        if kept > _KEPT_BYTES:
            path.unlink(missing_ok=True)
