"""Footage together with the settings of its cameras: all that a replay needs but the versions."""

import hashlib
import zipfile
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from plumeline.cameras.config.model import DEMO_SOURCES, Camera
from plumeline.cameras.config.reader import ConfigFile
from plumeline.core.errors import InvalidRequest
from plumeline.core.files import VIDEO_SUFFIXES
from plumeline.datasets.footage import Recording, read_footage
from plumeline.schema.footage import FootageRecord

_MANIFEST = "footage.json"
_LIVE_ONLY = {"source", "verify_tls", "model", "ref"}
"""A replay has its own pictures and versions. A source may hold a password, and is never stored."""


class CameraSettings(BaseModel):
    given: dict[str, Any] = {}
    """As in a cameras file."""
    every: float | None = None
    """Seconds between looks. None where the source is a folder, whose pictures are all looked at."""

    @classmethod
    def of(cls, camera: Camera) -> Self:
        is_video = Path(camera.source).suffix.lower() in VIDEO_SUFFIXES
        is_paced = camera.is_url or is_video or camera.source in DEMO_SOURCES
        given = camera.model_dump(mode="json", exclude=_LIVE_ONLY, exclude_unset=True, exclude_none=True)
        return cls(given=given, every=camera.every if is_paced else None)

    @property
    def camera(self) -> Camera:
        return Camera.model_validate(self.given | {"source": "footage"})


def _settings_in(file: Path, names: list[str], notes: list[str]) -> dict[str, CameraSettings]:
    cameras = ConfigFile(file).config.cameras
    if (unknown := [name for name in names if name not in cameras]) == names:
        raise InvalidRequest(
            f"{file} has none of the footage's cameras, such as {names[0]}. Give them the same names in both."
        )
    if unknown:
        notes.append(f"Not in {file}, and so replayed with the defaults: {', '.join(unknown)}.")
    return {name: CameraSettings.of(cameras[name]) for name in names if name in cameras}


class FootageSet(BaseModel):
    name: str
    recordings: list[Recording]
    cameras: dict[str, CameraSettings] = {}
    notes: list[str] = []

    @classmethod
    def read(cls, path: Path, cameras_file: Path | None = None) -> Self:
        footage = read_footage(path)
        notes = list(footage.notes)
        names = list(dict.fromkeys(recording.camera for recording in footage.recordings))
        cameras = _settings_in(cameras_file, names, notes) if cameras_file else {}
        return cls(name=footage.name, recordings=list(footage.recordings), cameras=cameras, notes=notes)

    def settings_of(self, recording: Recording) -> CameraSettings:
        return self.cameras.get(recording.camera, CameraSettings())

    @cached_property
    def record(self) -> FootageRecord:
        facts = sorted(
            one.model_dump_json(exclude={"folder", "files"}) + self.settings_of(one).model_dump_json()
            for one in self.recordings
        )
        return FootageRecord(
            name=self.name,
            fingerprint=hashlib.sha256("".join(facts).encode()).hexdigest()[:16],
            recordings=len(self.recordings),
            fires=sum(one.onset is not None for one in self.recordings),
        )

    def pack(self, file: Path) -> None:
        """Each recording goes in a folder that is named by its number."""
        moved = [one.model_copy(update={"folder": Path(str(n))}) for n, one in enumerate(self.recordings)]
        with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
            for recording, packed in zip(self.recordings, moved, strict=True):
                for name in recording.files:
                    archive.write(recording.folder / name, packed.folder / name)
            manifest = FootageSet(name=self.name, recordings=moved, cameras=self.cameras)
            archive.writestr(_MANIFEST, manifest.model_dump_json())

    @classmethod
    def unpack(cls, file: Path, folder: Path, name: str) -> Self:
        with zipfile.ZipFile(file) as archive:
            packed = cls.model_validate_json(archive.read(_MANIFEST))
            archive.extractall(folder)
        moved = [
            one.model_copy(update={"folder": folder / str(n)}) for n, one in enumerate(packed.recordings)
        ]
        return cls(name=name, recordings=moved, cameras=packed.cameras)
