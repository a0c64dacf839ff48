"""Decode, resize, run and post-process: the one path from image bytes to a reply."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from plumeline.core.errors import BrokenVersion
from plumeline.core.geometry import Floats, Size
from plumeline.inference import letterbox
from plumeline.inference.boxes import find_boxes
from plumeline.inference.engine import Engine, open_engine
from plumeline.inference.hints import hinted_at
from plumeline.inference.regions import find_regions
from plumeline.inference.views import Framing, View, view_of
from plumeline.inference.visibility import JUDGED_SIDE, blindness
from plumeline.media import images
from plumeline.schema.prediction import Blindness, ImageSize, ModelId, Prediction, Reply, with_odds
from plumeline.schema.spec import OperatingPoint, Precision, Spec

_FINDERS = {"boxes": find_boxes, "masks": find_regions}
Seen = list[tuple[View, Floats]]
"""Each view of one image that was run, with the network's output."""


@dataclass(frozen=True)
class PreparedImage:
    """An image that is ready for the engine."""

    views: list[View]
    """The whole frame first."""
    if_hinted: list[View]
    """Those that are run only where the others hint at smoke."""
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
        return cls(spec, open_engine(folder, spec, spec.device_given(device), precision, threads), version)

    @property
    def point(self) -> OperatingPoint:
        return self.spec.point_at(self.engine.precision)

    @property
    def threshold(self) -> float:
        return self.point.threshold

    def _views(self, picture: images.Picture, tile: int | None) -> tuple[list[View], list[View]]:
        """Those that are always run, and those that need a hint."""
        size, image_size = picture.size, self.spec.image_size
        if imported := self.spec.imported:
            # The closer look is tuned to our own networks, so an imported one gets tiles only by request.
            windows = [(0, 0, *size), *Framing.of(size, image_size, tile or 0).parts]
            return [letterbox.letterboxed(picture, window, imported) for window in windows], []
        framing = Framing.of(size, image_size, tile)
        whole, parts = view_of(picture, (0, 0, *size), image_size), framing.views(picture, framing.parts)
        if tile is None and self.spec.task == "boxes":
            return [whole, *framing.views(picture, framing.scouts)], parts
        return [whole, *parts], []

    def _find(
        self, views: Sequence[View], outputs: Sequence[Floats], threshold: float
    ) -> tuple[list[Prediction], float]:
        if imported := self.spec.imported:
            return find_boxes(views, outputs, threshold, partial(letterbox.detect, imported.layout))
        return _FINDERS[self.spec.task](views, outputs, threshold)

    def prepare(
        self, data: bytes, confidence: float | None = None, tile: int | None = None, size: Size | None = None
    ) -> PreparedImage:
        """`size` is the original's, where `data` holds a smaller copy of it."""
        started = time.perf_counter()
        stored_size = size or images.open_image(data).size  # not yet upright, which only the parts depend on
        detail = Framing.of(stored_size, self.spec.image_size, tile).detail
        picture = images.decode(data, None if self.spec.imported else detail)
        size = size or picture.size
        views, if_hinted = self._views(images.Picture(picture.pixels, size), tile)
        whole = views[0]
        blind = blindness(whole.unpadded if max(whole.content) >= JUDGED_SIDE else picture.pixels, size)
        threshold = self.threshold if confidence is None else confidence
        return PreparedImage(views, if_hinted, threshold, started, blind)

    def _run_views(self, batch: Sequence[Sequence[View]]) -> list[Seen]:
        inputs = [view.pixels for views in batch for view in views]
        outputs = iter(self.engine.run(inputs) if inputs else [])
        return [[(view, next(outputs)) for view in views] for views in batch]

    def run(self, batch: Sequence[PreparedImage]) -> list[Seen]:
        first = self._run_views([prepared.views for prepared in batch])
        chosen = [hinted_at(prepared.if_hinted, seen) for prepared, seen in zip(batch, first, strict=True)]
        return [seen + closer for seen, closer in zip(first, self._run_views(chosen), strict=True)]

    def finish(self, prepared: PreparedImage, seen: Seen) -> Reply:
        views, outputs = zip(*seen, strict=True)
        if not all(np.isfinite(output).all() for output in outputs):
            raise BrokenVersion("The network's output is not a number. Use another version.")
        odds = self.point.odds
        # Rounding must not lose a finding that lies exactly at the threshold.
        least = with_odds(prepared.threshold, 1 / odds) * (1 - 1e-9)
        predictions, score = self._find(views, outputs, least)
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
