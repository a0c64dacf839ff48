"""A third model, as small as can be: a definition and its network."""

from typing import Literal

from torch import nn
from torch.nn import functional as F

from plumeline.models.definition import Architecture, ModelDefinition
from plumeline.networks.base import Network
from plumeline.networks.layers.conv import cbr


class ToyArchitecture(Architecture):
    task: Literal["masks"] = "masks"
    backbone: str = "none"
    channels: int = 4


class Toy(Network):
    def __init__(self, architecture, pretrained):
        super().__init__()
        self.layers = nn.Sequential(nn.AvgPool2d(4), cbr(3, architecture.channels, 3))
        self.head = nn.Conv2d(architecture.channels, 1, 1)

    def forward(self, images):
        return self.head(self.layers(images))

    def make_loss(self, image_size):
        return ToyLoss()

    def finish(self, logits):
        return logits[:, 0].float()


class ToyLoss(nn.Module):
    def forward(self, logits, masks):
        return F.binary_cross_entropy_with_logits(logits.float(), F.avg_pool2d(masks.float(), 4))


RECIPE = {
    "epochs": 2,
    "image_size": 96,
    "optimizer": "adamw",
    "lr": 0.01,
    "weight_decay": 0,
    "schedule": "cosine",
}
TOY = ModelDefinition("toy", "Toy", ToyArchitecture, "support.toy:Toy", {"fast": RECIPE | {"int8": False}})
