"""A quicker backward pass for depthwise convolutions on a CPU.

oneDNN has optimised depthwise gradients only for undilated kernels up to 3 wide, and for stride 1
in bf16. MobileNets spend most of a step in its fallbacks. Both gradients are rearranged here into
the cases that it does well; the arithmetic is the same, and a `fast` step takes about half the time.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def _to_subgrids(x: Tensor, step: int) -> Tensor:
    """(N, C, H, W) to (N·step², C, H/step, W/step): a dilated kernel is a plain one on each."""
    h, w = x.shape[2:]
    x = F.pad(x, (0, -w % step, 0, -h % step)) if h % step or w % step else x
    grids = x.permute(0, 2, 3, 1).unflatten(2, (-1, step)).unflatten(1, (-1, step))
    return grids.permute(0, 2, 4, 1, 3, 5).flatten(0, 2).permute(0, 3, 1, 2)


def _weight_gradient(x: Tensor, grad: Tensor, kernel: int, stride: int, dilation: int) -> Tensor:
    channels, pad = x.shape[1], kernel // 2
    if dilation > 1:
        x, grad = _to_subgrids(x, dilation), _to_subgrids(grad, dilation)

    def narrow(window: Tensor, padding: tuple[int, int]) -> Tensor:
        like = x.new_empty(channels, 1, kernel, 3)
        return torch.ops.aten.convolution_backward(
            grad, window, like, None, [stride] * 2, padding, [1, 1], False, [0, 0], channels,
            [False, True, False],
        )[1]  # fmt: skip

    if kernel == 3:
        return narrow(x, (1, 1))
    left = narrow(F.pad(x, (pad, 0)), (pad, 0))
    right = narrow(F.pad(x, (0, pad)), (pad, 0))
    return torch.cat([left, right[..., 1:]], dim=3)


class _Depthwise(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, stride: int, dilation: int) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.stride, ctx.dilation = stride, dilation
        padding = weight.shape[-1] // 2 * dilation
        return F.conv2d(x, weight, None, stride, padding, dilation, x.shape[1])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None, None]:
        x, weight = ctx.saved_tensors
        kernel, stride, dilation = weight.shape[-1], ctx.stride, ctx.dilation
        grad = spread = grad.contiguous(memory_format=torch.channels_last)
        if stride > 1:
            spread = torch.zeros_like(x)
            spread[:, :, ::stride, ::stride] = grad
        padding = kernel // 2 * dilation
        x_grad = F.conv2d(spread, weight.flip(2, 3), None, 1, padding, dilation, x.shape[1])
        return x_grad, _weight_gradient(x, grad, kernel, stride, dilation), None, None


class QuickDepthwise(nn.Conv2d):
    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight.to(x.dtype)
        return _Depthwise.apply(x, weight, self.stride[0], self.dilation[0])


def use_quick_depthwise(network: nn.Module) -> None:
    """Switch, in place, each depthwise convolution that would meet a slow fallback."""
    for conv in network.modules():
        if type(conv) is not nn.Conv2d or conv.bias is not None:
            continue
        kernel, stride, dilation = conv.kernel_size[0], conv.stride[0], conv.dilation[0]
        depthwise = conv.groups == conv.in_channels == conv.out_channels
        same_size = conv.padding == (kernel // 2 * dilation,) * 2
        handled = conv.kernel_size in ((3, 3), (5, 5)) and 1 in (stride, dilation)
        if depthwise and same_size and handled and (kernel, stride, dilation) != (3, 1, 1):
            conv.__class__ = QuickDepthwise
