"""Someone else's detector, which has a graph and no definition: it is served and judged, never trained."""

import re
from typing import Literal

from plumeline.models.definition import Architecture, BackboneName

Layout = Literal["yolov5", "yolov8", "end-to-end"]
"""Rows with objectness; columns without it, as YOLO11 also has; or finished boxes, as YOLO26 can give."""

# MLflow holds our own records under "plumeline", TorchServe takes "token" for a route, and DeepStack "list".
_NAME = re.compile(r"(?!plumeline|token|list$)[a-z][a-z0-9_-]{0,39}")


class ImportedArchitecture(Architecture):
    task: Literal["boxes"] = "boxes"
    backbone: BackboneName = "onnx"
    layout: Layout
    input_size: tuple[int, int]
    """The width and height that a picture is fitted into."""
    stride: int | None = None
    """For a graph of any input size, whose input is padded only to a multiple of this."""
    smoke_classes: tuple[str, ...]


def may_name_an_import(name: str) -> bool:
    return _NAME.fullmatch(name) is not None
