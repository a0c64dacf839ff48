"""What training and export ask of a network."""

from typing import Any, TypeVar

import numpy as np
from torch import Tensor, nn

from plumeline.models.definition import Architecture

Part = TypeVar("Part", bound=nn.Module)


class Loss(nn.Module):
    """From a network's output and the task's targets to a number."""

    def imitation(self, output: Any, taught: Tensor) -> Tensor:
        """The same against a teacher's finished output, on the same scale."""
        raise NotImplementedError


class Network(nn.Module):
    """Built from an architecture and `pretrained`. `forward` takes (N, 3, H, W) RGB in [0, 1].

    A layer with a `fuse` method has it called before export, to give the same results with less work.
    """

    @classmethod
    def adapted(cls, architecture: Any, box_sizes: np.ndarray) -> Architecture:
        """The architecture for training data whose plumes have these (N, 2) sizes in input pixels."""
        return architecture

    def part(self, kind: type[Part]) -> Part | None:
        return next((module for module in self.modules() if isinstance(module, kind)), None)

    def make_loss(self, image_size: int, **parameters: Any) -> Loss:
        raise NotImplementedError

    def finish(self, output: Any) -> Tensor:
        """In fp32. Boxes: (N, candidates, 5) of centre and size in input pixels, and a score from 0 to 1.

        Masks: (N, H/4, W/4) logits.
        """
        raise NotImplementedError
