"""The pyramid pooling module (Zhao et al., PSPNet, 2017)."""

import torch
from torch import Tensor, nn

from plumeline.networks.layers.conv import cbr, resize_like

_BINS = (1, 2, 3, 6)


def _averaging(length: int, bins: int, like: Tensor) -> Tensor:
    """(bins, length): row i averages from ⌊i·length/bins⌋ up to ⌈(i+1)·length/bins⌉."""
    cells = torch.arange(length, device=like.device)[None]
    rows = torch.arange(bins, device=like.device)[:, None]
    inside = (((cells + 1) * bins > rows * length) & (cells * bins < (rows + 1) * length)).to(like.dtype)
    return inside / inside.sum(1, keepdim=True)


def adaptive_average(x: Tensor, bins: int) -> Tensor:
    """Adaptive average pooling as two matrix products, which export to ONNX at any input size."""
    height, width = x.shape[2:]
    rows = _averaging(height, bins, x) @ x.permute(0, 2, 3, 1).flatten(2)  # (N, bins, W·C)
    cells = _averaging(width, bins, x) @ rows.reshape(-1, width, x.shape[1])  # (N·bins, bins, C)
    return cells.reshape(-1, bins, bins, x.shape[1]).permute(0, 3, 1, 2)


class PyramidPooling(nn.Module):
    def __init__(self, c_in: int, c_out: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(cbr(c_in, c_in // 4) for _ in _BINS)
        self.merge = cbr(2 * c_in, c_out, 3)

    def forward(self, x: Tensor) -> Tensor:
        pooled = (
            branch(adaptive_average(x, bins)) for bins, branch in zip(_BINS, self.branches, strict=True)
        )
        return self.merge(torch.cat([x, *(resize_like(level, x) for level in pooled)], dim=1))
