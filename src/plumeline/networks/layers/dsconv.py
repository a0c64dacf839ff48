"""Distribution-shifting convolution (Nascimento et al., 2019): block-quantised weights.

It makes stored weights smaller and saves no arithmetic. Departures: the integer range is
symmetric, and there is no per-filter shift or activation quantisation.
"""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import fuse_conv_bn_eval

BLOCK = 32
BITS = 4


def quantise(weight: Tensor) -> tuple[Tensor, Tensor]:
    """(out, in, k, k) to the integer kernel of that shape and its scales, (out, blocks, k, k)."""
    channels = weight.shape[1]
    blocks = F.pad(weight, (0, 0, 0, 0, 0, -channels % BLOCK)).unflatten(1, (-1, BLOCK))
    peak = blocks.abs().amax(2, keepdim=True).clamp(min=1e-12)
    integers = torch.round(blocks * (2 ** (BITS - 1) - 1) / peak)
    scales = (blocks * integers).sum(2) / integers.square().sum(2).clamp(min=1)
    return integers.flatten(1, 2)[:, :channels], scales


def dequantise(integers: Tensor, scales: Tensor) -> Tensor:
    return integers * scales.repeat_interleave(BLOCK, dim=1)[:, : integers.shape[1]]


class DSConv(nn.Conv2d):
    def quantised_weight(self) -> Tensor:
        return dequantise(*quantise(self.weight.detach()))

    def fused_with(self, norm: nn.BatchNorm2d) -> nn.Module:
        """A plain convolution. The weights are quantised first, as they were in training."""
        plain = copy.deepcopy(self)
        plain.__class__ = nn.Conv2d  # type: ignore[assignment]
        plain.weight.copy_(self.quantised_weight())
        return fuse_conv_bn_eval(plain, norm)

    def forward(self, x: Tensor) -> Tensor:
        straight_through = self.quantised_weight() + (self.weight - self.weight.detach())
        return self._conv_forward(x, straight_through, self.bias)
