"""DCNFYOLO, the detector."""

from typing import Literal

from pydantic import Field

from plumeline.models.definition import Architecture, BackboneName, ModelDefinition, Width
from plumeline.models.presets import ACCURATE, FAST

CSPDARKNET = "cspdarknet"


class DetectorArchitecture(Architecture):
    task: Literal["boxes"] = "boxes"
    backbone: BackboneName = CSPDARKNET
    widths: tuple[Width, Width, Width] = (128, 256, 512)
    """Channels at strides 8, 16 and 32."""
    anchors: tuple[tuple[float, float], ...] = Field(
        ((10, 13), (16, 30), (33, 23), (30, 61), (62, 45), (59, 119), (116, 90), (156, 198), (373, 326)),
        min_length=9,
        max_length=9,
    )
    """Width and height in input pixels, three for each stride."""
    activation: Literal["silu", "relu"] = "silu"
    """In INT8, ReLU is part of its convolution, where SiLU is a further pass in floating point."""
    saconv: bool = True
    dsconv: bool = True
    eca: bool = True


DCNFYOLO = ModelDefinition(
    name="dcnfyolo",
    title="DCNFYOLO",
    architecture=DetectorArchitecture,
    network="plumeline.networks.dcnfyolo.network:Dcnfyolo",
    loss_parameters=("wiou", "objectness", "hard_negatives"),
    presets={
        "paper": {
            "epochs": 100, "image_size": 640, "optimizer": "nesterov", "lr": 0.01, "momentum": 0.937,
            "weight_decay": 5e-4, "schedule": "linear", "warmup_epochs": 3, "accumulate_to": 64,
            "mosaic": 1, "scale": 0.5, "shift": 0.1, "colour": 1, "multi_scale": 0.5, "patience": 100,
        },
        "fast": FAST | {
            "epochs": 40, "image_size": 384, "widths": (64, 96, 128), "mosaic": 0.4, "objectness": 3,
            "hard_negatives": 0.005, "haze": 0.4,
        },
        "accurate": ACCURATE | {
            "widths": (64, 96, 128), "objectness": 3, "hard_negatives": 0.01, "mosaic": 0.3,
        },
    },
)  # fmt: skip
