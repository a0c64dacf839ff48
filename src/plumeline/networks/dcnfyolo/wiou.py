"""Wise-IoU v3 (Tong et al., 2023) with DCNFYOLO's α and δ."""

import torch
from torch import Tensor, nn
from torchvision.ops import box_convert, complete_box_iou_loss

ALPHA, DELTA = 1.4, 2.6
_MOMENTUM = 0.01


def overlap(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """IoU and the squared diagonal of the enclosing box, for paired (N, 4) centre-size boxes."""
    a_low, a_high = a[:, :2] - a[:, 2:] / 2, a[:, :2] + a[:, 2:] / 2
    b_low, b_high = b[:, :2] - b[:, 2:] / 2, b[:, :2] + b[:, 2:] / 2
    shared = (torch.minimum(a_high, b_high) - torch.maximum(a_low, b_low)).clamp(min=0).prod(1)
    iou = shared / (a[:, 2:].prod(1) + b[:, 2:].prod(1) - shared + 1e-9)
    return iou, (torch.maximum(a_high, b_high) - torch.minimum(a_low, b_low)).square().sum(1)


def focusing(outlier_degree: Tensor) -> Tensor:
    return outlier_degree / (DELTA * ALPHA ** (outlier_degree - DELTA))


class WiseIoU(nn.Module):
    mean_loss: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean_loss", torch.tensor(1.0))

    def forward(self, predicted: Tensor, truth: Tensor) -> Tensor:
        iou, diagonal = overlap(predicted, truth)
        loss = 1 - iou
        if self.training and len(loss):
            self.mean_loss.lerp_(loss.detach().mean(), _MOMENTUM)
        attention = torch.exp((predicted[:, :2] - truth[:, :2]).square().sum(1) / diagonal.detach())
        return focusing(loss.detach() / self.mean_loss) * attention * loss


class CompleteIoU(nn.Module):
    """CIoU (Zheng et al., 2020), the baseline that the paper's ablation compares with."""

    def forward(self, predicted: Tensor, truth: Tensor) -> Tensor:
        return complete_box_iou_loss(
            box_convert(predicted, "cxcywh", "xyxy"), box_convert(truth, "cxcywh", "xyxy")
        )
