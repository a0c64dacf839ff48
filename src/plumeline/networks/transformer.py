"""A self-supervised vision transformer from timm, made to give a convolutional backbone's four levels.

Its patch tokens lie at stride 16, and are resized for the levels beside it, as in ViTDet (Li et al., 2022).
A shallow convolutional stem adds the detail that a patch is too coarse for.
"""

from typing import Any

import timm
import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn
from torch.nn import functional as F

from plumeline.networks.layers.conv import cbr, cbs, resize_like

TOKEN_STRIDE = 16
_TAPS = 3
"""Tokens are taken after this many evenly spaced blocks."""
_DETAIL = 24
_WIDTH = 128


def is_transformer(name: str) -> bool:
    return name.startswith("vit_")


class TransformerBackbone(nn.Module):
    body: Any
    mean: Tensor
    std: Tensor

    def __init__(self, name: str, pretrained: bool) -> None:
        super().__init__()
        self.body = timm.create_model(name, pretrained, num_classes=0)
        self.register_buffer("mean", torch.tensor(IMAGENET_DEFAULT_MEAN).view(3, 1, 1), persistent=False)
        self.register_buffer("std", torch.tensor(IMAGENET_DEFAULT_STD).view(3, 1, 1), persistent=False)
        self.to_stride4 = nn.Sequential(cbs(3, 16, 3, 2), cbs(16, _DETAIL, 3, 2))
        self.to_stride8 = cbs(_DETAIL, _DETAIL, 3, 2)
        self.mix = nn.Sequential(nn.Dropout2d(0.1), cbr(_TAPS * self.body.embed_dim, _WIDTH))
        self.narrow = cbr(_WIDTH, 64 - _DETAIL)
        self.channels = [_DETAIL, 64, _WIDTH, _WIDTH]

    def _positions(self, like: Tensor) -> Tensor:
        """The position embedding for a map of patches, without timm's antialiasing, which ONNX lacks."""
        grid = self.body.pos_embed[:, self.body.num_prefix_tokens :]
        grid = grid.unflatten(1, self.body.patch_embed.grid_size).permute(0, 3, 1, 2)
        return F.interpolate(grid, size=like.shape[2:], mode="bicubic", align_corners=False)

    def tokens(self, images: Tensor) -> Tensor:
        """RGB in [0, 1] to (N, C, H/16, W/16). This is all that depends on the pretrained weights."""
        body = self.body
        zoom = body.patch_embed.patch_size[0] / TOKEN_STRIDE
        scaled = F.interpolate((images - self.mean) / self.std, scale_factor=zoom, mode="bilinear")
        patches = body.patch_embed.proj(scaled)
        count, channels, rows, columns = patches.shape
        summary = (body.cls_token + body.pos_embed[:, :1]).expand(count, 1, channels)
        x = torch.cat([summary, (patches + self._positions(patches)).flatten(2).transpose(1, 2)], dim=1)
        x, taps = x.to(patches.dtype), []
        for depth, block in enumerate(body.blocks, 1):
            x = block(x)
            if depth % (len(body.blocks) // _TAPS) == 0:
                taps.append(body.norm(x)[:, 1:])
        return torch.cat(taps, dim=2).reshape(count, rows, columns, -1).permute(0, 3, 1, 2)

    def forward(self, images: Tensor, tokens: Tensor | None = None) -> list[Tensor]:
        """Features at strides 4 to 32. Training on a CPU gives `tokens` from a cache."""
        stride16 = self.mix(self.tokens(images) if tokens is None else tokens)
        stride4 = self.to_stride4((images - self.mean) / self.std)
        detail = self.to_stride8(stride4)
        stride8 = torch.cat([resize_like(self.narrow(stride16), detail), detail], dim=1)
        return [stride4, stride8, stride16, F.avg_pool2d(stride16, 2)]
