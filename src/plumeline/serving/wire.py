"""What the front door and the handlers say to each other. TorchServe passes on headers, not queries."""

from pydantic import BaseModel, Field

from plumeline.core.geometry import Size
from plumeline.schema.spec import Precision

OPTIONS_HEADER = "x-plumeline-options"
OUTCOME_HEADER = "x-plumeline-outcome"
"""Only a handler sets it, which tells its replies from TorchServe's own."""
GPUS_VARIABLE = "PLUMELINE_WORKER_GPUS"
"""The cards that work, as CUDA_VISIBLE_DEVICES names them. TorchServe gives each worker a place in it."""


class Options(BaseModel):
    confidence: float | None = None
    tile: int | None = None
    size: Size | None = None
    """The original's, where the image is a smaller copy."""
    file: str | None = Field(default=None, pattern=r"^/proc/\d+/fd/\d+$")
    """Where the image is, if it is not in the body."""


class Outcome(BaseModel):
    smoke: bool = False
    cannot_see: bool = False
    device: str = "cpu"
    precision: Precision = "fp32"
