"""Convolution, batch normalisation and activation: the papers' CBS and CBR."""

from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import fuse_conv_bn_eval


class ConvBlock(nn.Module):
    def __init__(self, conv: nn.Module, norm: nn.Module, activation: nn.Module) -> None:
        super().__init__()
        self.conv, self.norm, self.activation = conv, norm, activation

    def forward(self, x: Tensor) -> Tensor:
        return self.activation(self.norm(self.conv(x)))

    def fuse(self) -> None:
        """Fold the normalisation into the convolution. One of a special kind has its own way to do that."""
        assert isinstance(self.conv, nn.Conv2d) and isinstance(self.norm, nn.BatchNorm2d)
        if fused_with := getattr(self.conv, "fused_with", None):
            self.conv = fused_with(self.norm)
        else:
            self.conv = fuse_conv_bn_eval(self.conv, self.norm)
        self.norm = nn.Identity()


def with_silu(conv: nn.Module, channels: int) -> ConvBlock:
    return ConvBlock(conv, nn.BatchNorm2d(channels, eps=1e-3, momentum=0.03), nn.SiLU(inplace=True))


def cbs(
    c_in: int, c_out: int, kernel: int = 1, stride: int = 1, kind: type[nn.Conv2d] = nn.Conv2d
) -> ConvBlock:
    return with_silu(kind(c_in, c_out, kernel, stride, (kernel - 1) // 2, bias=False), c_out)


def cbr(c_in: int, c_out: int, kernel: int = 1, groups: int = 1) -> ConvBlock:
    conv = nn.Conv2d(c_in, c_out, kernel, padding=kernel // 2, groups=groups, bias=False)
    return ConvBlock(conv, nn.BatchNorm2d(c_out), nn.ReLU(inplace=True))


def resize_like(x: Tensor, like: Tensor) -> Tensor:
    return F.interpolate(x, size=like.shape[2:], mode="bilinear", align_corners=False)
