"""BEPA-Net, the segmenter."""

from typing import Literal

from plumeline.models.definition import Architecture, BackboneName, ModelDefinition, Width
from plumeline.models.presets import ACCURATE, FAST


class SegmenterArchitecture(Architecture):
    task: Literal["masks"] = "masks"
    backbone: BackboneName = "resnet50.a1_in1k"
    output_stride: Literal[8, 16] = 8
    width: Width = 256
    atrous: bool = True
    ppm: bool = True
    bem: bool = True
    pam: bool = True


BEPANET = ModelDefinition(
    name="bepanet",
    title="BEPA-Net",
    architecture=SegmenterArchitecture,
    network="plumeline.networks.bepanet.network:BepaNet",
    loss_parameters=("dice", "miss_weight", "hard_negatives"),
    presets={
        "paper": {
            "epochs": 50, "image_size": 256, "optimizer": "sgd", "lr": 1e-4, "weight_decay": 1e-4,
            "schedule": "step", "patience": 50,
        },
        "fast": FAST | {
            "epochs": 20, "image_size": 512, "train_scale": 0.75, "output_stride": 16, "width": 32,
            "dice": 1, "miss_weight": 0.7, "hard_negatives": 0.1,
            "zoom": 2, "haze": 0.5, "transplant": 0.4,
        },
        "accurate": ACCURATE | {
            "output_stride": 16, "width": 32, "dice": 1, "miss_weight": 0.6, "hard_negatives": 0.1,
        },
    },
)  # fmt: skip
