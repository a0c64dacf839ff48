"""Efficient channel attention (Wang et al., ECA-Net, 2020)."""

import math

from torch import Tensor, nn


class ECA(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        kernel = int((math.log2(channels) + 1) / 2) | 1
        self.conv = nn.Conv1d(1, 1, kernel, padding=kernel // 2, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        weights = self.conv(x.mean((2, 3)).unsqueeze(1)).sigmoid()  # (N, 1, C)
        return x * weights.transpose(1, 2).unsqueeze(3)
