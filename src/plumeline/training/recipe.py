"""Training settings, from a preset and the options laid over it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from plumeline.core.errors import InvalidRequest, in_one_line
from plumeline.models.catalog import MODELS, model_named
from plumeline.models.definition import Architecture, ModelDefinition


class Recipe(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    epochs: int = Field(ge=0)
    minutes: float | None = Field(default=None, gt=0)
    image_size: int = Field(ge=96, le=2048, multiple_of=32)
    batch_size: int = Field(default=16, ge=2)
    accumulate_to: int = Field(default=1, ge=1)
    seed: int = Field(default=0, ge=0, lt=2**32)
    patience: int = Field(default=30, ge=1)
    validate_every: int = Field(default=1, ge=1)
    pretrained: bool = True
    freeze_stem: bool | None = False
    """None freezes it on a CPU."""
    freeze_backbone: bool | None = None
    """A transformer only. None freezes it on a CPU."""
    mixed_precision: bool = True

    optimizer: Literal["sgd", "nesterov", "adamw"]
    lr: float = Field(gt=0)
    backbone_lr: float = Field(default=1, ge=0)
    momentum: float = Field(default=0.9, ge=0, lt=1)
    weight_decay: float = Field(ge=0)
    schedule: Literal["linear", "cosine", "step"]
    warmup_epochs: float = Field(default=0, ge=0)
    averaging: float = Field(default=0, ge=0, le=1)

    wiou: bool = True
    objectness: float = Field(default=1, gt=0)
    dice: float = Field(default=0, ge=0)
    miss_weight: float = Field(default=0.5, gt=0, lt=1)
    hard_negatives: float = Field(default=0, ge=0)

    distil: bool = False
    """Whether the teacher sees every batch."""
    imitation: float = Field(default=0.5, ge=0, le=1)
    tokens: float = Field(default=1, ge=0)

    augment: bool = True
    train_scale: float = Field(default=1, gt=0, le=1)
    canvas: float = Field(default=1, ge=0.25, le=1)
    mosaic: float = Field(default=0, ge=0, le=1)
    scale: float = Field(default=0, ge=0, lt=1)
    stretch: float = Field(default=0, ge=0, lt=1)
    shift: float = Field(default=0, ge=0, le=0.5)
    zoom: float = Field(default=1, ge=1)
    colour: float = Field(default=0, ge=0, le=1)
    haze: float = Field(default=0, ge=0, lt=1)
    degrade: float = Field(default=0, ge=0, le=1)
    transplant: float = Field(default=0, ge=0, le=1)
    multi_scale: float = Field(default=0, ge=0, lt=1)
    synthetic: float = Field(default=0, ge=0, le=1)
    smoke: Path | None = None

    false_alarms: float = Field(default=0.03, gt=0, lt=1)
    int8: bool = True


def _recipe_parameters(model: ModelDefinition) -> set[str]:
    """Without those that would do nothing for this model."""
    unused = {name for other in MODELS.values() for name in other.loss_parameters} - set(
        model.loss_parameters
    )
    if model.task != "masks":
        unused.add("transplant")
    return set(Recipe.model_fields) - unused


def configure(name: str, preset: str, options: Mapping[str, Any]) -> tuple[Architecture, Recipe]:
    """A preset with `options` laid over it. Values may be text, as MLflow passes them."""
    model = model_named(name)
    if preset not in model.presets:
        raise InvalidRequest(f"There is no preset {preset!r}. Use one of {', '.join(model.presets)}.")
    structural = set(model.architecture.model_fields) - {"task", "anchors"}  # anchors are fitted to the data
    known = structural | _recipe_parameters(model)
    if unknown := set(options) - known:
        raise InvalidRequest(
            f"{name} has no parameter {', '.join(sorted(unknown))}. It has: {', '.join(sorted(known))}."
        )
    values = {**model.presets[preset], **options}
    shape = {key: values.pop(key) for key in structural & set(values)}
    shape |= {
        key: value.split(",") for key, value in shape.items() if isinstance(value, str) and "," in value
    }
    try:
        return model.architecture.model_validate(shape), Recipe.model_validate(values)
    except ValidationError as error:
        raise InvalidRequest(f"A parameter is not valid. {in_one_line(error)}.") from None
