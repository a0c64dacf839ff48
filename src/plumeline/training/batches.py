"""An epoch's batches. Each follows from the seed and its position alone, so a resumed run sees the same."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from plumeline.core.geometry import MIN_SIDE, bucket_for
from plumeline.training.augment import Augmenter
from plumeline.training.objectives import Objective


def _in_steps(length: float) -> int:
    return max(MIN_SIDE, round(length / 32) * 32)


@dataclass
class Batches(Dataset[tuple[Tensor, Tensor]]):
    augmenter: Augmenter
    objective: Objective
    rank: int = 0
    processes: int = 1
    epoch: int = 0

    def __post_init__(self) -> None:
        share = math.ceil(len(self.augmenter.samples) / self.processes)
        self.size = max(2, min(self.augmenter.recipe.batch_size, share))  # normalisation needs two images
        self.begin(self.epoch)

    def begin(self, epoch: int) -> None:
        self.epoch = epoch
        order = np.random.default_rng([self.augmenter.recipe.seed, epoch]).permutation(
            len(self.augmenter.samples)
        )
        self._order = np.resize(order, (len(self), self.processes, self.size))[:, self.rank]

    def __len__(self) -> int:
        return math.ceil(len(self.augmenter.samples) / (self.size * self.processes))

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        """(N, H, W, 3) bytes, and the objective's targets."""
        recipe = self.augmenter.recipe
        samples = [self.augmenter.samples[number] for number in self._order[index]]
        rng = np.random.default_rng([recipe.seed, self.epoch, index, self.rank, 1])
        if recipe.augment:
            side = _in_steps(
                recipe.image_size * recipe.train_scale * (1 + recipe.multi_scale * rng.uniform(-1, 1))
            )
            size = side, _in_steps(side * recipe.canvas)
        else:
            side = recipe.image_size
            size = tuple(np.max([bucket_for(sample.size, side) for sample in samples], axis=0).tolist())
        canvases = [self.augmenter.draw(sample, size, side, rng) for sample in samples]
        return torch.from_numpy(np.stack([canvas.pixels for canvas in canvases])), self.objective.targets(
            canvases
        )
