"""YOLO26n's neck and head on a pretrained timm backbone, trained by Ultralytics at its defaults.

python -m benchmarks.peers.pretrained_yolo FOLDER DATA.yaml MINUTES [NAME=VALUE ...]
"""

import sys
from pathlib import Path

import yaml
from torch import Tensor, nn

from benchmarks.peers.yolo import fresh, stock_layout, ultralytics
from plumeline.networks.backbone import TimmBackbone

BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"
_STOCK_STRIDE_8, _STOCK_STRIDE_16, _STOCK_POOLING = 4, 6, 9


class Trunk(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.backbone = TimmBackbone(BACKBONE, pretrained=True)

    def forward(self, images: Tensor) -> list[Tensor]:
        return self.backbone(images)


def _layout() -> dict:
    """The trunk replaces the stock stages. Every layer keeps its number, which the head refers to."""
    layout, (_, c3, c4, c5) = stock_layout(), Trunk().backbone.channels
    ultralytics.nn.tasks.TorchVision = Trunk  # the one kind of layer that may give several outputs
    layers = [[-1, 1, "nn.Identity", []] for _ in range(_STOCK_POOLING)]
    layers[0] = [-1, 1, "TorchVision", [c5]]
    layers[_STOCK_STRIDE_8], layers[_STOCK_STRIDE_16] = [0, 1, "Index", [c3, 1]], [0, 1, "Index", [c4, 2]]
    layers[-1] = [0, 1, "Index", [c5, 3]]
    return layout | {"backbone": layers + layout["backbone"][_STOCK_POOLING:]}


def train(folder: Path, data: Path, minutes: float, **options: object) -> Path:
    settings = {"imgsz": 512, "val": False, "plots": False, "project": folder, "name": "run"} | options
    fresh(folder, _layout()).train(data=data, time=minutes / 60, **settings)
    return folder / "run/weights/last.pt"


if __name__ == "__main__":
    from benchmarks.peers.pretrained_yolo import train  # so that the saved weights name this module

    pairs = (pair.split("=") for pair in sys.argv[4:])
    options = {name: yaml.safe_load(value) for name, value in pairs}
    print(train(Path(sys.argv[1]).resolve(), Path(sys.argv[2]), float(sys.argv[3]), **options))
