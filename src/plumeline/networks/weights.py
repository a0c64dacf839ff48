"""Weights on disk: kernels in fp16, and DSConv kernels as 4-bit integers with their block scales."""

from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from plumeline.networks.layers.dsconv import DSConv, dequantise, quantise


def _quantised_keys(network: nn.Module) -> list[str]:
    return [f"{name}.weight" for name, module in network.named_modules() if isinstance(module, DSConv)]


def _pack(integers: Tensor) -> Tensor:
    """Two filters to a byte."""
    nibbles = (integers + 8).to(torch.uint8)
    return nibbles[0::2] << 4 | nibbles[1::2]


def _unpack(packed: Tensor) -> Tensor:
    return torch.stack([packed >> 4, packed & 15], dim=1).flatten(0, 1).float() - 8


def save_weights(network: nn.Module, file: Path) -> None:
    state = {key: value.cpu() for key, value in network.state_dict().items()}
    for key in _quantised_keys(network):
        integers, state[f"{key}.kds"] = quantise(state.pop(key))
        state[f"{key}.vqk"] = _pack(integers)
    halved = {k: v.half() if v.ndim == 4 and v.is_floating_point() else v for k, v in state.items()}
    save_file({key: value.contiguous() for key, value in halved.items()}, file)


def load_weights(network: nn.Module, file: Path) -> None:
    state = load_file(file)
    for key in _quantised_keys(network):
        state[key] = dequantise(_unpack(state.pop(f"{key}.vqk")), state.pop(f"{key}.kds").float())
    network.load_state_dict(state)
