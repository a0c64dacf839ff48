"""What workers say of themselves, in a folder that the node reads.

TorchServe cannot tell why a worker did not load or whether it is busy, and on a GPU it runs `nvidia-smi`
for each worker that it is asked about.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import IntEnum
from pathlib import Path

FOLDER_VARIABLE = "PLUMELINE_WORKER_NOTES"


class State(IntEnum):
    """Kept as the size of the file `MODEL.PID.state`, which needs no room on a full disk."""

    LOADING = 0
    IDLE = 1
    BUSY = 2


def failure_file(folder: Path, model: str) -> Path:
    return folder / f"{model}.failure"


def retirements_file(folder: Path, model: str) -> Path:
    """Grows by a byte for each worker that ends because it can no longer predict."""
    return folder / f"{model}.retirements"


def states(folder: Path) -> Iterator[tuple[str, int, Path]]:
    """Each worker's model, process and file."""
    for file in folder.glob("*.state"):
        model, _, pid = file.stem.rpartition(".")
        yield model, int(pid), file


class OwnNotes:
    """A worker's side."""

    def __init__(self, folder: Path, model: str) -> None:
        self._folder = folder
        self._model = model
        self._state = (folder / f"{model}.{os.getpid()}.state").open("wb", buffering=0)
        failure_file(folder, model).unlink(missing_ok=True)

    def loaded(self) -> None:
        self._state.truncate(State.IDLE)

    def failed(self, reason: str) -> None:
        (partial := self._folder / f"{os.getpid()}.partial").write_text(reason, "utf-8")
        partial.replace(failure_file(self._folder, self._model))

    def retired(self) -> None:
        with suppress(OSError), retirements_file(self._folder, self._model).open("ab") as file:
            file.write(b".")

    @contextmanager
    def busy(self) -> Iterator[None]:
        self._state.truncate(State.BUSY)
        try:
            yield
        finally:
            self._state.truncate(State.IDLE)
