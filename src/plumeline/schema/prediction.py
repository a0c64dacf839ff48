"""The reply to one image, in pixels of the upright original."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from plumeline.core.errors import CannotSee

Box = tuple[float, float, float, float]
"""Left, top, right, bottom."""

Format = Literal["json", "overlay", "mask"]

Novelty = Literal["new", "familiar"]

Blindness = Literal["too_small", "too_dark", "too_bright", "blank", "blurred", "noise"]
_BLINDNESS: dict[Blindness, str] = {
    "too_small": "too small",
    "too_dark": "too dark",
    "too_bright": "too bright",
    "blank": "blank",
    "blurred": "too blurred",
    "noise": "only noise",
}
"""Why nothing can be seen, in words that follow "the picture is"."""


def in_words(reasons: Iterable[Blindness]) -> str:
    return " or ".join(_BLINDNESS[reason] for reason in dict.fromkeys(reasons))


def cannot_see(what: str, reasons: Iterable[Blindness]) -> CannotSee:
    return CannotSee(
        f"Nothing can be seen: {what} is {in_words(reasons)}, so smoke is not ruled out. Check the camera."
    )


def with_odds(confidence: Any, factor: Any) -> Any:
    """A confidence, or an array of them, with its odds multiplied by `factor`."""
    return confidence * factor / (confidence * factor + (1 - confidence))


class Rle(BaseModel):
    """A mask in COCO's compressed run-length encoding."""

    size: Annotated[list[int], Field(description="Height and width", min_length=2, max_length=2)]
    counts: str


class Prediction(BaseModel):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    x: float = Field(description="The centre")
    y: float = Field(description="The centre")
    width: float
    height: float
    confidence: float
    class_name: str = Field(default="smoke", alias="class")
    class_id: int = 0
    rle: Rle | None = Field(default=None, description="Masks only")
    coverage: float | None = Field(default=None, description="Masks only: this region's share of the image")
    novelty: Novelty | None = Field(
        default=None,
        description="Videos only: how its place compares with the earlier frames, if that is clear",
    )

    @classmethod
    def from_xyxy(
        cls, box: Box, confidence: float, rle: Rle | None = None, coverage: float | None = None
    ) -> Self:
        left, top, right, bottom = (round(side * 4) / 4 for side in box)  # quarters are exact in binary
        x, y, width, height = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
        return cls(x=x, y=y, width=width, height=height, confidence=confidence, rle=rle, coverage=coverage)

    @property
    def xyxy(self) -> Box:
        dx, dy = self.width / 2, self.height / 2
        return self.x - dx, self.y - dy, self.x + dx, self.y + dy


class ModelId(BaseModel):
    name: str
    version: int


class ImageSize(BaseModel):
    width: int
    height: int


def resized(box: Box, old: ImageSize, new: ImageSize) -> Box:
    across, down = new.width / old.width, new.height / old.height
    return box[0] * across, box[1] * down, box[2] * across, box[3] * down


class Reply(BaseModel):
    model: ModelId
    image: ImageSize
    smoke: bool
    score: float = Field(description="The image's smoke score, whatever the threshold")
    threshold: float = Field(description="The confidence that a prediction needed")
    default_threshold: float | None = Field(default=None, description="The version's own, if that differs")
    time: float = Field(description="Seconds spent decoding and predicting")
    predictions: list[Prediction] = Field(description="Best first")
    coverage: float | None = Field(default=None, description="Masks only: the smoke's share of the image")
    ignored: list[Prediction] | None = Field(default=None, description="Those that lie in ignored zones")
    blind: Blindness | None = Field(default=None, description="Why little or nothing can be seen, if so")

    @property
    def cannot_see(self) -> bool:
        """Whether there is no verdict. Smoke that is found is reported even in a blind picture."""
        return self.blind is not None and not self.smoke

    def answered(self) -> Self:
        """This reply, or CannotSee where it would pass for "no smoke" without the model having seen."""
        if self.blind and self.cannot_see:
            raise cannot_see("the picture", [self.blind])
        return self

    @property
    def own_threshold(self) -> float:
        return self.default_threshold or self.threshold

    def at(self, threshold: float) -> Self:
        """What the same request would give at a threshold no lower than this reply's."""
        kept = [found for found in self.predictions if found.confidence >= threshold]
        coverage = None if self.coverage is None else min(1.0, sum(found.coverage or 0 for found in kept))
        changes = {"predictions": kept, "smoke": bool(kept), "threshold": threshold, "coverage": coverage}
        own = self.own_threshold
        return self.model_copy(update=changes | {"default_threshold": None if own == threshold else own})

    def with_odds(self, factor: float) -> Self:
        """The same findings on another scale of scores. Its thresholds are left as they are."""
        predictions = [
            found.model_copy(update={"confidence": with_odds(found.confidence, factor)})
            for found in self.predictions
        ]
        return self.model_copy(update={"predictions": predictions, "score": with_odds(self.score, factor)})

    def to_json(self) -> str:
        return self.model_dump_json(exclude_none=True)
