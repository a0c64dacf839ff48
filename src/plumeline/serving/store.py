"""The model store: a bounded cache of TorchServe archives, and a note of the last live champions."""

import logging
import shutil
import tempfile
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from model_archiver.model_archiver import ModelArchiver
from model_archiver.model_archiver_config import ModelArchiverConfig

from plumeline.core.assets import asset
from plumeline.core.catalog import TASKS, task_of
from plumeline.core.errors import BrokenVersion, Unavailable
from plumeline.core.spec import Spec
from plumeline.registry.versions import Registry

_PARTIAL = ".partial-"


@dataclass(frozen=True)
class VersionKey:
    model: str
    version: int
    generation: int

    @property
    def name(self) -> str:
        """Of its archive, and of its model in TorchServe."""
        return f"{self.model}-{self.version}-{self.generation}"


class Store:
    def __init__(self, folder: Path, registry: Registry, capacity: int) -> None:
        self._folder, self._registry, self._capacity = folder, registry, capacity
        for leftover in folder.glob(f"{_PARTIAL}*"):
            shutil.rmtree(leftover)

    def _build(self, key: VersionKey, archive: Path) -> Spec:
        """In a folder of its own, which is renamed only once it is whole. The handler is always ours."""
        with tempfile.TemporaryDirectory(prefix=_PARTIAL, dir=self._folder) as scratch:
            (files := Path(scratch, "files")).mkdir()
            spec = self._registry.download(key.model, key.version, files)
            handler = str(asset("handlers") / f"{task_of(key.model)}_handler.py")
            ModelArchiver.generate_model_archive(
                ModelArchiverConfig(
                    key.name, handler, str(key.version), export_path=scratch, archive_format="no-archive"
                )
            )
            for file in files.iterdir():
                file.rename(Path(scratch, key.name, file.name))
            Path(scratch, key.name).rename(archive)
        return spec

    def fetch(self, key: VersionKey) -> Spec:
        """Make sure that the version's archive is here and whole."""
        archive = self._folder / key.name
        with suppress(BrokenVersion):
            (spec := Spec.read(archive)).verify(archive)
            archive.touch()
            return spec
        try:
            shutil.rmtree(archive, ignore_errors=True)
            return self._build(key, archive)
        except OSError as error:
            raise Unavailable(
                f"{key.model} version {key.version} could not be written to the model store "
                f"({error.strerror}). Free some disk space."
            ) from None

    def prune(self, in_use: Collection[VersionKey]) -> None:
        """Remove the least recently used archives beyond the capacity."""
        kept = {key.name for key in (*in_use, *map(self.last_live, TASKS)) if key}
        spare = [
            f for f in self._folder.glob("[a-z]*-*-*") if (f / "MAR-INF").is_dir() and f.name not in kept
        ]
        spare.sort(key=lambda archive: -archive.stat().st_mtime)
        for archive in spare[max(0, self._capacity - len(kept)) :]:
            shutil.rmtree(archive, ignore_errors=True)

    def note_live(self, key: VersionKey) -> None:
        try:
            (partial := self._folder / f"{key.model}.next").write_text(key.name)
            partial.replace(self._folder / f"{key.model}.live")
        except OSError as error:
            logging.getLogger(__name__).warning("The live version could not be noted: %s", error)

    def last_live(self, model: str) -> VersionKey | None:
        with suppress(OSError, ValueError):
            _, version, generation = (self._folder / f"{model}.live").read_text().split("-")
            return VersionKey(model, int(version), int(generation))
        return None
