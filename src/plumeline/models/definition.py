"""What the platform needs to know of a model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Task = Literal["boxes", "masks"]
"""It decides the labels, the post-processing and the metrics. Several models may share one."""

# No ":" or "/": timm would take those as a place to fetch a configuration from.
BackboneName = Annotated[str, Field(pattern=r"^[a-z0-9_.]+$")]
Width = Annotated[int, Field(ge=8, le=1024, multiple_of=8)]


class Architecture(BaseModel):
    """What it takes to rebuild a network before its weights are loaded. Each model has a subclass."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    task: Task
    backbone: BackboneName


@dataclass(frozen=True)
class ModelDefinition:
    name: str
    title: str
    architecture: type[Architecture]
    network: str
    """Its subclass of `networks.base.Network`, as module:Class. It is imported only when one is built."""
    presets: Mapping[str, Mapping[str, Any]]
    """Values for the fields of its architecture and of the training recipe."""
    loss_parameters: tuple[str, ...] = ()
    """The recipe's fields that its loss takes."""

    @property
    def task(self) -> Task:
        return self.architecture.model_fields["task"].default
