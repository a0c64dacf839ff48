"""What it takes to rebuild a network before its weights are loaded."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

CSPDARKNET = "cspdarknet"

# No ":" or "/": timm would take those as a place to fetch a configuration from.
BackboneName = Annotated[str, Field(pattern=r"^[a-z0-9_.]+$")]
Width = Annotated[int, Field(ge=8, le=1024, multiple_of=8)]


class DetectorArchitecture(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    task: Literal["boxes"] = "boxes"
    backbone: BackboneName = CSPDARKNET
    widths: tuple[Width, Width, Width] = (128, 256, 512)
    """Channels at strides 8, 16 and 32."""
    anchors: tuple[tuple[float, float], ...] = Field(
        ((10, 13), (16, 30), (33, 23), (30, 61), (62, 45), (59, 119), (116, 90), (156, 198), (373, 326)),
        min_length=9,
        max_length=9,
    )
    """Width and height in input pixels, three for each stride."""
    saconv: bool = True
    dsconv: bool = True
    eca: bool = True


class SegmenterArchitecture(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    task: Literal["masks"] = "masks"
    backbone: BackboneName = "resnet50.a1_in1k"
    output_stride: Literal[8, 16] = 8
    width: Width = 256
    atrous: bool = True
    ppm: bool = True
    bem: bool = True
    pam: bool = True


Architecture = Annotated[DetectorArchitecture | SegmenterArchitecture, Field(discriminator="task")]
