"""The list of models."""

from plumeline.core.errors import NotFound
from plumeline.models.bepanet import BEPANET
from plumeline.models.dcnfyolo import DCNFYOLO
from plumeline.models.definition import Architecture, ModelDefinition, Task

MODELS = {model.name: model for model in (DCNFYOLO, BEPANET)}


def model_named(name: str) -> ModelDefinition:
    if name not in MODELS:
        raise NotFound(f"There is no model {name[:60]!r}. Use {' or '.join(MODELS)}.")
    return MODELS[name]


def model_with(architecture: Architecture) -> ModelDefinition:
    models = [model for model in MODELS.values() if type(architecture) is model.architecture]
    assert len(models) == 1, f"{type(architecture).__name__} must belong to exactly one model in MODELS"
    return models[0]


def task_of(name: str) -> Task:
    return model_named(name).task
