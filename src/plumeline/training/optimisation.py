"""The optimiser, its schedule and the moving average of the weights."""

import copy
import math

import torch
from torch import nn

from plumeline.networks.backbone import TimmBackbone
from plumeline.networks.base import Network
from plumeline.networks.transformer import TransformerBackbone
from plumeline.training.recipe import Recipe

_FINAL_RATE = 0.01


def make_optimizer(network: nn.Module, recipe: Recipe) -> torch.optim.Optimizer:
    """Kernels decay; biases and normalisation do not. A timm backbone learns at its own share of the rate."""
    backbones = [m for m in network.modules() if isinstance(m, TimmBackbone | TransformerBackbone)]
    trunk = {parameter for backbone in backbones for parameter in backbone.body.parameters()}
    grouped: dict[tuple[bool, bool, bool], list[nn.Parameter]] = {}
    for name, parameter in network.named_parameters():
        grouped.setdefault((parameter in trunk, parameter.ndim > 1, name.endswith("bias")), []).append(
            parameter
        )
    groups = [
        {
            "params": parameters,
            "peak": recipe.lr * (recipe.backbone_lr if in_trunk else 1),
            "weight_decay": recipe.weight_decay if is_kernel else 0,
            "is_bias": is_bias,
        }
        for (in_trunk, is_kernel, is_bias), parameters in grouped.items()
    ]
    if recipe.optimizer == "adamw":
        return torch.optim.AdamW(groups, recipe.lr, betas=(recipe.momentum, 0.99), foreach=True)
    return torch.optim.SGD(
        groups, recipe.lr, recipe.momentum, nesterov=recipe.optimizer == "nesterov", foreach=True
    )


def set_rates(optimizer: torch.optim.Optimizer, recipe: Recipe, progress: float, warmth: float) -> None:
    """`progress` runs from 0 to 1 over the run, and `warmth` over the warm-up."""
    share = {
        "linear": 1 - (1 - _FINAL_RATE) * progress,
        "cosine": _FINAL_RATE + (1 - _FINAL_RATE) * (1 + math.cos(math.pi * progress)) / 2,
        "step": 0.95 ** int(progress * recipe.epochs + 1e-9),
    }[recipe.schedule]
    for group in optimizer.param_groups:
        start = 0.1 if group["is_bias"] and recipe.optimizer == "nesterov" else 0
        group["lr"] = start + (group["peak"] * share - start) * warmth
        if recipe.optimizer == "nesterov":
            group["momentum"] = 0.8 + (recipe.momentum - 0.8) * warmth


class MovingAverage:
    def __init__(self, network: Network) -> None:
        self.network = copy.deepcopy(network).eval().requires_grad_(False)
        pairs = zip(self.network.state_dict().values(), network.state_dict().values(), strict=True)
        self._own, self._live = map(
            list, zip(*(pair for pair in pairs if pair[0].is_floating_point()), strict=True)
        )

    def update(self, updates: int, share: float) -> None:
        """Average over about the last `share` of the updates so far, or by the paper's ramp if that is 0."""
        weight = 1 / (1 + share * updates) if share else 1 - 0.9999 * (1 - math.exp(-updates / 2000))
        torch._foreach_lerp_(self._own, self._live, weight)
