"""The detector's two backbones. Each gives features at strides 8, 16 and 32."""

from torch import Tensor, nn

from plumeline.networks.backbone import timm_backbone
from plumeline.networks.layers.conv import cbs
from plumeline.networks.layers.csp import C3, SPPF


class CspDarknet(nn.Module):
    """The paper's backbone, trained from scratch. `kind` is the 3×3 of its seven bottlenecks."""

    def __init__(self, widths: tuple[int, int, int], kind: type[nn.Conv2d]) -> None:
        super().__init__()
        w3, w4, w5 = widths

        def stage(c_in: int, c_out: int, depth: int) -> nn.Sequential:
            return nn.Sequential(cbs(c_in, c_out, 3, 2), C3(c_out, c_out, depth, kind))

        self.to_p3 = nn.Sequential(cbs(3, w3 // 4, 6, 2), stage(w3 // 4, w3 // 2, 1), stage(w3 // 2, w3, 2))
        self.to_p4 = stage(w3, w4, 3)
        self.to_p5 = nn.Sequential(stage(w4, w5, 1), SPPF(w5))
        self.channels = list(widths)

    def forward(self, images: Tensor) -> list[Tensor]:
        p3 = self.to_p3(images)
        p4 = self.to_p4(p3)
        return [p3, p4, self.to_p5(p4)]


class Pretrained(nn.Module):
    """A timm backbone. Its weights stay as they are, so `kind` goes in a C3 after each deep stage."""

    def __init__(
        self, name: str, pretrained: bool, widths: tuple[int, int, int], kind: type[nn.Conv2d]
    ) -> None:
        super().__init__()
        self.trunk = timm_backbone(name, pretrained)
        _, c3, c4, c5 = self.trunk.channels
        self.to_p4 = C3(c4, widths[1], 1, kind)
        self.to_p5 = nn.Sequential(C3(c5, widths[2], 1, kind), SPPF(widths[2]))
        self.channels = [c3, *widths[1:]]

    def forward(self, images: Tensor, *cached: Tensor) -> list[Tensor]:
        _, c3, c4, c5 = self.trunk(images, *cached)
        return [c3, self.to_p4(c4), self.to_p5(c5)]
