"""BEPA-Net's boundary enhancement module: spatial attention on the finest features."""

from torch import Tensor, nn


class BoundaryEnhancement(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(channels, 1, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x * (x.mean(1, keepdim=True) + x.amax(1, keepdim=True) + self.conv(x)).sigmoid()
