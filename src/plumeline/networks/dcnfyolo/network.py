"""DCNFYOLO: an anchor-based detector with SAConv in its backbone, and DSConv and ECA in its neck."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from plumeline.models.dcnfyolo import CSPDARKNET, DetectorArchitecture
from plumeline.networks.base import Loss, Network
from plumeline.networks.dcnfyolo.anchors import STRIDES, decode_level, fit, matches
from plumeline.networks.dcnfyolo.backbones import CspDarknet, Pretrained
from plumeline.networks.dcnfyolo.loss import DetectionLoss
from plumeline.networks.layers.conv import ConvBlock, cbs
from plumeline.networks.layers.csp import C3
from plumeline.networks.layers.dsconv import DSConv
from plumeline.networks.layers.eca import ECA
from plumeline.networks.layers.saconv import SAConv

_PER_ANCHOR = 6  # x, y, width, height, objectness and one class, which a single class leaves unused


class Neck(nn.Module):
    """A top-down and then a bottom-up pass over three levels."""

    def __init__(self, channels: list[int], architecture: DetectorArchitecture) -> None:
        super().__init__()
        (c3, c4, c5), (w3, w4, w5) = channels, architecture.widths
        kind = DSConv if architecture.dsconv else nn.Conv2d

        def fuse(c_in: int, c_out: int) -> nn.Sequential:
            attention = ECA(c_out) if architecture.eca else nn.Identity()
            return nn.Sequential(C3(c_in, c_out, 1, kind, residual=False), attention)

        self.lateral5, self.top_down4 = cbs(c5, w4), fuse(w4 + c4, w4)
        self.lateral4, self.out3 = cbs(w4, w3), fuse(w3 + c3, w3)
        self.down3, self.out4 = cbs(w3, w3, 3, 2, kind), fuse(2 * w3, w4)
        self.down4, self.out5 = cbs(w4, w4, 3, 2, kind), fuse(2 * w4, w5)

    def forward(self, c3: Tensor, c4: Tensor, c5: Tensor) -> list[Tensor]:
        lateral5 = self.lateral5(c5)
        lateral4 = self.lateral4(self.top_down4(torch.cat([F.interpolate(lateral5, scale_factor=2), c4], 1)))
        p3 = self.out3(torch.cat([F.interpolate(lateral4, scale_factor=2), c3], 1))
        p4 = self.out4(torch.cat([self.down3(p3), lateral4], 1))
        return [p3, p4, self.out5(torch.cat([self.down4(p4), lateral5], 1))]


class Dcnfyolo(Network):
    anchors: Tensor

    def __init__(self, architecture: DetectorArchitecture, pretrained: bool = False) -> None:
        super().__init__()
        kind, widths = SAConv if architecture.saconv else nn.Conv2d, architecture.widths
        self.backbone = (
            CspDarknet(widths, kind)
            if architecture.backbone == CSPDARKNET
            else Pretrained(architecture.backbone, pretrained, widths, kind)
        )
        self.neck = Neck(self.backbone.channels, architecture)
        self.heads = nn.ModuleList(
            _head(width, stride) for width, stride in zip(widths, STRIDES, strict=True)
        )
        self.register_buffer(
            "anchors", torch.tensor(architecture.anchors).view(3, 3, 2).float(), persistent=False
        )
        for block in self.modules() if architecture.activation == "relu" else ():
            if isinstance(block, ConvBlock):
                block.activation = nn.ReLU(inplace=True)

    @classmethod
    def adapted(cls, architecture: DetectorArchitecture, box_sizes: np.ndarray) -> DetectorArchitecture:
        """Refit the anchors: always on a timm backbone, and on the paper's if under 98% of labels match."""
        matched = matches(torch.from_numpy(box_sizes), torch.tensor(architecture.anchors)).any(1)
        if architecture.backbone == CSPDARKNET and matched.float().mean() >= 0.98:
            return architecture
        return architecture.model_copy(update={"anchors": fit(box_sizes)})

    def make_loss(self, image_size: int, **parameters: Any) -> Loss:
        return DetectionLoss(self.anchors, image_size, **parameters)

    def forward(self, images: Tensor, *cached: Tensor) -> list[Tensor]:
        """(N, 3, H, W) RGB in [0, 1] to logits for each level: (N, rows, columns, anchor, 6)."""
        levels = self.neck(*self.backbone(images, *cached))
        maps = [head(level).permute(0, 2, 3, 1) for head, level in zip(self.heads, levels, strict=True)]
        return [logits.reshape(*logits.shape[:3], 3, logits.shape[3] // 3) for logits in maps]

    def fuse(self) -> None:
        """Drop the class logits, which a single class does not need."""
        used = [channel for channel in range(3 * _PER_ANCHOR) if channel % _PER_ANCHOR < 5]
        for head in self.heads:
            assert isinstance(head, nn.Conv2d) and head.bias is not None
            head.weight.data, head.bias.data, head.out_channels = (
                head.weight[used],
                head.bias[used],
                len(used),
            )

    def finish(self, levels: list[Tensor]) -> Tensor:
        """(N, candidates, 5): centre, size and score, always in fp32."""
        each = zip(levels, self.anchors, STRIDES, strict=True)
        return torch.cat([decode_level(*level) for level in each], dim=1)


def _head(channels: int, stride: int) -> nn.Conv2d:
    head = nn.Conv2d(channels, 3 * _PER_ANCHOR, 1)
    assert head.bias is not None
    priors = [0, 0, 0, 0, math.log(8 / (640 / stride) ** 2), math.log(0.6 / (1 - 0.99999))]
    head.bias.data = torch.tensor(priors).repeat(3)
    return head
