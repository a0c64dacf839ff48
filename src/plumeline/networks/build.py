"""From an architecture to its network."""

from pkgutil import resolve_name

from plumeline.models.catalog import model_with
from plumeline.models.definition import Architecture
from plumeline.networks.base import Network


def network_class(architecture: Architecture) -> type[Network]:
    return resolve_name(model_with(architecture).network)


def build(architecture: Architecture, pretrained: bool = False) -> Network:
    """With `pretrained`, timm fetches the backbone's weights or finds them in its cache."""
    return network_class(architecture)(architecture, pretrained)
