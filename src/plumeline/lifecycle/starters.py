"""Registering the starter models that ship in the package.

`starters/<model>/` holds what its versions share, and a folder for each version holds the rest. A folder's
name is its identity, so new weights need new names.
The ONNX graph is exported here, because shipping it would double the size.
"""

import json
import shutil
import tempfile
from pathlib import Path

from plumeline.core.assets import asset
from plumeline.models.catalog import MODELS
from plumeline.registry.history import History
from plumeline.registry.runs import Run
from plumeline.registry.versions import Registry
from plumeline.schema.aliases import CHALLENGER
from plumeline.schema.spec import SPEC, Spec

RUN = "run.json"
"""The recipe, the training curves and a summary, for the version's MLflow run."""
_GIVEN_TAG = "plumeline.starters"


def _shipped(model: str) -> list[Path]:
    return sorted(spec.parent for spec in (asset("starters") / model).glob(f"*/{SPEC}"))


def _names(model: str) -> str:
    return ",".join(folder.name for folder in _shipped(model))


def models_without_starters(registry: Registry) -> list[str]:
    """Those that have never been given this release's. Starters that a user deletes do not come back."""
    return [name for name in MODELS if _shipped(name) and registry.tag(name, _GIVEN_TAG) != _names(name)]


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
    """Returns the models that got some.

    Of a model that nobody has touched, the first by name becomes champion and the last challenger. Beside
    earlier versions they get no alias.
    """
    for model in (models := models_without_starters(registry)):
        versions, shipped = registry.versions(model), _shipped(model)
        numbers = {version.starter: version.number for version in versions}
        only_these = set(numbers) <= {folder.name for folder in shipped}
        for folder in shipped:
            if folder.name not in numbers:
                with tempfile.TemporaryDirectory() as scratch:
                    numbers[folder.name] = _register(registry, model, folder, Path(scratch))
        history = History(registry, registry.state(model))
        if only_these and not history.observe():
            registry.set_alias(model, CHALLENGER, numbers[shipped[-1].name])
            history.move("first", numbers[shipped[0].name], after=[], reason="Starter model")
        registry.set_tag(model, _GIVEN_TAG, _names(model))
    return models
