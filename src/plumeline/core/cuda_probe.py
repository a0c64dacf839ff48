"""Runs a kernel on each card that PyTorch sees, and prints what came of it as JSON.

It runs in a process of its own, because a failed kernel spoils CUDA for the rest of that process.
"""

import json
import warnings

import torch

from plumeline.core.errors import in_one_line


def _try_card(index: int) -> dict[str, str | None]:
    card = torch.cuda.get_device_properties(index)
    name = f"{card.name} (compute capability {card.major}.{card.minor})"
    try:
        ones = torch.ones(1, 8, 8, 8, device=f"cuda:{index}")
        total = torch.nn.functional.conv2d(ones, ones).item()
    except RuntimeError as error:
        return {"name": name, "problem": in_one_line(error)}
    return {"name": name, "problem": None if total == ones.numel() else "It miscalculated."}


def _cards() -> list[dict[str, str | None]]:
    try:
        torch.cuda.init()
        return [_try_card(index) for index in range(torch.cuda.device_count())]
    except Exception as error:  # no card, an old driver and a build without CUDA each raise another kind
        return [{"name": "CUDA", "problem": in_one_line(error)}]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(_cards()))
