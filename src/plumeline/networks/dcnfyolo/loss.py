"""The detector's loss: boxes on the positives, and objectness on every cell against its IoU."""

import torch
from torch import Tensor
from torch.nn import functional as F

from plumeline.networks.base import Loss
from plumeline.networks.dcnfyolo.anchors import STRIDES, assign, decode, decode_level
from plumeline.networks.dcnfyolo.wiou import CompleteIoU, WiseIoU, overlap

_LEVEL_WEIGHTS = (4.0, 1.0, 0.4)
_BOX_GAIN = 0.05


def _peaks(levels: list[Tensor]) -> Tensor:
    """Each image's highest objectness logit."""
    return torch.stack([logits[..., 4].amax((1, 2, 3)) for logits in levels]).amax(0).float()


class DetectionLoss(Loss):
    anchors: Tensor

    def __init__(
        self,
        anchors: Tensor,
        image_size: int,
        wiou: bool = True,
        objectness: float = 1.0,
        hard_negatives: float = 0.0,
    ) -> None:
        super().__init__()
        self.register_buffer("anchors", anchors.clone(), persistent=False)
        self.box_loss = WiseIoU() if wiou else CompleteIoU()
        self.objectness_gain = objectness * (image_size / 640) ** 2
        self.hard_negatives = hard_negatives

    def forward(self, levels: list[Tensor], labels: Tensor) -> Tensor:
        """`labels` is (N, 5): the image's index in the batch, then centre and size in pixels."""
        predicted, truth, objectness = [], [], []
        for logits, anchors, stride in zip(levels, self.anchors, STRIDES, strict=True):
            logits = logits.float()
            _, rows, columns, per_cell, _ = logits.shape
            label, anchor, cells = assign(labels[:, 1:], anchors, stride, (columns, rows))
            slots = (
                (labels[label, 0].long() * rows + cells[:, 1]) * columns + cells[:, 0]
            ) * per_cell + anchor
            flat = logits.flatten(0, 3)
            predicted.append(decode(flat[slots, :5], cells, anchors[anchor], stride)[:, :4])
            truth.append(labels[label, 1:])
            quality = overlap(predicted[-1].detach(), truth[-1])[0]
            target = flat.new_zeros(len(flat)).scatter_reduce_(0, slots, quality, "amax")
            objectness.append(F.binary_cross_entropy_with_logits(flat[:, 4], target))
        per_level = self.box_loss(torch.cat(predicted), torch.cat(truth)).split([len(t) for t in truth])
        box = sum(losses.sum() / max(1, len(losses)) for losses in per_level)
        # One confident cell is a false alarm, but it vanishes in the mean over thousands.
        alarms = F.softplus(_peaks(levels)).index_fill(0, labels[:, 0].long(), 0)
        return self._total(box, objectness, alarms)

    def imitation(self, levels: list[Tensor], taught: Tensor) -> Tensor:
        """Candidate by candidate. The teacher's boxes count by the square of their scores."""
        box, objectness = [], []
        by_level = taught.split([logits[0, ..., 0].numel() for logits in levels], dim=1)
        for logits, wanted, anchors, stride in zip(levels, by_level, self.anchors, STRIDES, strict=True):
            own, theirs = decode_level(logits, anchors, stride).flatten(0, 1), wanted.flatten(0, 1)
            weights = theirs[:, 4].square()
            missed = 1 - overlap(own[:, :4], theirs[:, :4])[0]
            box.append((weights * missed).sum() / weights.sum().clamp(min=1))
            objectness.append(
                F.binary_cross_entropy_with_logits(logits[..., 4].flatten().float(), theirs[:, 4])
            )
        verdicts = F.binary_cross_entropy_with_logits(
            _peaks(levels), taught[..., 4].amax(1), reduction="none"
        )
        return self._total(sum(box), objectness, verdicts)

    def _total(self, box: Tensor | int, objectness: list[Tensor], per_image: Tensor) -> Tensor:
        weighted = sum(weight * loss for weight, loss in zip(_LEVEL_WEIGHTS, objectness, strict=True))
        total = (_BOX_GAIN * box + self.objectness_gain * weighted) * len(per_image)
        return total + self.hard_negatives * per_image.sum()
