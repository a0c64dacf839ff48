"""Switchable atrous convolution (Qiao et al., DetectoRS, 2021).

Departure: the switch's 1×1 runs before its 5×5 average, which gives the same values from one
channel instead of all of them.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class SAConv(nn.Conv2d):
    """A 3×3 at stride 1 that blends, pixel by pixel, dilations 1 and 3 of one locked kernel."""

    def __init__(self, c_in: int, c_out: int, *_: object, bias: bool = False) -> None:
        super().__init__(c_in, c_out, 3, padding=1, bias=bias)
        self.delta = nn.Parameter(torch.zeros_like(self.weight))
        self.context_before = nn.Conv2d(c_in, c_in, 1)
        self.context_after = nn.Conv2d(c_out, c_out, 1)
        self.switch = nn.Conv2d(c_in, 1, 1)
        for conv, start in ((self.context_before, 0), (self.context_after, 0), (self.switch, 1)):
            assert conv.bias is not None
            nn.init.zeros_(conv.weight)
            nn.init.constant_(conv.bias, start)
        self.standardised = False

    def kernels(self) -> tuple[Tensor, Tensor]:
        """For dilations 1 and 3."""
        if self.standardised:
            return self.weight, self.delta
        variance, mean = torch.var_mean(self.weight.float(), dim=(1, 2, 3), keepdim=True)
        near = (self.weight - mean) / torch.sqrt(variance + 1e-5)
        return near, near + self.delta

    @torch.no_grad()
    def freeze(self, scale: Tensor) -> None:
        """Compute both kernels once, and multiply each output channel by its non-zero `scale`."""
        near, far = (kernel * scale.view(-1, 1, 1, 1) for kernel in self.kernels())
        self.weight.copy_(near)
        self.delta.copy_(far)
        self.context_after.weight.mul_((scale[:, None] / scale)[..., None, None])
        assert self.context_after.bias is not None
        self.context_after.bias.mul_(scale)
        self.standardised = True

    def fused_with(self, norm: nn.BatchNorm2d) -> nn.Module:
        assert norm.running_mean is not None and norm.running_var is not None
        assert self.context_after.bias is not None
        scale = norm.weight / torch.sqrt(norm.running_var + norm.eps)
        if scale.abs().min() < scale.abs().max() / 100:  # folding divides by the scale
            self.freeze(torch.ones_like(scale))
            return nn.Sequential(self, norm)
        self.freeze(scale)
        self.context_after.bias += norm.bias - scale * norm.running_mean
        return self

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.context_before(x.mean((2, 3), keepdim=True))
        switch = F.avg_pool2d(F.pad(self.switch(x), (2, 2, 2, 2), mode="reflect"), 5, stride=1).to(x.dtype)
        near, far = self.kernels()
        y = switch * F.conv2d(x, near, padding=1) + (1 - switch) * F.conv2d(x, far, padding=3, dilation=3)
        return y + self.context_after(y.mean((2, 3), keepdim=True))
