"""BEPA-Net's pixel alignment module: learned offsets that say where to sample the coarse features."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from plumeline.networks.layers.conv import cbr, resize_like


class Offsets(nn.Module):
    def __init__(self, c_coarse: int, c_fine: int) -> None:
        super().__init__()
        channels = c_coarse + c_fine
        last = nn.Conv2d(c_coarse, 2, 3, padding=1)
        for parameter in last.parameters():
            nn.init.zeros_(parameter)
        self.convs = nn.Sequential(cbr(channels, channels, 3, groups=channels), cbr(channels, c_coarse), last)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        """(N, 2, H, W): dx and dy in pixels of the fine map."""
        return self.convs(torch.cat([resize_like(coarse, fine), fine], dim=1))


def warp(coarse: Tensor, offsets: Tensor) -> Tensor:
    """Sample `coarse` at each fine pixel plus its offset. Zero offsets give plain bilinear resizing."""
    height, width = offsets.shape[2:]
    x = offsets[:, 0].float() + torch.arange(width, device=offsets.device)
    y = offsets[:, 1].float() + torch.arange(height, device=offsets.device)[:, None]
    grid = torch.stack([(2 * x + 1) / width - 1, (2 * y + 1) / height - 1], dim=3)
    return F.grid_sample(coarse.float(), grid, padding_mode="border", align_corners=False).to(coarse.dtype)
