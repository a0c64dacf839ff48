"""What a serving node says of itself at `/models`."""

from pydantic import BaseModel, Field

from plumeline.schema.spec import Precision


class LoadedVersion(BaseModel):
    version: int
    device: str
    precision: Precision
    image_size: int
    threshold: float
    in_flight: int


class RolloutFailure(BaseModel):
    version: int
    reason: str


class ModelStatus(BaseModel):
    name: str
    ready: bool
    live: int | None = Field(description="The version that answers when none is named")
    shadow: int | None = Field(default=None, description="The version that is loaded as its shadow")
    aliases: dict[str, int] = Field(description="As last read from the registry")
    loaded: list[LoadedVersion]
    failure: RolloutFailure | None = Field(description="Why the champion is not the live version")


class NodeStatus(BaseModel):
    ready: bool
    problem: str | None = Field(description="Why the node is not ready")
    registry_problem: str | None = Field(description="Why the registry could not be read at the last try")
    models: list[ModelStatus]
