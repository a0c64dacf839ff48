"""ImageNet backbones from timm."""

import logging

import timm
import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from timm.models._efficientnet_blocks import ConvBnAct
from torch import Tensor, nn

from plumeline.networks.transformer import TransformerBackbone, is_transformer

logging.getLogger("timm").setLevel(logging.ERROR)  # it lists the classifier's weights as unexpected


class TimmBackbone(nn.Module):
    """RGB in [0, 1] to the features of the last four stages (strides 4 to 32 without dilation)."""

    mean: Tensor
    std: Tensor

    def __init__(self, name: str, pretrained: bool, output_stride: int = 32) -> None:
        super().__init__()
        self.body = timm.create_model(
            name, pretrained, features_only=True, out_indices=(1, 2, 3, 4), output_stride=output_stride
        )
        blocks = getattr(self.body, "blocks", None)
        if blocks is not None and isinstance(blocks[-1][0], ConvBnAct):
            blocks[-1] = nn.Identity()  # a MobileNet's last 1×1 only widens features for its classifier
        self.register_buffer("mean", torch.tensor(IMAGENET_DEFAULT_MEAN).view(3, 1, 1), persistent=False)
        self.register_buffer("std", torch.tensor(IMAGENET_DEFAULT_STD).view(3, 1, 1), persistent=False)
        with torch.no_grad():
            self.channels = [level.shape[1] for level in self.eval()(torch.zeros(1, 3, 64, 64))]
        self.train()

    def forward(self, images: Tensor) -> list[Tensor]:
        return self.body((images - self.mean) / self.std)

    def freeze_stem(self) -> None:
        """Stop training all that leads to the stride-4 features. On a CPU that is nearly half of a step."""
        parameters = list(self.parameters())
        finest = self.eval()(self.mean.new_zeros(1, 3, 64, 64))[0]
        for parameter, gradient in zip(
            parameters, torch.autograd.grad(finest.sum(), parameters, allow_unused=True), strict=True
        ):
            parameter.requires_grad_(gradient is None)
        for module in self.modules():
            module.training = not isinstance(module, nn.BatchNorm2d) or module.weight.requires_grad


def timm_backbone(name: str, pretrained: bool, output_stride: int = 32) -> TimmBackbone | TransformerBackbone:
    if is_transformer(name):
        return TransformerBackbone(name, pretrained)
    return TimmBackbone(name, pretrained, output_stride)
