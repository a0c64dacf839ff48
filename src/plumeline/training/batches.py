"""A run's batches. Each follows from the seed and its position alone, so a resumed run sees the same."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from plumeline.core.geometry import MIN_SIDE, Size, bucket_for
from plumeline.datasets.sample import Sample
from plumeline.training.augment import Augmenter
from plumeline.training.targets import Targets


def _in_steps(length: float) -> int:
    return max(MIN_SIDE, round(length / 32) * 32)


@lru_cache(1)
def _shuffled(count: int, seed: int, epoch: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch]).permutation(count)


@dataclass
class Batches(Dataset[tuple[list[Tensor], Tensor]]):
    """Its length is that of an epoch, and its indices run on through the later ones."""

    augmenter: Augmenter
    targets: Targets
    rank: int = 0
    processes: int = 1

    def __post_init__(self) -> None:
        share = math.ceil(len(self.augmenter.samples) / self.processes)
        self.size = max(2, min(self.augmenter.recipe.batch_size, share))  # normalisation needs two images

    def __len__(self) -> int:
        return math.ceil(len(self.augmenter.samples) / (self.size * self.processes))

    def plan(self, index: int) -> tuple[list[Sample], Size, np.random.Generator]:
        """A batch's samples, the size of its canvases, and its source of chance."""
        recipe = self.augmenter.recipe
        epoch, index = divmod(index, len(self))
        order = _shuffled(len(self.augmenter.samples), recipe.seed, epoch)
        first = (index * self.processes + self.rank) * self.size
        samples = [
            self.augmenter.samples[n] for n in order.take(range(first, first + self.size), mode="wrap")
        ]
        rng = np.random.default_rng([recipe.seed, epoch, index, self.rank, 1])
        if not recipe.augment:
            widths, heights = zip(*(bucket_for(s.size, recipe.image_size) for s in samples), strict=True)
            return samples, (max(widths), max(heights)), rng
        width = _in_steps(
            recipe.image_size * recipe.train_scale * (1 + recipe.multi_scale * rng.uniform(-1, 1))
        )
        return samples, (width, _in_steps(width * recipe.canvas)), rng

    def __getitem__(self, index: int) -> tuple[list[Tensor], Tensor]:
        """The network's inputs, which start with (N, H, W, 3) bytes, and the task's targets."""
        samples, size, rng = self.plan(index)
        recipe = self.augmenter.recipe
        side = size[0] if recipe.augment else recipe.image_size
        canvases = [self.augmenter.draw(sample, size, side, rng) for sample in samples]
        pixels = torch.from_numpy(np.stack([canvas.pixels for canvas in canvases]))
        return [pixels], self.targets(canvases)
