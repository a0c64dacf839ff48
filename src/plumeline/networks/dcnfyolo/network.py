"""DCNFYOLO: an anchor-based detector with SAConv in its backbone, and DSConv and ECA in its neck."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from plumeline.core.architecture import CSPDARKNET, DetectorArchitecture
from plumeline.networks.dcnfyolo.backbones import CspDarknet, Pretrained
from plumeline.networks.layers.conv import cbs
from plumeline.networks.layers.csp import C3
from plumeline.networks.layers.dsconv import DSConv
from plumeline.networks.layers.eca import ECA
from plumeline.networks.layers.saconv import SAConv

STRIDES = (8, 16, 32)
_PER_ANCHOR = 6  # x, y, width, height, objectness and one class, which a single class leaves unused


def decode_boxes(logits: Tensor, cells: Tensor, anchors: Tensor, stride: int) -> Tensor:
    """Centre and size in input pixels, from (..., 4) logits and their (..., 2) cells and anchors."""
    doubled = 2 * logits.sigmoid()
    return torch.cat([(doubled[..., :2] - 0.5 + cells) * stride, doubled[..., 2:] ** 2 * anchors], dim=-1)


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


class Dcnfyolo(nn.Module):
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

    def forward(self, images: Tensor) -> list[Tensor]:
        """(N, 3, H, W) RGB in [0, 1] to logits for each level: (N, rows, columns, anchor, 6)."""
        levels = self.neck(*self.backbone(images))
        maps = [head(level).permute(0, 2, 3, 1) for head, level in zip(self.heads, levels, strict=True)]
        return [logits.reshape(*logits.shape[:3], 3, _PER_ANCHOR) for logits in maps]

    def finish(self, levels: list[Tensor]) -> Tensor:
        """(N, candidates, 5): centre, size and score, always in fp32."""
        rows = []
        for logits, anchors, stride in zip(levels, self.anchors, STRIDES, strict=True):
            y, x = torch.meshgrid(
                *(torch.arange(n, device=logits.device) for n in logits.shape[1:3]), indexing="ij"
            )
            cells = torch.stack([x, y], dim=2).unsqueeze(2).float()
            boxes = decode_boxes(logits[..., :4].float(), cells, anchors, stride)
            rows.append(torch.cat([boxes, logits[..., 4:5].float().sigmoid()], dim=4).flatten(1, 3))
        return torch.cat(rows, dim=1)


def _head(channels: int, stride: int) -> nn.Conv2d:
    head = nn.Conv2d(channels, 3 * _PER_ANCHOR, 1)
    assert head.bias is not None
    priors = [0, 0, 0, 0, math.log(8 / (640 / stride) ** 2), math.log(0.6 / (1 - 0.99999))]
    head.bias.data = torch.tensor(priors).repeat(3)
    return head
