"""Environments that lack Plumeline must still hold all that its code there imports."""

import re
import sys
from importlib.metadata import packages_distributions

import grimp
import pytest
import yaml
from support.servers import REPOSITORY

from plumeline.inference import portable

ON_A_GPU = {"torch", "safetensors"}
WITH_MLFLOW = {"pandas"}
PROJECTS = yaml.safe_load((REPOSITORY / "mlflow_projects/python_env.yaml").read_text())["dependencies"]


@pytest.fixture(scope="module")
def imports():
    return grimp.build_graph(
        "plumeline", include_external_packages=True, exclude_type_checking_imports=True, cache_dir=None
    )


@pytest.mark.parametrize(
    ("module", "requirements"),
    [
        ("plumeline.registry.pyfunc", [*portable.requirements(), *ON_A_GPU, *WITH_MLFLOW]),
        ("plumeline.serving.torchserve.exported", [*portable.requirements(), *ON_A_GPU]),
        ("plumeline.cli.project", PROJECTS),
    ],
)
def test_each_import_is_among_the_requirements(imports, module, requirements):
    listed = {re.match(r"[\w-]+", requirement)[0] for requirement in requirements}
    providers = packages_distributions()
    outside = {name for name in imports.find_upstream_modules(module) if not name.startswith("plumeline")}
    for name in outside - sys.stdlib_module_names:
        assert listed & {provider.lower().replace("_", "-") for provider in providers[name]}, name
