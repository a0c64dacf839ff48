"""A camera's memory of its view, which gives each prediction its `novelty`. No I/O.

What it learns depends on the pictures alone, so it serves every model, version and threshold.
"""

from dataclasses import dataclass
from typing import Annotated, Any

import cv2
import numpy as np
from pydantic import PlainSerializer, PlainValidator

from plumeline.media import images
from plumeline.schema.prediction import ImageSize, Reply, resized
from plumeline.video.background import SPAN_SECONDS, Background
from plumeline.video.novelty import Changes
from plumeline.video.thumbnail import Thumbnail

_MOST_STRANGERS = 2
_BLUR = 0.7
"""In pixels. It evens out grain, and the softening that aligning a frame causes."""


def _restored(value: Background | dict[str, Any]) -> Background:
    return value if isinstance(value, Background) else Background.from_stored(value)


@dataclass(frozen=True)
class Impression:
    """What the memory made of one frame, for any version's reply to it."""

    changes: Changes | None
    thumbnail: ImageSize

    def with_novelty(self, reply: Reply) -> Reply:
        if not self.changes:
            return reply
        predictions = []
        for found in reply.predictions:
            novelty = self.changes.novelty(resized(found.xyxy, reply.image, self.thumbnail))
            predictions.append(found.model_copy(update={"novelty": novelty}))
        return reply.model_copy(update={"predictions": predictions})


@dataclass
class Memory:
    """Plain data, which pydantic stores as JSON."""

    background: (
        Annotated[Background, PlainValidator(_restored), PlainSerializer(Background.to_stored)] | None
    ) = None
    strangers: int = 0
    """Frames in a row that showed something else. A bird on the lens is not yet a pan."""

    def _changes(self, time: float, thumbnail: Thumbnail) -> Changes | None:
        frame = np.asarray(cv2.GaussianBlur(thumbnail.astype(np.float32), (0, 0), _BLUR), np.float32)
        background = self.background
        if background and time - background.time <= SPAN_SECONDS:
            if changes := background.take_in(time, frame):
                self.strangers = 0
                return changes if background.is_known else None
            if background.is_known and self.strangers < _MOST_STRANGERS:
                self.strangers += 1
                return None
        self.background = Background.of(time, frame)
        self.strangers = 0
        return None

    def take_in(self, time: float, thumbnail: Thumbnail, blind: bool) -> Impression:
        """Learn from the next frame."""
        width, height = images.size_of(thumbnail)
        changes = None if blind else self._changes(time, thumbnail)
        return Impression(changes, ImageSize(width=width, height=height))

    def see(self, time: float, reply: Reply, thumbnail: Thumbnail) -> Reply:
        """Learn from the next frame, and return its reply with each prediction's novelty."""
        return self.take_in(time, thumbnail, reply.blind is not None).with_novelty(reply)
