"""Decode, resize, run and post-process: the one path from image bytes to a reply."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from plumeline.core.errors import BrokenVersion
from plumeline.core.geometry import Floats, Size
from plumeline.inference.boxes import find_boxes
from plumeline.inference.engine import Engine, open_engine
from plumeline.inference.regions import find_regions
from plumeline.inference.views import Framing, View
from plumeline.inference.visibility import blindness
from plumeline.media import images
from plumeline.schema.prediction import Blindness, ImageSize, ModelId, Reply, with_odds
from plumeline.schema.spec import OperatingPoint, Precision, Spec

_FINDERS = {"boxes": find_boxes, "masks": find_regions}


@dataclass(frozen=True)
class PreparedImage:
    """An image that is ready for the engine."""

    views: list[View]
    threshold: float
    started: float
    blind: Blindness | None


class Predictor:
    def __init__(self, spec: Spec, engine: Engine, version: int = 0) -> None:
        self.spec = spec
        self.engine = engine
        self.model = ModelId(name=spec.model, version=version)

    @classmethod
    def load(
        cls,
        folder: Path,
        version: int = 0,
        device: str | None = None,
        precision: Precision | None = None,
        threads: int | None = None,
    ) -> Self:
        spec = Spec.read(folder)
        return cls(spec, open_engine(folder, spec, device, precision, threads), version)

    @property
    def point(self) -> OperatingPoint:
        return self.spec.point_at(self.engine.precision)

    @property
    def threshold(self) -> float:
        return self.point.threshold

    def prepare(
        self, data: bytes, confidence: float | None = None, tile: int | None = None, size: Size | None = None
    ) -> PreparedImage:
        """`size` is the original's, where `data` holds a smaller copy of it."""
        started, image_size = time.perf_counter(), self.spec.image_size
        stored_size = size or images.open_image(data).size  # not yet upright, which only the parts depend on
        picture = images.decode(data, Framing.of(stored_size, image_size, tile).detail)
        framing = Framing.of(size or picture.size, image_size, tile)
        views = framing.views(picture.pixels)
        width, height = views[0].content
        blind = blindness(views[0].pixels[:height, :width], framing.size)
        return PreparedImage(views, self.threshold if confidence is None else confidence, started, blind)

    def run(self, batch: Sequence[PreparedImage]) -> list[list[Floats]]:
        outputs = iter(self.engine.run([view.pixels for prepared in batch for view in prepared.views]))
        return [[next(outputs) for _ in prepared.views] for prepared in batch]

    def finish(self, prepared: PreparedImage, outputs: Sequence[Floats]) -> Reply:
        if not all(np.isfinite(output).all() for output in outputs):
            raise BrokenVersion("The network's output is not a number. Use another version.")
        odds = self.point.odds
        # Rounding must not lose a finding that lies exactly at the threshold.
        least = with_odds(prepared.threshold, 1 / odds) * (1 - 1e-9)
        predictions, score = _FINDERS[self.spec.task](prepared.views, outputs, least)
        width, height = prepared.views[0].window[2:]
        reply = Reply(
            model=self.model,
            image=ImageSize(width=width, height=height),
            smoke=bool(predictions),
            score=score,
            threshold=prepared.threshold,
            default_threshold=None if prepared.threshold == self.threshold else self.threshold,
            time=round(time.perf_counter() - prepared.started, 5),
            predictions=predictions,
            coverage=min(1, sum(p.coverage or 0 for p in predictions)) if self.spec.task == "masks" else None,
            blind=prepared.blind,
        )
        return reply.with_odds(odds).at(prepared.threshold)

    def predict(self, data: bytes, confidence: float | None = None, tile: int | None = None) -> Reply:
        """A blind picture does not raise: its reply has `blind`, and `Reply.answered` refuses it."""
        prepared = self.prepare(data, confidence, tile)
        return self.finish(prepared, self.run([prepared])[0])
