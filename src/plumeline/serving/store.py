"""The model store: a bounded cache of verified versions, and a note of the last live champions."""

import logging
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from plumeline.core.errors import BrokenVersion, Unavailable
from plumeline.registry.versions import Registry
from plumeline.schema.spec import SPEC, Spec

PARTIAL = ".partial-"


@dataclass(frozen=True)
class VersionKey:
    model: str
    version: int
    generation: int

    @property
    def name(self) -> str:
        """Of its folder in the store, and of its model in the runtime."""
        return f"{self.model}-{self.version}-{self.generation}"


@contextmanager
def writing(key: VersionKey) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unavailable(
            f"{key.model} version {key.version} could not be written to the model store "
            f"({error.strerror}). Check its disk space and its permissions."
        ) from None


class Store:
    def __init__(self, folder: Path, registry: Registry, capacity: int) -> None:
        self._folder = folder
        self._registry = registry
        self._capacity = capacity
        for leftover in folder.glob(f"{PARTIAL}*"):
            shutil.rmtree(leftover)

    def folder_of(self, key: VersionKey) -> Path:
        return self._folder / key.name

    def fetch(self, key: VersionKey) -> Spec:
        """Make sure that the version's files are here and whole. A download is renamed only once it is."""
        folder = self.folder_of(key)
        with suppress(BrokenVersion):
            (spec := Spec.read(folder)).verify(folder)
            folder.touch()
            return spec
        shutil.rmtree(folder, ignore_errors=True)
        with writing(key):
            self._folder.mkdir(parents=True, exist_ok=True)  # it is a cache, so people delete it
        with writing(key), tempfile.TemporaryDirectory(prefix=PARTIAL, dir=self._folder) as scratch:
            spec = self._registry.download(key.model, key.version, files := Path(scratch, key.name))
            files.rename(folder)
        return spec

    def prune(self, in_use: Collection[VersionKey]) -> None:
        """Remove the least recently used versions beyond the capacity."""
        kept = {key.name for key in (*in_use, *map(self.last_live, self.ever_live())) if key}
        spare = [f for f in self._folder.glob("[a-z]*-*-*") if (f / SPEC).is_file() and f.name not in kept]
        spare.sort(key=lambda archive: -archive.stat().st_mtime)
        for archive in spare[max(0, self._capacity - len(kept)) :]:
            shutil.rmtree(archive, ignore_errors=True)

    def note_live(self, key: VersionKey) -> None:
        try:
            (partial := self._folder / f"{key.model}.next").write_text(key.name)
            partial.replace(self._folder / f"{key.model}.live")
        except OSError as error:
            logging.getLogger(__name__).warning("The live version could not be noted: %s", error)

    def ever_live(self) -> list[str]:
        """The models that have had a champion here."""
        return [note.stem for note in self._folder.glob("*.live")]

    def last_live(self, model: str) -> VersionKey | None:
        with suppress(OSError, ValueError):
            _, version, generation = (self._folder / f"{model}.live").read_text().rsplit("-", 2)
            return VersionKey(model, int(version), int(generation))
        return None
