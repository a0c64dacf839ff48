"""From an architecture to its network."""

from plumeline.core.architecture import Architecture, DetectorArchitecture
from plumeline.networks.bepanet.network import BepaNet
from plumeline.networks.dcnfyolo.network import Dcnfyolo

Network = Dcnfyolo | BepaNet


def build(architecture: Architecture, pretrained: bool = False) -> Network:
    """With `pretrained`, timm fetches the backbone's ImageNet weights or finds them in its cache."""
    if isinstance(architecture, DetectorArchitecture):
        return Dcnfyolo(architecture, pretrained)
    return BepaNet(architecture, pretrained)
