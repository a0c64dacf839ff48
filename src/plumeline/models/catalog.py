"""The list of the models that can be trained."""

from collections.abc import Iterable

from plumeline.core.errors import NotFound
from plumeline.models.bepanet import BEPANET
from plumeline.models.dcnfyolo import DCNFYOLO
from plumeline.models.definition import Architecture, ModelDefinition, Task
from plumeline.models.imported import may_name_an_import

MODELS = {model.name: model for model in (DCNFYOLO, BEPANET)}


def no_such_model(name: str, known: Iterable[str] = MODELS) -> NotFound:
    return NotFound(f"There is no model {name[:60]!r}. Use {' or '.join(known)}.")


def model_named(name: str) -> ModelDefinition:
    """One that can be trained."""
    if name not in MODELS:
        raise NotFound(f"There is no model {name[:60]!r} to train. Use {' or '.join(MODELS)}.")
    return MODELS[name]


def model_with(architecture: Architecture) -> ModelDefinition:
    models = [model for model in MODELS.values() if type(architecture) is model.architecture]
    assert len(models) == 1, f"{type(architecture).__name__} must belong to exactly one model in MODELS"
    return models[0]


def task_of(name: str) -> Task:
    """Any name beyond the list is taken for an imported detector's. Only the registry knows if it is one."""
    if name in MODELS:
        return MODELS[name].task
    if not may_name_an_import(name):
        raise no_such_model(name)
    return "boxes"
