"""BEPA-Net: an atrous backbone, pyramid pooling, boundary enhancement and pixel alignment."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from plumeline.models.bepanet import SegmenterArchitecture
from plumeline.networks.backbone import timm_backbone
from plumeline.networks.base import Loss, Network
from plumeline.networks.bepanet.loss import SegmentationLoss
from plumeline.networks.layers.bem import BoundaryEnhancement
from plumeline.networks.layers.conv import cbr, resize_like
from plumeline.networks.layers.pam import Offsets, warp
from plumeline.networks.layers.ppm import PyramidPooling


class Classifier(nn.Module):
    """The paper's warp, 3×3 merge and 1×1 classifier, reordered.

    All three are linear in the features. So the two convolutions compose into one filter, and each
    of its nine taps can meet the coarse map before the warp, which then moves 9 channels, not 256.
    """

    gather: Tensor

    def __init__(self, c_coarse: int, c_fine: int) -> None:
        super().__init__()
        self.c_coarse = c_coarse
        self.merge = nn.Conv2d(c_coarse + c_fine, c_coarse, 3, padding=1)
        self.classify = nn.Conv2d(c_coarse, 1, 1)
        self.register_buffer("gather", torch.eye(9).view(1, 9, 3, 3), persistent=False)
        self.frozen: nn.ParameterList | None = None

    def filters(self) -> list[Tensor]:
        """The taps for the coarse map, the 3×3 over the warped taps and the fine map, and its bias."""
        assert self.merge.bias is not None and self.classify.bias is not None
        mix = self.classify.weight.flatten()
        kernel = (mix.view(-1, 1, 1, 1) * self.merge.weight).sum(0, keepdim=True)
        taps = kernel[0, : self.c_coarse].flatten(1).T[..., None, None]
        bias = (mix * self.merge.bias).sum() + self.classify.bias
        return [taps, torch.cat([self.gather, kernel[:, self.c_coarse :]], dim=1), bias]

    def fuse(self) -> None:
        self.frozen = nn.ParameterList(values.detach().contiguous() for values in self.filters())

    def forward(self, coarse: Tensor, fine: Tensor, offsets: Tensor | None) -> Tensor:
        taps, kernel, bias = self.frozen or self.filters()
        tapped = F.conv2d(coarse, taps)
        aligned = resize_like(tapped, fine) if offsets is None else warp(tapped, offsets)
        aligned = aligned.contiguous(memory_format=torch.channels_last)
        return F.conv2d(torch.cat([aligned, fine], dim=1), kernel, bias, padding=1)


class BepaNet(Network):
    def __init__(self, architecture: SegmenterArchitecture, pretrained: bool = False) -> None:
        super().__init__()
        stride, width = architecture.output_stride if architecture.atrous else 32, architecture.width
        self.backbone = timm_backbone(architecture.backbone, pretrained, stride)
        c1, *deep = self.backbone.channels
        self.fusion = cbr(sum(deep), 2 * width)
        self.context = PyramidPooling(2 * width, width) if architecture.ppm else cbr(2 * width, width, 3)
        self.boundary = BoundaryEnhancement(c1) if architecture.bem else nn.Identity()
        self.offsets = Offsets(width, c1) if architecture.pam else None
        self.classifier = Classifier(width, c1)
        self.resizes = stride > 8

    def forward(self, images: Tensor, *cached: Tensor) -> Tensor:
        """(N, 3, H, W) RGB in [0, 1] to logits, (N, 1, H/4, W/4). `cached` goes to the backbone."""
        c1, c2, *deep = self.backbone(images, *cached)
        if self.resizes:
            deep = [resize_like(level, c2) for level in deep]
        f1 = self.context(self.fusion(torch.cat([c2, *deep], dim=1)))
        f2 = self.boundary(c1)
        return self.classifier(f1, f2, self.offsets(f1, f2) if self.offsets else None)

    def make_loss(self, image_size: int, **parameters: Any) -> Loss:
        return SegmentationLoss(**parameters)

    def finish(self, logits: Tensor) -> Tensor:
        """(N, H/4, W/4) in fp32. The predictor resizes them, straight to the original's size."""
        return logits[:, 0].float()
