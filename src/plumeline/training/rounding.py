"""Rounding kernels for INT8 so that their outputs change least (GPTQ: Frantar et al., 2023).

Plain rounding of the weights costs a small network three times the error that rounding its activations does.
Here each weight's error is made up by those still to be rounded, as far as their inputs are correlated.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

STEPS = 63.5
"""From zero to a filter's largest weight, on NNCF's grid of 7 bits."""
_MOST_INPUTS = 1500
"""The work grows with their square, and so wide a filter averages its errors out."""
_DAMPING = 0.01
_PATCHES = 512
"""About this many of each picture stand for it."""


def _patch_moments(network: nn.Module, inputs: Iterable[Tensor]) -> dict[nn.Conv2d, Tensor]:
    """For each dense convolution, the sum of x·xᵀ over the patches x that it meets."""
    moments: dict[nn.Conv2d, Tensor] = {}

    def add(conv: Any, given: tuple[Tensor, ...]) -> None:
        patches = F.unfold(given[0], conv.kernel_size, conv.dilation, conv.padding, conv.stride)[0]
        patches = patches[:, :: (patches.shape[1] // _PATCHES) | 1]
        moments[conv] = moments.get(conv, 0) + patches @ patches.T

    dense = [conv for conv in network.modules() if type(conv) is nn.Conv2d and conv.groups == 1]
    hooks = [conv.register_forward_pre_hook(add) for conv in dense if conv.weight[0].numel() <= _MOST_INPUTS]
    for given in inputs:
        network(given)
    for hook in hooks:
        hook.remove()
    return moments


def rounded(filters: Tensor, moments: Tensor) -> Tensor:
    """(filters, inputs) weights. Each filter keeps its largest, from which NNCF finds the same grid."""
    order = moments.diagonal().argsort(descending=True)
    moments, weights = moments[order][:, order].double(), filters[:, order].double()
    moments.diagonal().add_(_DAMPING * moments.diagonal().median() + 1e-6 * moments.diagonal().max() + 1e-12)
    spread = torch.linalg.cholesky(torch.linalg.inv(moments), upper=True)
    largest, place = weights.abs().max(1)
    step, result = largest.clamp(min=1e-20) / STEPS, weights.clone()
    for column, shares in enumerate(spread):
        nearest = (weights[:, column] / step).round().clamp(0.5 - STEPS, STEPS - 0.5) * step
        result[:, column] = torch.where(place == column, result[:, column], nearest)
        error = (weights[:, column] - result[:, column]) / shares[column]
        weights[:, column:] -= error[:, None] * shares[column:]
    return result[:, order.argsort()].float()


@torch.no_grad()
def round_kernels(network: nn.Module, inputs: Iterable[Tensor]) -> None:
    for conv, moments in _patch_moments(network, inputs).items():
        conv.weight.copy_(rounded(conv.weight.flatten(1), moments).view_as(conv.weight))
