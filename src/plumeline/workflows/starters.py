"""Registering the starter models that ship in the package.

`starters/<model>/` holds what its versions share, and a folder for each version holds the rest.
The ONNX graph is exported here, because shipping it would double the size.
"""

import json
import shutil
import tempfile
from pathlib import Path

from plumeline.core.assets import asset
from plumeline.core.catalog import CHALLENGER, TASKS
from plumeline.core.spec import SPEC, Spec
from plumeline.registry.history import History
from plumeline.registry.runs import Run
from plumeline.registry.versions import Registry

RUN = "run.json"
"""The recipe, the training curves and a summary, for the version's MLflow run."""


def _wanted(registry: Registry, model: str) -> bool:
    """On an empty registry, or after a registration that was cut short. Never once a user has acted."""
    state = registry.state(model)
    untouched = not state.champion and all(version.starter for version in registry.versions(model))
    return untouched and not History(registry, state).moves()


def models_without_starters(registry: Registry) -> list[str]:
    return [model for model in TASKS if _wanted(registry, model)]


def _register(registry: Registry, model: str, shipped: Path, folder: Path) -> int:
    from plumeline.training.export import export_graph  # imports PyTorch

    for file in (*shipped.parent.iterdir(), *shipped.iterdir()):
        if file.is_file() and file.name != RUN:
            shutil.copyfile(file, folder / file.name)
    spec, recorded = Spec.read(folder), json.loads((shipped / RUN).read_bytes())
    export_graph(folder, spec)
    spec.seal(folder)
    with Run.started(registry, model, f"starter {shipped.name}") as run:
        run.log_recipe(recorded["recipe"])
        run.log_metrics(recorded["history"], first_step=1)
        run.log_metrics([spec.preferred.metrics])
        return registry.register(model, folder, run.id, f"{recorded['summary']} {spec.notice}", shipped.name)


def register_starters(registry: Registry) -> list[str]:
    """The first version by name becomes champion, and the last challenger. Returns the models filled."""
    for model in (models := models_without_starters(registry)):
        numbers = {version.starter: version.number for version in registry.versions(model)}
        shipped = sorted(spec.parent for spec in (asset("starters") / model).glob(f"*/{SPEC}"))
        for folder in shipped:
            if folder.name not in numbers:
                with tempfile.TemporaryDirectory() as scratch:
                    numbers[folder.name] = _register(registry, model, folder, Path(scratch))
        registry.set_alias(model, CHALLENGER, numbers[shipped[-1].name])
        history = History(registry, registry.state(model))
        history.move("first", numbers[shipped[0].name], after=[], reason="Starter model")
    return models
