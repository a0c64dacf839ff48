"""A trained network as it is served: bytes in, decoded output out, after exact rewrites."""

import copy
from pathlib import Path

import torch
from torch import Tensor, nn

from plumeline.models.definition import Architecture
from plumeline.networks.base import Network
from plumeline.networks.build import build
from plumeline.networks.weights import load_weights


@torch.no_grad()
def rewritten(network: Network) -> Network:
    """A copy that gives the same results in evaluation mode with less work."""
    network = copy.deepcopy(network).eval()
    for module in list(network.modules()):
        if fuse := getattr(module, "fuse", None):
            fuse()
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
