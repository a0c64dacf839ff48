"""A trained network as it is served: bytes in, decoded output out, after exact rewrites."""

import copy
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from plumeline.core.architecture import Architecture
from plumeline.networks.bepanet.network import Classifier
from plumeline.networks.build import Network, build
from plumeline.networks.dcnfyolo.network import Dcnfyolo
from plumeline.networks.layers.conv import ConvBlock
from plumeline.networks.layers.dsconv import DSConv
from plumeline.networks.layers.saconv import SAConv
from plumeline.networks.weights import load_weights


def _fold_norm(block: ConvBlock) -> None:
    conv, norm = block.conv, block.norm
    assert isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)
    assert norm.running_mean is not None and norm.running_var is not None
    if isinstance(conv, SAConv):
        scale = norm.weight / torch.sqrt(norm.running_var + norm.eps)
        if scale.abs().min() < scale.abs().max() / 100:  # folding divides by the scale
            conv.freeze(torch.ones_like(scale))
            return
        conv.freeze(scale)
        assert conv.context_after.bias is not None
        conv.context_after.bias += norm.bias - scale * norm.running_mean
    else:
        if isinstance(conv, DSConv):
            conv.weight.copy_(conv.quantised_weight())
            conv.__class__ = nn.Conv2d  # type: ignore[assignment]
        block.conv = fuse_conv_bn_eval(conv, norm)
    block.norm = nn.Identity()


@torch.no_grad()
def rewritten(network: Network) -> Network:
    """A copy that gives the same results in evaluation mode with less work."""
    network = copy.deepcopy(network).eval()
    for module in list(network.modules()):
        if isinstance(module, ConvBlock):
            _fold_norm(module)
        elif isinstance(module, Classifier):
            module.freeze()
        elif isinstance(module, Dcnfyolo):
            module.drop_class_logits()
    return network.requires_grad_(False)


class Served(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network
        self.eval()

    def forward(self, pixels: Tensor) -> Tensor:
        """(N, H, W, 3) RGB bytes to the network's finished output."""
        return self.network.finish(self.network(pixels.permute(0, 3, 1, 2).float() / 255))


def load_network(architecture: Architecture, weights: Path) -> Network:
    network = build(architecture)
    load_weights(network, weights)
    return network.eval()
