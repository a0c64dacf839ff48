"""Each task's labels, as a loss takes them."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from plumeline.models.definition import Task
from plumeline.training.augment import Canvas

Targets = Callable[[Sequence[Canvas]], Tensor]


def box_targets(canvases: Sequence[Canvas]) -> Tensor:
    """(boxes, 5): the image's index in the batch, then centre and size in pixels."""
    rows = [
        (index, (left + right) / 2, (top + bottom) / 2, right - left, bottom - top)
        for index, canvas in enumerate(canvases)
        for left, top, right, bottom in canvas.boxes.tolist()
    ]
    return torch.tensor(rows, dtype=torch.float32).view(-1, 5)


def mask_targets(canvases: Sequence[Canvas]) -> Tensor:
    """(N, 1, H, W)."""
    return torch.from_numpy(np.stack([canvas.mask for canvas in canvases]))[:, None]


TARGETS: dict[Task, Targets] = {"boxes": box_targets, "masks": mask_targets}
