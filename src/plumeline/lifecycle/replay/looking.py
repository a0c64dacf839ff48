"""Every version's reply to every frame of a recording. It is decoded once, or not at all if cached."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, TypeAdapter

from plumeline import __version__
from plumeline.datasets.footage import Recording
from plumeline.evaluation.cache import identity_of
from plumeline.inference.predictor import Predictor, PreparedImage
from plumeline.lifecycle.replay.cache import Entry
from plumeline.lifecycle.replay.footage_set import CameraSettings
from plumeline.lifecycle.replay.playing import Played, Player, Progress
from plumeline.media import images
from plumeline.schema.prediction import Reply
from plumeline.video.thumbnail import THUMBNAIL_SIDE, Thumbnail


class Shot(BaseModel):
    """What the watcher knows of a frame without a model."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    time: float
    seconds: float
    problem: str | None = None
    digest: str = ""
    png: bytes = b""
    """Its thumbnail."""

    @classmethod
    def of(cls, played: Played) -> "Shot":
        shot = cls(time=played.time, seconds=played.seconds, problem=played.problem)
        if played.frame:
            shot.digest = played.frame.digest
            shot.png = images.encode(played.frame.thumbnail, ".png")
        return shot

    def thumbnail(self) -> Thumbnail | None:
        if not self.png:
            return None
        return np.asarray(cv2.imdecode(np.frombuffer(self.png, np.uint8), cv2.IMREAD_GRAYSCALE), np.uint8)


class _Notes(BaseModel):
    """The line after the last shot."""

    notes: list[str]
    length: float | None = None


_LINE = TypeAdapter[Shot | _Notes](Shot | _Notes)


@dataclass(frozen=True)
class Viewer:
    predictor: Predictor
    floor: float
    """The confidence that its replies must reach down to."""


def _replies(viewers: Sequence[Viewer], data: bytes, tile: int | None) -> Iterator[Reply]:
    """Versions that take the same input share it."""
    inputs: dict[tuple[int, str], PreparedImage] = {}
    for viewer in viewers:
        predictor = viewer.predictor
        form = predictor.spec.image_size, repr(predictor.spec.imported)
        if form not in inputs:
            inputs[form] = predictor.prepare(data, tile=tile)
        prepared = replace(inputs[form], threshold=viewer.floor)
        yield predictor.finish(prepared, predictor.run([prepared])[0])


class Looks(ExitStack):
    def __init__(
        self, cache: Path, recording: Recording, settings: CameraSettings, viewers: Sequence[Viewer]
    ) -> None:
        super().__init__()
        self._recording = recording
        self._settings = settings
        self._viewers = viewers
        self._tile = settings.camera.tile
        played = f"{recording.digest}{recording.files}{recording.interval}{settings.every}{__version__}"
        self._shots = Entry(cache, f"{played}{THUMBNAIL_SIDE}", self)
        self._replies = [
            Entry(cache, f"{played}{identity_of(viewer.predictor)}{viewer.floor}{self._tile}", self)
            for viewer in viewers
        ]
        self.notes: list[str] = []
        """What was passed over or assumed. Known once all the looks have been read."""
        self.length: float | None = None
        """The player's. Known as late."""

    def make(self, progress: Progress) -> None:
        """Those that the cache lacks."""
        lacking = [number for number, entry in enumerate(self._replies) if not entry.is_filled]
        if self._shots.is_filled and not lacking:
            return
        viewers = [self._viewers[number] for number in lacking]
        player = Player(self._recording, self._settings.every, progress)
        with ExitStack() as entries:
            add_shot = entries.enter_context(self._shots.filling())
            adders = [entries.enter_context(self._replies[number].filling()) for number in lacking]
            for played in player.frames():
                add_shot(Shot.of(played).model_dump_json())
                if played.frame:
                    for add, reply in zip(
                        adders, _replies(viewers, played.frame.data, self._tile), strict=True
                    ):
                        add(reply.to_json())
            add_shot(_Notes(notes=player.notes, length=player.length).model_dump_json())

    def read(self, progress: Progress) -> Iterator[tuple[Shot, Sequence[Reply | None]]]:
        """Each shot, with each version's reply if it has a picture."""
        replies = [entry.lines() for entry in self._replies]
        for line in self._shots.lines(progress):
            if isinstance(shot := _LINE.validate_json(line), _Notes):
                self.notes, self.length = shot.notes, shot.length
            else:
                yield shot, [Reply.model_validate_json(next(own)) if shot.png else None for own in replies]
