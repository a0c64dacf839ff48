"""The description that makes a folder of files a model version."""

import hashlib
from pathlib import Path
from typing import Any, Final, Literal, Self

from pydantic import BaseModel, Field, SerializeAsAny, ValidationError, model_validator

from plumeline.core.errors import BrokenVersion, in_one_line
from plumeline.models.catalog import MODELS, model_with
from plumeline.models.definition import Architecture, Task
from plumeline.models.imported import ImportedArchitecture

SPEC = "spec.json"
WEIGHTS: Final = "weights.safetensors"
GRAPH: Final = "model.onnx"
INT8_GRAPH = "int8.xml"
INT8_WEIGHTS = "int8.bin"
RESULTS = "validation.json"
TRAINING_IMAGES = "training-images.json"

_FORMAT_1_MODELS = {"boxes": "dcnfyolo", "masks": "bepanet"}
"""Format 1 names no model, and had one for each task."""

VersionFile = Literal[
    "weights.safetensors", "model.onnx", "int8.xml", "int8.bin", "validation.json", "training-images.json"
]
Precision = Literal["fp32", "bf16", "int8", "fp16"]
Metrics = dict[str, float | None]
"""None stands for a figure that the data could not give."""


class OperatingPoint(BaseModel):
    threshold: float = Field(gt=0, le=1)
    odds: float = Field(default=1, gt=0, exclude_if=lambda odds: odds == 1)
    """A factor on the network's odds, which puts the chosen threshold at 0.5. Format 1 has none."""
    false_alarm_target: float | None = None
    """The rate that the threshold was chosen for; None when too few smoke-free images allowed that."""
    metrics: Metrics = {}


class DatasetRecord(BaseModel):
    name: str
    fingerprint: str
    images: int
    generated: bool = Field(default=False, exclude_if=lambda generated: not generated)
    """Whether all of its smoke was made by `plumeline data synth`."""

    @property
    def label(self) -> str:
        return f"{self.name} ({self.fingerprint[:6]})"


class Spec(BaseModel):
    format_version: Literal[1, 2] = 2
    model: str = ""
    """By default, the one whose architecture it is."""
    architecture: SerializeAsAny[Architecture]
    image_size: int = Field(ge=96, le=2048, multiple_of=32)
    classes: tuple[str, ...] = ("smoke",)
    precisions: dict[Precision, OperatingPoint] = Field(
        default={"fp32": OperatingPoint(threshold=0.5)}, min_length=1
    )
    """Those that may be served, the preferred one first. A node takes the first that it can run."""
    dropped: tuple[Precision, ...] = Field(default=(), exclude_if=lambda dropped: not dropped)
    """Those that were measured and may not be served."""
    trained_on: DatasetRecord | None = None
    validated_on: DatasetRecord | None = None
    notice: str = ""
    """Terms that come with the weights, and pass to versions fine-tuned from them."""
    checksums: dict[VersionFile, str] = {}

    @model_validator(mode="before")
    @classmethod
    def _with_the_models_architecture(cls, fields: Any) -> Any:
        architecture = fields.get("architecture") if isinstance(fields, dict) else None
        if isinstance(architecture, ImportedArchitecture):
            return fields
        if isinstance(architecture, Architecture):
            return fields | {"model": model_with(architecture).name}
        if not isinstance(architecture, dict):
            return fields
        if "layout" in architecture:
            return fields | {"architecture": ImportedArchitecture.model_validate(architecture)}
        name = str(fields.get("model") or _FORMAT_1_MODELS.get(str(architecture.get("task"))))
        if name not in MODELS:
            raise ValueError(f"there is no model {name[:60]!r}")
        return fields | {
            "model": name,
            "architecture": MODELS[name].architecture.model_validate(architecture),
        }

    @property
    def task(self) -> Task:
        return self.architecture.task

    @property
    def imported(self) -> ImportedArchitecture | None:
        return self.architecture if isinstance(self.architecture, ImportedArchitecture) else None

    @property
    def weights(self) -> VersionFile:
        """The file that holds them."""
        return GRAPH if self.imported else WEIGHTS

    def device_given(self, device: str | None) -> str | None:
        """Where it runs if that PyTorch device is free to use. An imported graph stays on OpenVINO."""
        return None if self.imported else device

    @property
    def preferred(self) -> OperatingPoint:
        return next(iter(self.precisions.values()))

    def point_at(self, precision: Precision) -> OperatingPoint:
        """One that was not measured stands in for fp32."""
        return self.precisions.get(precision) or self.precisions.get("fp32") or self.preferred

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            return cls.model_validate_json((folder / SPEC).read_bytes())
        except FileNotFoundError:
            raise BrokenVersion(f"It has no {SPEC}, so it was not made by Plumeline.") from None
        except ValidationError as error:
            raise BrokenVersion(f"This release cannot read its {SPEC} ({in_one_line(error)}).") from None

    def seal(self, folder: Path) -> Self:
        """Write the spec into `folder`, with a checksum of every file that it vouches for."""
        checksums = {file.name: _sha256(file) for file in sorted(folder.iterdir()) if file.name != SPEC}
        sealed = self.model_validate(self.model_dump() | {"checksums": checksums})
        (folder / SPEC).write_text(sealed.model_dump_json(indent=1))
        return sealed

    def verify(self, folder: Path) -> None:
        needed = {self.weights, GRAPH, *([INT8_GRAPH, INT8_WEIGHTS] if "int8" in self.precisions else [])}
        recorded: dict[str, str] = {str(name): checksum for name, checksum in self.checksums.items()}
        for name in sorted(needed | set(recorded)):
            if not (folder / name).is_file() or _sha256(folder / name) != recorded.get(name):
                raise BrokenVersion(f"Its file {name} is missing or corrupt.")


def _sha256(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
