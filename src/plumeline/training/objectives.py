"""All that differs between training boxes and training masks."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from plumeline.core.architecture import CSPDARKNET, Architecture, DetectorArchitecture
from plumeline.core.catalog import Task
from plumeline.datasets.sample import Sample
from plumeline.networks.bepanet.loss import SegmentationLoss
from plumeline.networks.dcnfyolo import anchors
from plumeline.networks.dcnfyolo.loss import DetectionLoss
from plumeline.training.augment import Canvas
from plumeline.training.recipe import Recipe


class BoxObjective:
    needs_masks = False

    def adapt(self, architecture: Architecture, samples: Sequence[Sample], recipe: Recipe) -> Architecture:
        """Refit the anchors: always on a timm backbone, and on the paper's if under 98% of labels match."""
        assert isinstance(architecture, DetectorArchitecture)
        sizes = np.concatenate(
            [(s.boxes[:, 2:] - s.boxes[:, :2]) * recipe.image_size / max(s.size) for s in samples]
        )
        matched = anchors.matches(torch.from_numpy(sizes), torch.tensor(architecture.anchors)).any(1)
        if architecture.backbone == CSPDARKNET and matched.float().mean() >= 0.98:
            return architecture
        return architecture.model_copy(update={"anchors": anchors.fit(sizes)})

    def loss(self, architecture: Architecture, recipe: Recipe) -> nn.Module:
        assert isinstance(architecture, DetectorArchitecture)
        levels = torch.tensor(architecture.anchors).view(3, 3, 2).float()
        return DetectionLoss(levels, recipe.image_size, recipe.wiou, recipe.objectness, recipe.hard_negatives)

    def targets(self, canvases: Sequence[Canvas]) -> Tensor:
        rows = [
            (index, (left + right) / 2, (top + bottom) / 2, right - left, bottom - top)
            for index, canvas in enumerate(canvases)
            for left, top, right, bottom in canvas.boxes.tolist()
        ]
        return torch.tensor(rows, dtype=torch.float32).view(-1, 5)


class MaskObjective:
    needs_masks = True

    def adapt(self, architecture: Architecture, samples: Sequence[Sample], recipe: Recipe) -> Architecture:
        return architecture

    def loss(self, architecture: Architecture, recipe: Recipe) -> nn.Module:
        return SegmentationLoss(recipe.dice, recipe.miss_weight, recipe.hard_negatives)

    def targets(self, canvases: Sequence[Canvas]) -> Tensor:
        return torch.from_numpy(np.stack([canvas.mask for canvas in canvases]))[:, None]


Objective = BoxObjective | MaskObjective
OBJECTIVES: dict[Task, Objective] = {"boxes": BoxObjective(), "masks": MaskObjective()}
