"""Decode, resize, run and post-process: the one path from image bytes to a reply."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from plumeline.core.catalog import TASKS
from plumeline.core.errors import BrokenVersion
from plumeline.core.geometry import Floats, Size
from plumeline.core.prediction import Blindness, ImageSize, ModelId, Reply, with_odds
from plumeline.core.spec import OperatingPoint, Precision, Spec
from plumeline.inference.boxes import find_boxes
from plumeline.inference.engine import Engine, open_engine
from plumeline.inference.regions import find_regions
from plumeline.inference.views import Framing, View
from plumeline.inference.visibility import blindness
from plumeline.media import images

_FINDERS = {"boxes": find_boxes, "masks": find_regions}


@dataclass(frozen=True)
class Job:
    """An image that is ready for the engine."""

    views: list[View]
    threshold: float
    started: float
    blind: Blindness | None


class Predictor:
    def __init__(self, spec: Spec, engine: Engine, version: int = 0) -> None:
        self.spec, self.engine = spec, engine
        self.model = ModelId(
            name=next(name for name, task in TASKS.items() if task == spec.task), version=version
        )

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
    ) -> Job:
        """`size` is the original's, where `data` holds a smaller copy of it."""
        started, image_size = time.perf_counter(), self.spec.image_size
        stored_size = size or images.open_image(data).size  # not yet upright, which only the parts depend on
        picture = images.decode(data, Framing.of(stored_size, image_size, tile).detail)
        framing = Framing.of(size or picture.size, image_size, tile)
        views = framing.views(picture.pixels)
        width, height = views[0].content
        blind = blindness(views[0].pixels[:height, :width], framing.size)
        return Job(views, self.threshold if confidence is None else confidence, started, blind)

    def run(self, jobs: Sequence[Job]) -> list[list[Floats]]:
        outputs = iter(self.engine.run([view.pixels for job in jobs for view in job.views]))
        return [[next(outputs) for _ in job.views] for job in jobs]

    def finish(self, job: Job, outputs: Sequence[Floats]) -> Reply:
        if not all(np.isfinite(output).all() for output in outputs):
            raise BrokenVersion("The network's output is not a number. Use another version.")
        odds = self.point.odds
        least = with_odds(job.threshold, 1 / odds) * (1 - 1e-9)  # rounding must not lose one at the threshold
        predictions, score = _FINDERS[self.spec.task](job.views, outputs, least)
        width, height = job.views[0].window[2:]
        reply = Reply(
            model=self.model,
            image=ImageSize(width=width, height=height),
            smoke=bool(predictions),
            score=score,
            threshold=job.threshold,
            default_threshold=None if job.threshold == self.threshold else self.threshold,
            time=round(time.perf_counter() - job.started, 5),
            predictions=predictions,
            coverage=min(1, sum(p.coverage or 0 for p in predictions)) if self.spec.task == "masks" else None,
            blind=job.blind,
        )
        return reply.with_odds(odds).at(job.threshold)

    def predict(self, data: bytes, confidence: float | None = None, tile: int | None = None) -> Reply:
        """A blind picture does not raise: its reply has `blind`, and `Reply.answered` refuses it."""
        job = self.prepare(data, confidence, tile)
        return self.finish(job, self.run([job])[0])
