"""The pictures that an evaluation keeps of its mistakes, and several versions' results drawn on them."""

import tempfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from pydantic import TypeAdapter

from plumeline.media import images, overlay
from plumeline.registry.artifacts import ArtifactFolder
from plumeline.registry.runs import Run
from plumeline.schema.prediction import Reply

LABELLED = "labelled"
"""A folder with each image that the version got wrong, by key, with only its labels drawn."""
PREDICTIONS = "predictions.json"
"""The reply to every image in which it marked something, by key, to draw on another version's mistakes."""
REPLIES = TypeAdapter(dict[str, Reply])
_DRAWN = "mistakes"
"""All that release 0.1.0 kept: up to 60 mistakes of each kind, with the predictions already drawn."""


class Gallery:
    def __init__(self, run: Run | None) -> None:
        """`run` is the evaluation's, if there is one."""
        self._run = run
        self.was_recorded = run is not None

    @cached_property
    def _folders(self) -> dict[str, ArtifactFolder]:
        """Each is listed only once."""
        if not self._run:
            return {}
        with self._run.connection.talking() as client:
            root = client.get_run(self._run.id).info.artifact_uri
        name = LABELLED if self._replies is not None else _DRAWN
        return {name: ArtifactFolder(self._run.connection, f"{root}/evaluation/{name}")}

    @cached_property
    def _replies(self) -> dict[str, Reply] | None:
        stored = self._run.read(f"evaluation/{PREDICTIONS}") if self._run else None
        return REPLIES.validate_json(stored) if stored else None

    def has(self, key: str) -> bool:
        return any(f"{key}.jpg" in folder.sizes for folder in self._folders.values())

    def _picture(self, folder: str, key: str) -> bytes | None:
        if folder not in self._folders or not self.has(key):
            return None
        with tempfile.TemporaryDirectory() as scratch:
            return self._folders[folder].fetch(f"{key}.jpg", Path(scratch)).read_bytes()

    def labelled(self, key: str) -> bytes | None:
        return self._picture(LABELLED, key)

    def result(self, key: str, labelled: bytes | None) -> bytes | None:
        """The image with this version's predictions, given its labelled picture from any version."""
        if self._replies is None:
            return self._picture(_DRAWN, key)
        if labelled is None or key not in self._replies:
            return labelled
        return images.encode(overlay.annotate(images.decode(labelled).pixels, self._replies[key]), ".jpg")


def side_by_side(galleries: Sequence[Gallery], key: str) -> tuple[bytes | None, list[bytes | None]]:
    """An image with its labels, and with each version's predictions too. None where nothing was kept."""
    labelled = next(filter(None, (gallery.labelled(key) for gallery in galleries)), None)
    return labelled, [gallery.result(key, labelled) for gallery in galleries]
