"""The segmenter's loss: cross-entropy on logits, and optionally Dice and a term for the image's score."""

import torch
from torch import Tensor
from torch.nn import functional as F

from plumeline.networks.base import Loss
from plumeline.networks.layers.conv import resize_like

UNKNOWN = 2
_SMOOTHING = 32
"""In pixels."""


class SegmentationLoss(Loss):
    def __init__(self, dice: float = 0.0, miss_weight: float = 0.5, hard_negatives: float = 0.0) -> None:
        super().__init__()
        self.dice, self.miss_weight, self.hard_negatives = dice, miss_weight, hard_negatives

    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        """`labels` is (N, 1, H, W) of zeros, ones and UNKNOWN, which counts only for the image's score."""
        masks, known = (labels == 1).float(), (labels != UNKNOWN).float()
        logits = resize_like(logits.float(), masks)
        loss = F.binary_cross_entropy_with_logits(logits, masks, known)
        if self.hard_negatives:  # an image's score is its highest logit, so train that one as a verdict
            possible = (labels > 0).float()
            smoky = possible.amax((1, 2, 3))
            peaks = (logits - 1e4 * (smoky.view(-1, 1, 1, 1) - possible)).amax((1, 2, 3))
            loss = loss + self.hard_negatives * F.binary_cross_entropy_with_logits(peaks, smoky)
        if not self.dice:
            return loss
        # Per image, like the metric: a distant plume weighs as much as one that fills the frame.
        smoke = logits.sigmoid() * known
        shared, claimed, truth = (values.sum((1, 2, 3)) for values in (smoke * masks, smoke, masks))
        total = 2 * torch.lerp(claimed, truth, self.miss_weight)  # Tversky's form; 0.5 is plain Dice
        return loss + self.dice * (1 - (2 * shared + _SMOOTHING) / (total + _SMOOTHING)).mean()

    def imitation(self, logits: Tensor, taught: Tensor) -> Tensor:
        """Dice takes the form that is least where soft masks are equal (Wang et al., 2023)."""
        logits, wanted = logits[:, 0].float(), taught.sigmoid()
        smoke, image = logits.sigmoid(), (1, 2)
        dice = (smoke - wanted).abs().sum(image) / ((smoke + wanted).sum(image) + _SMOOTHING / 4**2)
        verdict = F.binary_cross_entropy_with_logits(logits.amax(image), wanted.amax(image))
        pixels = F.binary_cross_entropy_with_logits(logits, wanted)
        return pixels + self.hard_negatives * verdict + self.dice * dice.mean()
