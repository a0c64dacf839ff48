"""Training settings, and the presets of each model."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from plumeline.core.architecture import Architecture, DetectorArchitecture, SegmenterArchitecture
from plumeline.core.catalog import task_of
from plumeline.core.errors import InvalidRequest, in_one_line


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
    freeze_stem: bool = False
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


_LIGHT = "mobilenetv3_large_100.ra_in1k"
_FAST = {
    "backbone": _LIGHT, "optimizer": "adamw", "lr": 2e-3, "backbone_lr": 0.3, "weight_decay": 0.03,
    "schedule": "cosine", "warmup_epochs": 1, "canvas": 0.75, "scale": 0.3, "stretch": 0.3, "shift": 0.1,
    "zoom": 1.8, "freeze_stem": True, "averaging": 0.15, "colour": 0.6, "multi_scale": 0.15,
    "synthetic": 0.15, "degrade": 0.12,
}  # fmt: skip
_ACCURATE = _FAST | {
    "backbone": "vit_small_patch14_dinov2.lvd142m", "backbone_lr": 0.01, "freeze_stem": False, "epochs": 10,
    "image_size": 512, "train_scale": 0.75, "multi_scale": 0, "weight_decay": 0.05, "warmup_epochs": 0.3,
    "haze": 0.4, "int8": False,
}  # fmt: skip

PRESETS: dict[str, dict[str, dict[str, Any]]] = {
    "dcnfyolo": {
        "paper": {
            "epochs": 100, "image_size": 640, "optimizer": "nesterov", "lr": 0.01, "momentum": 0.937,
            "weight_decay": 5e-4, "schedule": "linear", "warmup_epochs": 3, "accumulate_to": 64,
            "mosaic": 1, "scale": 0.5, "shift": 0.1, "colour": 1, "multi_scale": 0.5, "patience": 100,
        },
        "fast": _FAST | {
            "epochs": 40, "image_size": 384, "widths": (64, 96, 128), "mosaic": 0.4, "objectness": 3,
            "hard_negatives": 0.005, "haze": 0.4,
        },
        "accurate": _ACCURATE | {
            "widths": (64, 96, 128), "objectness": 3, "hard_negatives": 0.01, "mosaic": 0.3,
        },
    },
    "bepanet": {
        "paper": {
            "epochs": 50, "image_size": 256, "optimizer": "sgd", "lr": 1e-4, "weight_decay": 1e-4,
            "schedule": "step", "patience": 50,
        },
        "fast": _FAST | {
            "epochs": 20, "image_size": 512, "train_scale": 0.75, "output_stride": 16, "width": 32,
            "dice": 1, "miss_weight": 0.7, "hard_negatives": 0.1,
            "zoom": 2, "haze": 0.5, "transplant": 0.4,
        },
        "accurate": _ACCURATE | {
            "output_stride": 16, "width": 32, "dice": 1, "miss_weight": 0.6, "hard_negatives": 0.1,
        },
    },
}  # fmt: skip

_OTHER_MODELS = {"dcnfyolo": {"dice", "miss_weight", "transplant"}, "bepanet": {"objectness", "wiou"}}
"""Recipe fields that would do nothing for this model."""

_ARCHITECTURES: dict[str, type[DetectorArchitecture | SegmenterArchitecture]] = {
    "boxes": DetectorArchitecture,
    "masks": SegmenterArchitecture,
}


def configure(model: str, preset: str, options: Mapping[str, Any]) -> tuple[Architecture, Recipe]:
    """A preset with `options` laid over it. Values may be text, as MLflow passes them."""
    kind = _ARCHITECTURES[task_of(model)]
    if preset not in PRESETS[model]:
        raise InvalidRequest(f"There is no preset {preset!r}. Use one of {', '.join(PRESETS[model])}.")
    structural = set(kind.model_fields) - {"task"}
    known = (structural | set(Recipe.model_fields)) - _OTHER_MODELS[model] - {"anchors"}  # those are fitted
    if unknown := set(options) - known:
        raise InvalidRequest(
            f"{model} has no parameter {', '.join(sorted(unknown))}. It has: {', '.join(sorted(known))}."
        )
    values = PRESETS[model][preset] | dict(options)
    if isinstance(values.get("widths"), str):
        values["widths"] = values["widths"].split(",")
    try:
        architecture = kind.model_validate({key: values.pop(key) for key in structural & set(values)})
        return architecture, Recipe.model_validate(values)
    except ValidationError as error:
        raise InvalidRequest(f"A parameter is not valid. {in_one_line(error)}.") from None
