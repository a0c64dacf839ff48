"""Per-image results: all that metrics, intervals and the gate need, without the pictures."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel

from plumeline.models.definition import Task
from plumeline.schema.prediction import with_odds
from plumeline.schema.spec import RESULTS, DatasetRecord, Metrics, Precision


class ImageResult(BaseModel):
    """Amounts count boxes for the detector and pixels for the segmenter."""

    name: str
    key: str
    seen: bool = False
    """Whether the version was trained on this picture, or on a copy of it."""
    same_view: bool = False
    """Whether it was trained on another frame of this view. With `seen`: its record cannot tell which."""
    scene: int | None = None
    """The same for the frames of one view. Release 0.1.0 recorded neither this nor `generated`."""
    generated: bool | None = None
    blind: bool = False
    """Whether too little can be seen in it for a verdict of no smoke."""
    score: float
    truth: int
    """The amount of labelled smoke; 0 for a smoke-free image."""
    size: float = 0
    """√(box area / image area) of the largest plume."""
    confidences: list[float] = []
    """One for each prediction, best first, whatever the threshold."""
    claimed: list[int] = []
    """Each prediction's amount."""
    correct: list[int] = []
    """How much of that is right. A box is right from an IoU of 0.5."""

    def with_odds(self, factor: float) -> Self:
        confidences = [with_odds(confidence, factor) for confidence in self.confidences]
        return self.model_copy(update={"score": with_odds(self.score, factor), "confidences": confidences})

    def amounts(self, threshold: float) -> tuple[int, int]:
        """Correct and claimed, over the predictions that pass."""
        kept = sum(confidence >= threshold for confidence in self.confidences)
        return sum(self.correct[:kept]), sum(self.claimed[:kept])

    def is_right(self, threshold: float) -> bool:
        """Whether smoke was flagged if, and only if, there is some. No verdict is never right."""
        if self.blind and self.score < threshold:
            return False
        return (self.score >= threshold) == (self.truth > 0)


class Evaluation(BaseModel):
    task: Task
    dataset: DatasetRecord
    precision: Precision
    threshold: float
    metrics: Metrics
    images: list[ImageResult]

    @property
    def has_scenes(self) -> bool:
        return all(image.scene is not None for image in self.images)

    @property
    def seen(self) -> int:
        return sum(image.seen for image in self.images)

    @property
    def same_view(self) -> int:
        return sum(image.same_view and not image.seen for image in self.images)

    @classmethod
    def stored_in(cls, folder: Path) -> Self:
        return cls.model_validate_json((folder / RESULTS).read_bytes())
