"""The cross-stage-partial block (C3) and fast spatial pyramid pooling (SPPF)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from plumeline.networks.layers.conv import cbs


class Bottleneck(nn.Module):
    def __init__(self, channels: int, kind: type[nn.Conv2d], residual: bool) -> None:
        super().__init__()
        self.convs = nn.Sequential(cbs(channels, channels), cbs(channels, channels, 3, kind=kind))
        self.residual = residual

    def forward(self, x: Tensor) -> Tensor:
        return x + self.convs(x) if self.residual else self.convs(x)


class C3(nn.Module):
    """The two parallel entry convolutions are the halves of one."""

    def __init__(
        self, c_in: int, c_out: int, depth: int = 1, kind: type[nn.Conv2d] = nn.Conv2d, residual: bool = True
    ) -> None:
        super().__init__()
        self.half_width = c_out // 2
        self.entry = cbs(c_in, c_out)
        self.bottlenecks = nn.Sequential(*(Bottleneck(self.half_width, kind, residual) for _ in range(depth)))
        self.exit = cbs(c_out, c_out)

    def forward(self, x: Tensor) -> Tensor:
        deep, shortcut = self.entry(x).split(self.half_width, dim=1)
        return self.exit(torch.cat([self.bottlenecks(deep), shortcut], dim=1))


class SPPF(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.entry = cbs(channels, channels // 2)
        self.exit = cbs(channels * 2, channels)

    def forward(self, x: Tensor) -> Tensor:
        maps = [self.entry(x)]
        for _ in range(3):
            maps.append(F.max_pool2d(maps[-1], 5, stride=1, padding=2))
        return self.exit(torch.cat(maps, dim=1))
